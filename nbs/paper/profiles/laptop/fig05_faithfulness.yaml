run_names: [vit_b, dino_b, siglip]
sae_run_names: [vit_b_sae, dino_b_sae, siglip_sae]
classes: 12
train_images: 5
test_images: 2
sizes: [30, 100, 300, 1000, 5000]
