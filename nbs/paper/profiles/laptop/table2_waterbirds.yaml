seeds: [0, 1, 2]
sizes: [50, 100, 200, 300, 600]
waters: [0.6, 0.7, 0.8]
sample: 24
validation: 25
audited: 40
steps: 60
