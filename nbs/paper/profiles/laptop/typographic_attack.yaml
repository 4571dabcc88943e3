source_names: [official]
images: [48, 96, 400]
counts: [5, 15, 45]
factors: [0, -1, -3]
