run_names: {clt: clip, sae: clip_sae, batchtopk_sae: clip_batchtopk}
seeds: [0, 1, 2]
sizes: [30, 45, 60, 80, 100, 130, 170, 220, 300, 600]
waters: [0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.9]
sample: 200
validation: 500
audited: 500
steps: 200
words: 15000
left_out: []
on_water: 10000
