model_name: clip
judge_model_name: dino
shapes: [[256, 35], [1024, 10], [1024, 35], [1024, 100], [3072, 35]]
settings: {tokens: 80000, batch: 512, reuse: 3.5, end_to_end: 0}
test_images: 25
judged_images: 100
