models:
  vit: google/vit-base-patch16-224
  dino: facebook/dinov2-small
  vit_b: timm:vit_base_patch16_224.augreg2_in21k_ft_in1k
  dino_b: timm:vit_base_patch16_224.dino
  clip: open_clip:ViT-B-32-quickgelu/openai,labels=imagenet
  siglip: google/siglip-base-patch16-224,labels=imagenet
  tiny: timm:vit_tiny_patch16_224.augreg_in21k_ft_in1k
  small: timm:vit_small_patch16_224.augreg_in21k_ft_in1k
  gpt2: openai-community/gpt2
datasets:
  train: {title: ImageNet sample (train), folder: imagenet/train, get: Leave out --data to download Imagenette.}
  test: {title: ImageNet sample (val), folder: imagenet/val, get: Leave out --data to download Imagenette.}
  official: {title: ILSVRC2012 validation sample, folder: imagenet/official_val, get: It is optional.}
  groups: {title: Waterbirds, folder: waterbirds, split: train, get: Leave out --data to download Waterbirds.}
  hummingbirds: {title: CUB hummingbirds, folder: hummingbirds, get: It is optional.}
  coco: {title: COCO sample, folder: coco, get: It is optional.}
  isic: {title: ISIC 2017 sample, folder: shortcuts/isic, get: It is optional.}
  insects: {title: ImageNet ants and bees, folder: shortcuts/insects, get: It is optional.}
  voc: {title: PASCAL VOC 2007, folder: voc2007, get: It is optional.}
runs:
  # The first four are trained only if --set names them for a notebook.
  vit: {model: vit, images: train, features: 1536}
  dino: &dino
    {model: dino, images: train, unlabelled: [groups], features: 1024, tokens: 1000000, learning_rate: 0.009, reuse: 5.6, index: 300}
  dino_sae: {<<: *dino, kind: sae}
  dino_batchtopk: {<<: *dino, kind: batchtopk_sae}
  clip: {model: clip, images: train, index: 3000}
  vit_b: &base {model: vit_b, images: train, init: neurons, features: 3072, tokens: 1000000, patches: 128, reuse: 4, index: 400}
  vit_b_sae: &base_sae {<<: *base, kind: sae, init: tokens}
  dino_b: {<<: *base, model: dino_b}
  dino_b_sae: {<<: *base_sae, model: dino_b}
  siglip: {<<: *base, model: siglip}
  siglip_sae: {<<: *base_sae, model: siglip}
  siglip_batchtopk: {<<: *base, model: siglip, kind: batchtopk_sae, init: tokens}
