seeds: [0, 1, 2]
sizes: [30, 70, 150, 300]
sample: 12
validation: 18
audited: 40
