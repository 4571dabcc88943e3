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
  clip: &clip
    {model: clip, images: train, unlabelled: [groups], features: 384, l0: 12, tokens: 60000, batch: 256, reuse: 8,
     end_to_end: 0, index: 96}
  clip_sae: &sae {<<: *clip, kind: sae, tokens: 8000, index: 12}
  clip_batchtopk: {<<: *sae, kind: batchtopk_sae}
  dino: &other {model: dino, images: train, features: 256, l0: 12, tokens: 15000, batch: 256, reuse: 8, end_to_end: 0, index: 24}
  # This one is trained only if --set names it for a notebook.
  vit: {<<: *other, model: vit}
