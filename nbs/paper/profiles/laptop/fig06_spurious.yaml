classes: [hummingbird, freight car]
run_name: clip_6144
cues: {hummingbird: a bird feeder, freight car: graffiti}
judge_model_names: [clip16]
source_names: [train, hummingbirds, coco]
limit: 100
