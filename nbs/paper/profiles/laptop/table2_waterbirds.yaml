seeds: [0, 1, 2]
sizes: [30, 60, 100, 170, 300]
sample: 20
validation: 30
audited: 48
