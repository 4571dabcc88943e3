run_name: clip_6144
classes: [zebra, pizza, school bus]
