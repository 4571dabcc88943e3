run_name: vit_b
class_name: zebra
size: 60
steps: 40
images: 10
batch_size: 2
tests: [knockout, alone, control]
