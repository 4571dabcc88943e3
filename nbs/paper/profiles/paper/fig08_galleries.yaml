run_names: [clip16, dino, vit]
concepts: 4
images: 5
