"""A repair's `model` folder gives the same logits in its own library, in a process that never imports visionclt."""

import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import open_clip
import pytest
import timm
import torch
import transformers as hf
from safetensors.torch import save_file

from visionclt import bundled_photo, load_backbone, load_repaired, train
from visionclt.audit.cue_repair import Pairs, Retraining, repair_by_training, trainable_copy
from visionclt.backbones import from_open_clip
from visionclt.backbones.load import load_adapter
from visionclt.backbones.saving import save_model, saved_model
from visionclt.testing.models import randomise, tiny_images, tiny_model

PHOTO = bundled_photo("tabby cat").resize((72, 48))  # every library crops this at the same pixel
NORM = "mean=0.4,0.5,0.6,std=0.3,interpolation=bilinear"
CLIP = dict(
    embed_dim=16,
    vision_cfg=dict(layers=2, width=32, head_width=8, patch_size=8, image_size=32),
    text_cfg=dict(layers=1, width=16, heads=2),
)
PROGRAM = """
import json, sys
import open_clip, timm, torch, transformers as hf
from PIL import Image

torch.set_grad_enabled(False)
photo, prompts, found = Image.open("photo.png"), ["a photo of a cat.", "a photo of a dog."], {}

model = hf.AutoModelForImageClassification.from_pretrained("transformers")
logits = model(**hf.AutoImageProcessor.from_pretrained("transformers")(photo, return_tensors="pt")).logits
found["transformers"] = logits.tolist(), list(model.config.id2label.values())

inputs = hf.AutoProcessor.from_pretrained("transformers clip")(text=prompts, images=photo, return_tensors="pt")
found["transformers clip"] = hf.AutoModel.from_pretrained("transformers clip")(**inputs).logits_per_image.tolist(), None

model = timm.create_model("local-dir:timm", pretrained=True).eval()
transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
found["timm"] = model(transform(photo)[None]).tolist(), model.pretrained_cfg["label_names"]

model, transform = open_clip.create_model_from_pretrained("local-dir:open_clip")
tokens = open_clip.get_tokenizer("local-dir:open_clip")(prompts)
found["open_clip"] = model.eval().get_logits(transform(photo)[None], tokens)[0].tolist(), None

assert "visionclt" not in sys.modules
print(json.dumps(found))
"""


def transformers_clip(folder):
    letters = [letter + end for letter in "abcdefghijklmnopqrstuvwxyz." for end in ("", "</w>")]
    vocabulary = {token: number for number, token in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    shape = dict(hidden_size=32, intermediate_size=64, num_hidden_layers=2, num_attention_heads=4)
    text = shape | dict(vocab_size=len(vocabulary), bos_token_id=54, eos_token_id=55, pad_token_id=55)
    config = hf.CLIPConfig(text_config=text, vision_config=shape | dict(image_size=32, patch_size=8))
    randomise(hf.CLIPModel(config)).save_pretrained(folder)
    processor = hf.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    hf.CLIPProcessor(processor, hf.CLIPTokenizer(vocab=vocabulary, merges=[])).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    "A model of each library with preprocessing of its user's own: its backbone, and its folder."
    old, new = tmp_path_factory.mktemp("originals"), tmp_path_factory.mktemp("saved")
    shape = dict(embed_dim=32, depth=2, num_heads=2, patch_size=8)
    vit = timm.create_model("vit_tiny_patch16_224", img_size=32, num_classes=2, global_pool="avg", **shape)
    torch.save(randomise(vit).state_dict(), old / "best.pt")
    save_file(randomise(open_clip.CLIP(**CLIP)).state_dict(), old / "openai.safetensors")
    names = {
        "transformers": f"{tiny_model(old / 'vit', ['a', 'b'])},resize=48",
        "transformers clip": f"{transformers_clip(old / 'clip')},crop=false",
        "timm": f"timm:vit_tiny_patch16_224,checkpoint={old / 'best.pt'},size=32,resize=48",
        "open_clip": "open_clip:ViT-B-32/openai,crop=false",
    }
    for library, arguments in {"timm": shape, "open_clip": CLIP}.items():
        names[library] += "".join(f",args.{key}={json.dumps(value)}" for key, value in arguments.items())
    backbones = {}
    with pytest.MonkeyPatch.context() as patch:  # the tiny weights stand in for OpenAI's while the tests run
        patch.setattr(from_open_clip, "model_file", lambda *_, revision: old / "openai.safetensors")
        for library, name in names.items():
            backbone = backbones[library] = load_backbone(f"{name},{NORM},labels=cat,dog", "cpu", torch.float32)
            labels = backbone.head.labels if backbone.origin.classifier else None
            save_model(load_adapter(backbone.name), new / library, backbone.preprocess, labels)
        yield backbones, new


def logits(backbone):
    return backbone(backbone.preprocess(PHOTO)[None])


def test_each_library_loads_its_folder_with_the_runs_preprocessing_and_labels(saved):
    backbones, folder = saved
    PHOTO.save(folder / "photo.png")
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for library, (theirs, labels) in json.loads(done.stdout).items():
        torch.testing.assert_close(torch.tensor(theirs), logits(backbones[library]), atol=2e-4, rtol=1e-3)
        assert labels == (["cat", "dog"] if backbones[library].origin.classifier else None)


def test_each_folder_loads_here_again(saved):
    backbones, folder = saved
    for library, backbone in backbones.items():
        again = load_backbone(saved_model(folder / library, None), "cpu", torch.float32, labels=["cat", "dog"])
        torch.testing.assert_close(logits(again), logits(backbone), atol=2e-4, rtol=1e-3)


def test_a_repair_of_openais_clip_opens_and_needs_only_the_same_prompts(saved, tmp_path):
    backbone = saved[0]["open_clip"]
    photos = tiny_images(tmp_path / "photos", 2, ["cat", "dog"])
    run = train(model=backbone, images=photos, out=tmp_path / "run", features=16, l0=2, tokens=500)
    crops = torch.randint(256, (2, 2, 3, 32, 32), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    pairs = Pairs(crops[0], crops[1], crops[0], torch.arange(2))
    maker = SimpleNamespace(draw=lambda _: pairs, validation=lambda: pairs, sample=SimpleNamespace(labels=np.arange(2)))
    repair_by_training(run, trainable_copy(run), maker, tmp_path, Retraining(steps=10))
    repaired = logits(load_repaired(tmp_path, "cpu").float())
    prompted = load_backbone(tmp_path / "model", "cpu", labels=["cat", "dog"]).float()
    torch.testing.assert_close(logits(prompted), repaired)
    assert (repaired - logits(backbone)).abs().max() > 0.1


def test_preprocessing_that_a_library_cannot_express_is_not_replaced_by_another(tmp_path):
    name = f"{tiny_model(tmp_path / 'original')},grey=true"
    with pytest.warns(UserWarning, match="no settings for this preprocessing"):
        save_model(load_adapter(name), tmp_path / "saved", load_backbone(name).preprocess)
    assert not list((tmp_path / "saved").glob("*processor*"))
