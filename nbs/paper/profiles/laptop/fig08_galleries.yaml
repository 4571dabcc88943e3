run_names: [vit_b, dino_b, siglip]
