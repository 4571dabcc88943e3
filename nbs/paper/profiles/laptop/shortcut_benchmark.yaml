pairs:
  - [scenes, buildings, street]
  - [dogs, beagle, English foxhound]
  - [scenes, street, buildings]
  - [dogs, English foxhound, beagle]
source_names: [scenes, dogs]
trials: 20
least_cost: 0.15
steps: 200
natural:
  isic: {model: small, size: 224, epochs: 3, rate: 0.00005}
  insects: {model: tiny, size: 128, epochs: 3}
natural_source_names: [isic, insects]
natural_model_names: [small, tiny]
birds_model_names: [dino]
