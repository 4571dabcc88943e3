run_names: {clt: clip_6144, sae: clip_sae, batchtopk_sae: clip_batchtopk}
seeds: [0, 1, 2]
sizes: [30, 100, 300]
waters: [0.7]
sample: 14
validation: 20
words: 15000
on_water: 210
left_out: [cues, refit, ours_spliced, difference_even_means, sae_difference, batchtopk_sae_difference]
