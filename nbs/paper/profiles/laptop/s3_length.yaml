sizes: {ioi: 76, acronym: 60}
epochs: 60
long_prompts: 1000
long_batch_size: 16
scored: 200
seeds: [0, 1, 2]
lengths: [32, 64, 128]
batch_size: 8
prompts: 256
held_out: 64
