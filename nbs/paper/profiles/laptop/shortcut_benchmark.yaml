pairs:
  - [voc, bird, cat]
  - [voc, aeroplane, boat]
  - [voc, train, car]
  - [voc, cat, bird]
  - [voc, boat, aeroplane]
  - [voc, car, train]
epochs: 3
source_names: [voc]
trials: 20
least_cost: 0.15
steps: 200
natural:
  isic: {model: small, size: 224, epochs: 3, rate: 0.00005}
  insects: {model: tiny, size: 128, epochs: 3}
natural_source_names: [isic, insects]
natural_model_names: [small, tiny]
birds_model_names: [clip]
horses: {model: tiny, size: 224, epochs: 3}
horses_source_names: [voc]
imagenet_cues: {freight car: graffiti, hummingbird: feeder}
imagenet_model_names: [vit_b]
repair_seeds: 5
