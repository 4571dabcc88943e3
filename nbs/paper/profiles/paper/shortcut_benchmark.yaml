pairs:
  - [voc, cat, dog]
  - [voc, bicycle, motorbike]
  - [voc, train, car]
  - [voc, dog, cat]
  - [voc, motorbike, bicycle]
  - [voc, car, train]
source_names: [voc]
trials: 20
least_cost: 0.15
steps: 200
model_name: small
size: 224
epochs: 3
natural:
  isic: {model: small, size: 224, epochs: 3, rate: 0.00005}
  insects: {model: small, size: 224, epochs: 3}
natural_source_names: [isic, insects]
natural_model_names: [small, tiny]
birds_model_names: [clip]
horses: {model: small, size: 224, epochs: 3}
horses_source_names: [voc]
