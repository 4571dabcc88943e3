classes: 12
train_images: 4
test_images: 2
sizes: [10, 30, 100, 300, 1000]
