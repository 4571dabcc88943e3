run_names: [clip_6144, clip_sae, clip_batchtopk]
limits: {clip_6144: 100, clip_sae: 100, clip_batchtopk: 100}
late_mlps: [1, 4, 8]
