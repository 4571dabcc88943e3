models:
  clip: open_clip:ViT-B-32-quickgelu/openai,labels=imagenet
  clip16: open_clip:ViT-B-16-quickgelu/openai,labels=imagenet
  vit: timm:vit_base_patch16_224.augreg2_in21k_ft_in1k
  dino: timm:vit_base_patch16_224.dino
  tiny: timm:vit_tiny_patch16_224.augreg_in21k_ft_in1k
  small: timm:vit_small_patch16_224.augreg_in21k_ft_in1k
  gpt2: openai-community/gpt2
  llama: meta-llama/Llama-3.2-1B
  qwen: Qwen/Qwen3-1.7B
datasets:
  train: {title: ImageNet (train), folder: imagenet/train, get: Get ILSVRC2012 from image-net.org.}
  test: {title: ImageNet (val), folder: imagenet/val, get: Get ILSVRC2012 and its development kit from image-net.org.}
  groups: {title: Waterbirds, folder: waterbirds, split: train, get: See github.com/kohpangwei/group_DRO.}
  lvis: {title: LVIS, folder: lvis, get: Get it from lvisdataset.org.}
  visual_genome: {title: Visual Genome, folder: visual_genome, get: Get objects.json and the images from its home page.}
  isic: {title: ISIC 2017 sample, folder: shortcuts/isic, get: It is optional.}
  insects: {title: ImageNet ants and bees, folder: shortcuts/insects, get: It is optional.}
  voc: {title: PASCAL VOC 2007, folder: voc2007, get: It is optional.}
runs:
  clip: &clt {model: clip, images: train, recipe: paper, index: 10000}
  clip16: {<<: *clt, model: clip16}
  vit: {<<: *clt, model: vit}
  dino: {<<: *clt, model: dino}
  clip_sae: &sae
    {model: clip, images: train, kind: sae, features: 6144, tokens: 250000000, batch: 4096, reuse: 1, patches: null,
     learning_rate: 0.001, index: 10000}
  clip_batchtopk: {<<: *sae, kind: batchtopk_sae}
  vit_sae: {<<: *sae, model: vit}
  dino_sae: {<<: *sae, model: dino}
