run_name: clip
classes: [zebra, pizza, school bus]
