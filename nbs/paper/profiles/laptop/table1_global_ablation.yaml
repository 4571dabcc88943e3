run_names: [vit, dino]
classes: 50
train_images: 5
test_images: 8
sizes: [1, 30, 100]
few: 1
