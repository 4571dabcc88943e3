run_names: [clip_6144]
concepts: 4
images: 5
