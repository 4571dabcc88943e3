classes: [hummingbird, freight car]
source_names: [train, lvis, visual_genome]
limit: 2000
