class_name: zebra
size: 60
steps: 60
images: 16
batch_size: 2
tests: [knockout, alone, control]
