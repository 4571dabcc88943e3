run_names: [clip_6144]
classes: 50
train_images: 5
test_images: 10
sizes: [100]
few: 1
others: 1
