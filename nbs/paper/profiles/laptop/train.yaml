run_names: [vit, dino, dino_sae, dino_batchtopk]
limits: {vit: 750, dino: 50, dino_sae: 50, dino_batchtopk: 50}
