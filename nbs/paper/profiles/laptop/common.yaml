models:
  dino: facebook/dinov2-small
  vit_b: timm:vit_base_patch16_224.augreg2_in21k_ft_in1k
  dino_b: timm:vit_base_patch16_224.dino
  clip: open_clip:ViT-B-32-quickgelu/openai,labels=imagenet
  clip16: open_clip:ViT-B-16-quickgelu/openai,labels=imagenet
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
  clip_6144: &wide {model: clip, images: train, features: 6144, tokens: 1500000, index: 10000}
  clip_sae: {<<: *wide, kind: sae, index: 300}
  clip_batchtopk: {<<: *wide, kind: batchtopk_sae, index: 300}
  clip: {model: clip, images: train, index: 3000}
  vit_b: &base {model: vit_b, images: train, index: 2000}
  dino_b: {<<: *base, model: dino_b}
  clip16: {<<: *base, model: clip16}
  # These two are trained only if --set names them for a notebook.
  vit_b_sae: &base_sae {<<: *base, kind: sae, index: 300}
  dino_b_sae: {<<: *base_sae, model: dino_b}
