run_names: [vit, dino]
classes: 50
train_images: 8
test_images: 15
sizes: [1, 30, 100]
few: 1
