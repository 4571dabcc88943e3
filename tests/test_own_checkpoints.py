"""Checkpoints as trainers leave them: whole heads, saved arguments, other layouts, and adapters."""

import json
import logging
import re
import zipfile
from argparse import Namespace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import open_clip
import peft
import pytest
import timm
import torch
import transformers as hf
from safetensors.torch import load_file, save_file
from torch import nn
from torchvision import transforms as T

from visionclt import Edit, InputError, bundled_photo, load_backbone, load_run, train
from visionclt.backbones.load import load_adapter
from visionclt.backbones.saving import save_model, saved_model
from visionclt.circuits.attribution import Target
from visionclt.circuits.instance import incoming_edges
from visionclt.clt.model import Concept, Transcoder
from visionclt.data.images import open_images
from visionclt.replacement.model import ReplacementModel
from visionclt.runs.config import upgrade_name
from visionclt.runs.preflight import briefing
from visionclt.testing.models import randomise, tiny_images, tiny_model

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
load = partial(load_backbone, device="cpu", dtype=torch.float32)
close = partial(torch.testing.assert_close, atol=2e-4, rtol=1e-3)
SHAPE = dict(embed_dim=32, depth=2, num_heads=4, patch_size=8)
PIXELS = torch.randn(6, 3, 32, 32, generator=torch.Generator().manual_seed(0))
PHOTO = bundled_photo("tabby cat")


def vit(architecture="vit_tiny_patch16_224", **changes):
    return randomise(timm.create_model(architecture, **SHAPE | {"img_size": 32, "num_classes": 0} | changes))


@pytest.fixture
def saved(tmp_path):
    "Save a checkpoint, and return the model's name."

    def save(content, architecture="vit_tiny_patch16_224", size=",size=32"):
        torch.save(content, tmp_path / "best.pt")
        shape = ",".join(f"args.{key}={value}" for key, value in SHAPE.items())
        return f"timm:{architecture},checkpoint={tmp_path / 'best.pt'},{shape}{size}"

    return save


@torch.no_grad()
def with_head(**parts):
    "A backbone and then `parts`, with batch norms that have seen some data."
    model = nn.Sequential()
    for name, part in ({"backbone": vit()} | parts).items():
        model.add_module(name, part)
    randomise(model).train()(PIXELS)
    return model.eval()


HEADS = {
    "fc": lambda: dict(fc=nn.Sequential(nn.BatchNorm1d(32), nn.Linear(32, 3))),
    "dropout+fc.1+fc.2": lambda: dict(fc=nn.Sequential(nn.Dropout(), nn.LayerNorm(32), nn.Linear(32, 3))),
    "fc.0+fc.1+gelu+fc.4": lambda: dict(
        fc=nn.Sequential(nn.Linear(32, 16), nn.BatchNorm1d(16), nn.GELU(), nn.Dropout(), nn.Linear(16, 3))
    ),
    "relu+fc.1": lambda: dict(fc=nn.Sequential(nn.ReLU(), nn.Linear(32, 3))),
    "fc1+relu+fc2": lambda: dict(fc1=nn.Linear(32, 32), act=nn.ReLU(), fc2=nn.Linear(32, 3)),
}


@pytest.mark.parametrize("head", HEADS)
@torch.no_grad()
def test_a_head_runs_whole_and_survives_being_saved(saved, tmp_path, head):
    model = with_head(**HEADS[head]())
    backbone = load(f"{saved({'model': model.state_dict()})},head={head}")
    close(backbone(PIXELS), model(PIXELS))
    save_model(load_adapter(backbone.name), tmp_path / "again", backbone.preprocess)
    close(load(saved_model(tmp_path / "again", backbone.name))(PIXELS), model(PIXELS))


@pytest.mark.parametrize(
    "head, given, advice",
    [
        ("fc.0+fc.1+gelu+fc.4", ",head=fc.4", "head=fc.0+fc.1+?+?+fc.4"),
        ("fc", ",head=fc.1", "head=fc.0+fc.1."),
        ("relu+fc.1", ",head=fc", "head=?+fc.1"),
        ("fc1+relu+fc2", ",head=fc2", "head=fc1+?+fc2"),
        ("fc1+relu+fc2", "", "head=fc1+?+fc2"),
    ],
)
def test_half_a_head_is_refused(saved, head, given, advice):
    with pytest.raises(InputError, match=re.escape(advice)):
        load(saved(with_head(**HEADS[head]()).state_dict()) + given)


@pytest.mark.parametrize("reads", [10, 32], ids=["the model's logits", "its embedding"])
@torch.no_grad()
def test_a_classifier_beside_the_models_own_is_named_and_then_used(saved, reads):
    model, fc = vit(num_classes=10), nn.Linear(reads, 2)
    state = {"model": {"net": model.state_dict()}, "fc": fc.state_dict(), "optimizer": {"exp_avg": torch.ones(5)}}
    name = saved(state)
    with pytest.raises(InputError, match="would not use: fc.weight, fc.bias.* head=fc"):
        load(name)
    close(load(name, strict=False)(PIXELS), model(PIXELS))
    close(load(name, head="fc")(PIXELS), fc(model.forward_head(model.forward_features(PIXELS), pre_logits=reads == 32)))


def test_a_classifier_with_the_name_of_a_metric_is_not_taken_for_the_trainers_state(saved):
    state = {"net": vit(num_classes=0).state_dict(), "criterion": {"weight": torch.ones(5)}}
    assert load(saved(state)).head is None
    with pytest.raises(InputError, match="would not use: metric_fc.weight"):
        load(saved(state | {"metric_fc": nn.Linear(32, 5).state_dict()}))


@pytest.mark.parametrize("part", ["state_dict", "state_dict_ema", "state_dict.teacher"])
def test_the_other_models_in_a_file_are_not_unused_weights(saved, part):
    models = {
        name: randomise(vit(num_classes=3), seed)
        for seed, name in enumerate(["state_dict", "state_dict_ema", "state_dict.teacher"])
    }
    close(
        load(saved({name: model.state_dict() for name, model in models.items()}), part=part)(PIXELS),
        models[part](PIXELS),
    )


def test_a_bare_checkpoints_fc_norm_shows_that_it_pools_by_the_mean(saved):
    model = vit(num_classes=3, global_pool="avg")
    close(load(saved(model.state_dict()))(PIXELS), model(PIXELS))


@torch.no_grad()
def test_openais_tower_in_timm_needs_its_activation_named_and_has_no_classes(saved):
    model = vit("vit_base_patch32_clip_quickgelu_224.openai", num_classes=512)
    name = saved(model.state_dict(), "vit_base_patch32_clip_224.openai")
    with pytest.raises(InputError, match="args.act_layer=quick_gelu"):
        load(name)
    backbone = load(f"{name},args.act_layer=quick_gelu")
    assert backbone.head is None
    close(backbone.pool(backbone.run(backbone.embed(PIXELS))), model(PIXELS))
    assert len(load(upgrade_name(name)).head.labels) == 512


class Custom(hf.ViTPreTrainedModel):
    def __init__(self, config):
        super().__init__(config)
        self.vit = hf.ViTModel(config, add_pooling_layer=False)
        self.classifier = nn.Linear(config.hidden_size, 3)
        self.post_init()

    def forward(self, pixel_values):
        return self.classifier(self.vit(pixel_values).last_hidden_state[:, 0])


@torch.no_grad()
def test_a_transformers_subclass_keeps_its_classifier(tmp_path):
    model = randomise(Custom(hf.AutoConfig.from_pretrained(tiny_model(tmp_path))))
    model.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="would not use: classifier.* head=classifier"):
        load(tmp_path)
    close(load(tmp_path, head="classifier")(PIXELS), model(PIXELS))
    close(load(model, mean=0.5, std=0.5)(PIXELS), model(PIXELS))
    assert load(upgrade_name(str(tmp_path))).head is None


@torch.no_grad()
def test_a_swapped_classifier_has_the_rows_of_its_weights_and_a_regression_is_refused(tmp_path):
    model = hf.AutoModelForImageClassification.from_pretrained(tiny_model(tmp_path))
    model.classifier = nn.Linear(32, 3)
    model.save_pretrained(tmp_path)
    close(load(tmp_path)(PIXELS), model(PIXELS).logits)
    assert load(tmp_path).head.labels == ["LABEL_0", "LABEL_1", "LABEL_2"]
    model.config.problem_type = "regression"
    with pytest.raises(InputError, match="regression"):
        load(model)


def test_one_output_is_a_logit_only_if_its_classes_are_named(saved, tmp_path):
    name, photos = saved(vit(num_classes=1).state_dict()), open_images(tiny_images(tmp_path / "photos", 2, ["faces"]))
    with pytest.raises(InputError, match="may be a regression"):
        briefing(load(name), photos)
    assert "2 classes: no, yes" in briefing(load(name, labels=["no", "yes"]), photos)


def test_edges_stay_exact_through_a_live_models_hidden_layers():
    model = vit(num_classes=3)
    model.head = nn.Sequential(nn.LayerNorm(32), nn.Linear(32, 16), nn.ReLU(inplace=True), nn.Linear(16, 3))
    backbone = load(randomise(model))
    close(backbone(PIXELS), model(PIXELS))
    replaced = ReplacementModel(backbone, Transcoder.random(2, 32, 40), backbone.head)
    run = SimpleNamespace(model=replaced, transcoder=replaced.transcoder)
    target = Target((1,))
    concept = Concept(0, int(run.transcoder.encode(0, backbone.taps(PIXELS).inputs[0]).sum((0, 1)).argmax()))
    clean = replaced.clean_pass(PIXELS, "frozen")
    moved = (target(clean.logits(Edit.scale(run, concept, 2))) - target(clean.logits())).sum()
    assert moved.abs() > 1e-3
    close(incoming_edges(run, PIXELS, [concept], target).concepts[-1, 0], moved)


def on_photo(backbone):
    return backbone(backbone.preprocess(PHOTO)[None])


@torch.no_grad()
def test_timms_arguments_give_timms_logits(saved, tmp_path):
    arguments = dict(gp="avg", img_size=48, crop_pct=0.75, interpolation="bilinear", mean=None, std=[0.3])
    arguments |= dict(model="vit_small_patch16_224.dino", model_kwargs={"img_size": 48, "mlp_ratio": 2})
    model = vit(arguments["model"], num_classes=3, global_pool="avg", **arguments["model_kwargs"])
    transform = timm.data.create_transform(**timm.data.resolve_data_config(arguments, model=model))
    name = saved({"state_dict": model.state_dict(), "args": Namespace(**arguments)}, "vit_small_patch16_224", "")
    backbone = load(name)
    close(on_photo(backbone), model(transform(PHOTO)[None]))
    assert backbone.preprocess.mean[0] == pytest.approx(0.485) and load(name, mean=0.1).preprocess.mean[0] == 0.1

    save_model(load_adapter(backbone.name), tmp_path / "bare", backbone.preprocess)
    again = load(saved_model(tmp_path / "bare", backbone.name), preprocess=backbone.preprocess)
    close(on_photo(again), on_photo(backbone))


@pytest.mark.parametrize("global_pool", [True, False])
@torch.no_grad()
def test_maes_linear_probe_gives_its_logits(saved, global_pool):
    model = vit(num_classes=3, img_size=224, global_pool="avg" if global_pool else "token")
    model.head = nn.Sequential(nn.BatchNorm1d(32, affine=False, eps=1e-6), model.head).eval()
    model.head[0].running_var.fill_(1e-5)  # small enough for `eps` to matter
    arguments = Namespace(model="vit_base_patch16", nb_classes=3, global_pool=global_pool)
    norm = T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    transform = T.Compose([T.Resize(256, T.InterpolationMode.BICUBIC), T.CenterCrop(224), T.ToTensor(), norm])
    backbone = load(saved({"model": model.state_dict(), "args": arguments}, size=""))
    close(on_photo(backbone), model(transform(PHOTO)[None]))


def test_a_run_from_before_the_arguments_were_read_still_opens(saved, tmp_path):
    model = vit("vit_small_patch16_dinov3", num_classes=4, global_pool="token")
    name = saved({"state_dict": model.state_dict(), "args": Namespace(gp="token")}, "vit_small_patch16_dinov3")
    close(load(name)(PIXELS), model(PIXELS))
    photos = tiny_images(tmp_path / "photos", 2)
    then = train(model=f"{name},saved_args=false", images=photos, out=tmp_path / "run", features=16, l0=2, tokens=500)
    config = json.loads((then.path / "config.json").read_text()) | {"format_version": 1, "model": name}
    first = {key: value for key, value in config.items() if key != "labels"}
    for stored in (first, config | {"model": f"{name},literal=true"}):
        (then.path / "config.json").write_text(json.dumps(stored))
        assert load_run(then.path).backbone(PIXELS).equal(then.backbone(PIXELS))
    assert not torch.allclose(then.backbone(PIXELS), model(PIXELS), atol=0.1)


@torch.no_grad()
def test_dinov2s_own_layout_with_registers_chunks_and_a_gated_mlp(saved):
    architecture = "vit_giant_patch14_reg4_dinov2"
    model = vit(architecture)
    weights = model.state_dict()
    cls_position = torch.ones(1, 1, 32)
    weights["pos_embed"] = torch.cat([cls_position, weights["pos_embed"]], 1)
    weights["cls_token"] = weights["cls_token"] - cls_position
    for old, new in {"reg_token": "register_tokens", "fc1": "w12", "fc2": "w3", "blocks.": "blocks.0."}.items():
        weights = {name.replace(old, new): tensor for name, tensor in weights.items()}
    name = saved({"teacher": weights | {"mask_token": torch.ones(1, 32)}}, architecture)
    backbone = load(name)
    close(backbone.pool(backbone.run(backbone.embed(PIXELS))), model(PIXELS))
    with pytest.raises(InputError, match="patch_embed.proj.weight of shape"):
        load(name, args={"patch_size": 4})


@pytest.mark.parametrize("core", [b"numpy.core.", b"numpy._core."])
def test_plain_data_from_either_numpy_is_read(saved, tmp_path, core):
    beside = {"best": np.float32(0.9), "better": np.bool_(True), "classes": np.array(["b", "a"]), "folder": Path("x")}
    name = saved({"model": vit(num_classes=2).state_dict()} | beside)
    with zipfile.ZipFile(tmp_path / "best.pt") as file:
        members = {member: file.read(member) for member in file.namelist()}
    with zipfile.ZipFile(tmp_path / "best.pt", "w") as file:
        for member, data in members.items():
            file.writestr(member, data.replace(b"numpy._core.", core).replace(b"numpy.core.", core))
    assert load(name).head.labels == ["b", "a"]


def test_a_loaded_open_clip_model_is_not_called_random(tmp_path, caplog):
    vision = dict(layers=1, width=32, head_width=8, patch_size=8, image_size=32)
    shape = dict(embed_dim=16, vision_cfg=vision, text_cfg=dict(layers=1, width=16, heads=2))
    torch.save(open_clip.CLIP(**shape).state_dict(), tmp_path / "tuned.pt")
    with caplog.at_level(logging.WARNING):
        load("open_clip:ViT-B-32/laion2b_s34b_b79k", checkpoint=tmp_path / "tuned.pt", args=shape)
        assert "random" not in caplog.text
        open_clip.create_model("ViT-B-32", **shape)
        assert "random" in caplog.text


@pytest.fixture
def lora(tmp_path):
    "A bare base model, tuned with LoRA under a new classifier of three classes, and saved in `lora`."
    base = tiny_model(tmp_path / "base", labels=None)
    model = hf.AutoModelForImageClassification.from_pretrained(base, id2label=dict(enumerate("abc")))
    targets = r".*\.(q_proj|v_proj|query|value)"
    config = peft.LoraConfig(r=2, target_modules=targets, modules_to_save=["classifier"], init_lora_weights=False)
    tuned = peft.get_peft_model(model, config).eval()
    tuned.classifier.modules_to_save.default.weight.data.normal_()
    tuned.save_pretrained(tmp_path / "lora")
    return tuned


@torch.no_grad()
def test_a_lora_fine_tune_gives_pefts_logits_live_and_from_its_folder(lora, tmp_path):
    expected = lora(pixel_values=PIXELS).logits
    live, stored = load(lora), load(tmp_path / "lora")
    close(live(PIXELS), expected)
    close(stored(PIXELS), expected)
    assert live.head.labels == list("abc") and stored.head.labels == ["LABEL_0", "LABEL_1", "LABEL_2"]
    assert any("lora_A" in name for name in lora.state_dict()), "the user's model was merged"
    lora.config.save_pretrained(tmp_path / "lora")
    assert load(tmp_path / "lora").head.labels == list("abc")


@torch.no_grad()
def test_a_lora_folder_with_the_module_names_of_transformers_4(lora, tmp_path):
    weights = load_file(file := tmp_path / "lora" / "adapter_model.safetensors")
    for new, old in {"layers": "encoder.layer", "q_proj": "attention.query", "v_proj": "attention.value"}.items():
        weights = {name.replace(new, old): tensor.clone() for name, tensor in weights.items()}
    save_file(weights, file)
    config = json.loads((file := tmp_path / "lora" / "adapter_config.json").read_text())
    file.write_text(json.dumps(config | {"target_modules": ["query", "value"]}))
    close(load(tmp_path / "lora")(PIXELS), lora(pixel_values=PIXELS).logits)


def test_a_lora_folder_that_does_not_fit_is_refused(lora, tmp_path):
    weights = load_file(file := tmp_path / "lora" / "adapter_model.safetensors")
    save_file({name: tensor.clone() for name, tensor in weights.items() if ".1." not in name}, file)
    with pytest.raises(InputError, match="lacks the weights .*lora_"):
        load(tmp_path / "lora")
    (tmp_path / "base").rename(tmp_path / "moved")
    with pytest.raises(InputError, match="base_model_name_or_path"):
        load(tmp_path / "lora")
