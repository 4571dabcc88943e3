models:
  vit: timm:vit_small_patch16_224.augreg_in21k_ft_in1k
  dino: facebook/dinov2-small,size=112
  tiny: timm:vit_tiny_patch16_224.augreg_in21k_ft_in1k
  clip: open_clip:ViT-B-32-quickgelu/openai,labels=astronaut,brick wall,coins,espresso,galaxies,grass,gravel,retina,rocket,tabby cat,tissue,tripod
  gpt2: openai-community/gpt2
datasets:
  train: {title: bundled photos (train), bundled: train}
  test: {title: bundled photos (test), bundled: val}
  groups: {title: bundled objects on textures, bundled: groups, split: train}
runs:
  vit:
    {model: vit, images: train, init: tokens, features: 384, l0: 16, tokens: 150000, batch: 512, reuse: 8, index: 120}
  clip: {model: clip, images: train, features: 128, l0: 8, tokens: 20000, batch: 512, reuse: 8, end_to_end: 0, index: 24}
  dino: &dino
    {model: dino, images: train, unlabelled: [groups], init: tokens, features: 256, l0: 12, tokens: 70000, batch: 512,
     reuse: 8, index: 65}
  dino_sae: {<<: *dino, kind: sae}
  dino_batchtopk: {<<: *dino, kind: batchtopk_sae}
