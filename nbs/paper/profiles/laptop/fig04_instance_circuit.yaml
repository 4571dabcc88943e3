class_name: school bus
data_name: train
