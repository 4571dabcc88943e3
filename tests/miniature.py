"""Tiny random models of the `paper` profile's kinds, and its data sets in their official layouts."""

import json

import open_clip
import timm
import torch
import transformers as hf
from PIL import Image
from safetensors.torch import save_file

from visionclt.data.samples import bundled_groups, bundled_photos
from visionclt.testing.models import randomise

# Zebra, pizza, school bus, hummingbird, freight car, tabby.
WNIDS = ["n02391049", "n07873807", "n04146614", "n01833805", "n03393912", "n02123045"]


def _open_clip(folder, patch):
    vision = dict(layers=3, width=32, head_width=8, patch_size=patch, image_size=32)
    config = dict(embed_dim=16, vision_cfg=vision, text_cfg=dict(layers=1, width=16, heads=2, context_length=16))
    folder.mkdir()
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    save_file(randomise(open_clip.CLIP(**config)).state_dict(), folder / "open_clip_model.safetensors")
    return f"open_clip:{folder},labels=imagenet"


def _timm(file, classes):
    shape = dict(embed_dim=32, depth=3, num_heads=4, patch_size=8)
    model = timm.create_model("vit_base_patch16_224", img_size=32, num_classes=classes, **shape)
    torch.save(randomise(model, classes).state_dict(), file)
    return f"timm:vit_base_patch16_224,checkpoint={file},size=32," + ",".join(f"args.{k}={v}" for k, v in shape.items())


def _language(folder, kind, **more):
    shape = dict(hidden_size=16, intermediate_size=32, num_hidden_layers=2, num_attention_heads=4, vocab_size=50257)
    torch.manual_seed(0)
    hf.AutoModelForCausalLM.from_config(kind(**shape | more)).save_pretrained(folder)
    hf.AutoTokenizer.from_pretrained("openai-community/gpt2").save_pretrained(folder)
    return str(folder)


def models(folder):
    "A stand-in for each of the profile's models."
    return {
        "clip": _open_clip(folder / "clip", 16),
        "clip16": _open_clip(folder / "clip16", 8),
        "vit": _timm(folder / "vit.pt", 1000),
        "dino": _timm(folder / "dino.pt", 0),
        "small": _timm(folder / "small.pt", 0),
        "tiny": _timm(folder / "tiny.pt", 0),
        "gpt2": _language(
            folder / "gpt2", hf.GPT2Config, hidden_size=24, num_attention_heads=12, tie_word_embeddings=False
        ),
        "llama": _language(folder / "llama", hf.LlamaConfig, num_key_value_heads=2),
        "qwen": _language(folder / "qwen", hf.Qwen3Config, num_key_value_heads=2, head_dim=8),
    }


def _copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    Image.open(source).resize((48, 40)).save(target, "JPEG")


def data(folder):
    "A data folder with ImageNet, LVIS, Visual Genome and Waterbirds."
    solution = ["ImageId,PredictionString"]
    for wnid, source in zip(WNIDS, sorted(bundled_photos().iterdir()), strict=False):
        photos = sorted(source.iterdir())
        for number, photo in enumerate(photos[:20]):
            _copy(photo, folder / "imagenet" / "train" / wnid / f"{wnid}_{number}.JPEG")
        for photo in photos[20:24]:
            _copy(photo, folder / "imagenet" / "val" / f"ILSVRC2012_val_{len(solution):08}.JPEG")
            solution.append(f"ILSVRC2012_val_{len(solution):08},{wnid} 1 1 9 9")
    (folder / "imagenet" / "LOC_val_solution.csv").write_text("\n".join(solution))

    _copy(photos[30], folder / "lvis" / "val2017" / "000000000001.jpg")
    lvis = {
        "images": [{"id": 1, "coco_url": "http://images.cocodataset.org/val2017/000000000001.jpg"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 7}],
        "categories": [{"id": 7, "name": "hummingbird", "synonyms": ["hummingbird"], "synset": "hummingbird.n.01"}],
    }
    (folder / "lvis" / "lvis_v1_val.json").write_text(json.dumps(lvis))
    _copy(photos[31], folder / "visual_genome" / "VG_100K" / "2.jpg")
    objects = [{"image_id": 2, "objects": [{"names": ["hummingbird"], "synsets": ["hummingbird.n.01"]}]}]
    (folder / "visual_genome" / "objects.json").write_text(json.dumps(objects))

    groups = bundled_groups(60, 9)
    for photo in groups.glob("*/*.jpg"):
        _copy(photo, folder / "waterbirds" / photo.relative_to(groups))
    rows = [line.rsplit(",", 2)[0] for line in (groups / "metadata.csv").read_text().splitlines()]
    (folder / "waterbirds" / "metadata.csv").write_text("\n".join(rows))
    return folder
