run_names: [vit, dino, dino_sae]
limits: {vit: 750, dino: 50, dino_sae: 50}
