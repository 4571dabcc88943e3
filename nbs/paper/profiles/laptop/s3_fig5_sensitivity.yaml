seeds: [0]
steps: 60
prompts: 512
held_out: 128
rates: [0.15, 0.3]
shortlist: 96
ks: [2, 6, 10]
alphas: [0.25, 0.5, 0.75, 1.0]
