pairs:
  - [scenes, buildings, street]
  - [dogs, beagle, English foxhound]
  - [scenes, street, buildings]
  - [dogs, English foxhound, beagle]
source_names: [scenes, dogs]
trials: 20
least_cost: 0.15
steps: 60
