model_name: clip
judge_model_name: dino
shapes: [[1536, 35], [3072, 35], [6144, 10], [6144, 20], [6144, 35], [6144, 70], [6144, 140], [12288, 35]]
settings: {tokens: 50000000, batch: 4096, reuse: 1, patches: null, learning_rate: 0.002}
test_images: 5000
judged_images: 20000
