run_names: [clip, clip16, vit, dino]
limits: {}
