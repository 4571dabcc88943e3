shapes: [[256, 35], [1024, 10], [1024, 35], [1024, 100], [3072, 35]]
settings: {tokens: 200000, reuse: 6}
test_images: 50
judged_images: 150
