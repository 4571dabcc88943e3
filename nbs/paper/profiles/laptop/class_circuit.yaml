run_name: vit_b
classes: [zebra, pizza, school bus]
