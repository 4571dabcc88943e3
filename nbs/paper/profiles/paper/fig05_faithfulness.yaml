run_names: [clip, dino, vit]
sae_run_names: [clip_sae, dino_sae, vit_sae]
classes: 50
train_images: 200
test_images: 50
sizes: [10, 30, 100, 300, 1000, 3000, 10000, 30000]
