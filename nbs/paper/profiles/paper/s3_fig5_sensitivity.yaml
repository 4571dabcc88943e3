seeds: [0, 1, 2]
steps: 3750  # 60 epochs of 1,000 prompts, 16 at a time
batch_size: 16
prompts: 1000
held_out: 1000
rates: [0.01, 0.05, 0.15]
shortlist: 2000
ks: [2, 4, 6, 8, 10]
alphas: [0.0, 0.25, 0.5, 0.75, 1.0]
middle_sizes: {ioi: 10}
sizes: {ioi: 76}
