run_names: [vit, dino, dino_sae]
limits: {vit: 750, dino: 150, dino_sae: 150}
