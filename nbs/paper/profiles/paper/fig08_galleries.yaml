run_names: [clip16, dino, vit]
