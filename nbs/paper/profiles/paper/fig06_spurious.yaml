run_name: vit
classes: [hummingbird, freight car]
cues: {hummingbird: a bird feeder, freight car: graffiti}
judge_model_names: [clip16]
source_names: [train, lvis, visual_genome]
limit: 2000
