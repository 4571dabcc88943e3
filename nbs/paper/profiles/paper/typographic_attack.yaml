images: [500, 2000, 10000]
counts: [5, 10, 20, 40, 80]
factors: [0, -1, -3]
