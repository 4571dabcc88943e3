model_names: [gpt2, smollm2]
seeds: [0, 1, 2]
steps: 60
prompts: 512
held_out: 128
rates: [0.15, 0.3]
shortlist: 96
methods: [smartcirc, activation_patching, attribution, attribution_ig, ibcircuit, pruning, random]
other_seeds: [0]
