sizes: {ioi: 76, acronym: 60}
epochs: 60
long_prompts: 1000
long_batch_size: 16
scored: 1000
seeds: [0, 1, 2]
lengths: [32, 120, 480]
batch_size: 16
prompts: 1000
held_out: 1000
