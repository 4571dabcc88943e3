run_names: {clt: siglip, sae: siglip_sae}
seeds: [0, 1, 2]
sizes: [100, 300, 600]
waters: [0.65, 0.8]
sample: 14
validation: 20
tested: 150
left_out: [cues, refit, difference_even_means, sae_difference, batchtopk_sae_difference]
