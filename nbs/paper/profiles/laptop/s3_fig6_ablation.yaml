seeds: [0]
steps: 60
prompts: 512
held_out: 128
rates: [0.15, 0.3]
shortlist: 96
variants: [NW, DF, IF, paper_loss, printed]
