run_names: [vit, dino, dino_sae, dino_batchtopk]
limits: {vit: 750, dino: 150, dino_sae: 150, dino_batchtopk: 150}
