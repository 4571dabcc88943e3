run_names: [clip_6144]
