run_names: [clip_6144]
sae_run_names: [clip_sae]
classes: 50
train_images: 4
test_images: 10
sizes: [30, 300, 3000]
settings: [later_layers]
