classes: 20
train_images: 6
test_images: 3
sizes: [10, 30, 100, 300, 1000]
