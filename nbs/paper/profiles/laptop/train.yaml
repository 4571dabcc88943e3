run_names: [vit_b, vit_b_sae, dino_b, dino_b_sae, siglip, siglip_sae]
limits: {vit_b: 50, vit_b_sae: 50, dino_b: 50, dino_b_sae: 50, siglip: 50, siglip_sae: 50}
late_mlps: [1, 4, 8]
