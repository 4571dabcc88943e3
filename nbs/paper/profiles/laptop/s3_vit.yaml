run_name: clip_6144
class_name: zebra
size: 60
steps: 40
images: 10
batch_size: 2
tests: [knockout, alone, control]
