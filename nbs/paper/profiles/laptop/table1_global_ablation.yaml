run_names: [vit_b, dino_b, siglip]
classes: 30
train_images: 5
test_images: 8
sizes: [30, 100]
few: 2
others: 2
tuning: 20
