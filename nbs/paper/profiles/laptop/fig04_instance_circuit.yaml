run_name: clip_6144
class_name: school bus
