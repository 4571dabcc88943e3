classes: [hummingbird, freight car]
source_names: [train, hummingbirds, coco]
limit: 100
