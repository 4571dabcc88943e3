run_name: clip
class_name: school bus
