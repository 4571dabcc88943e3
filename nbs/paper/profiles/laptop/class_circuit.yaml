classes: [zebra, pizza, school bus]
