run_names: [clip_6144, clip_sae]
limits: {clip_6144: 100, clip_sae: 100}
late_mlps: [1, 4, 8]
