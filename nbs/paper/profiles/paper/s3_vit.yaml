run_name: vit
class_name: zebra
size: 100
steps: 600
images: 256
batch_size: 16
tests: [knockout, zeroed, alone, with_mlps, control]
