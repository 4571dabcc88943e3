run_name: vit_b
class_name: school bus
data_name: train
