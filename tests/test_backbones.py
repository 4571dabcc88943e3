"""Each library's models, against that library's own modules."""

import json
import re
from copy import deepcopy
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

import open_clip
import pytest
import timm
import torch
import transformers as hf
from safetensors.torch import save_file
from torch import nn

from visionclt import Adapter, Edit, InputError, Preprocess, bundled_photo, load_backbone, load_run, train
from visionclt.backbones.heads import Head
from visionclt.circuits.attribution import Target
from visionclt.circuits.instance import incoming_edges
from visionclt.clt.model import Concept, Transcoder
from visionclt.replacement.model import ReplacementModel
from visionclt.runs.config import upgrade_name
from visionclt.testing.models import randomise, tiny_images, tiny_model

load = partial(load_backbone, device="cpu", dtype=torch.float32)
close = partial(torch.testing.assert_close, atol=2e-4, rtol=1e-3)

HF = dict(hidden_size=32, intermediate_size=64, num_hidden_layers=3, num_attention_heads=4, image_size=32, patch_size=8)
TIMM = dict(embed_dim=32, depth=3, num_heads=4, img_size=32, patch_size=8)
CLIP = dict(
    embed_dim=16,
    vision_cfg=dict(layers=3, width=32, head_width=8, patch_size=8, image_size=32, mlp_ratio=2),
    text_cfg=dict(layers=1, width=16, heads=2),
)


def from_hf(kind, **changes):
    return lambda: getattr(hf, kind)(getattr(hf, kind).config_class(**HF | changes))


def from_timm(name, **changes):
    return lambda: timm.create_model(name, **TIMM | changes)


MODELS = {
    "vit": from_hf("ViTForImageClassification", num_labels=5),
    "deit": from_hf("DeiTForImageClassificationWithTeacher", num_labels=5),
    "dinov2": from_hf("Dinov2ForImageClassification", num_labels=5),
    "dinov2 gated": from_hf("Dinov2Model", use_swiglu_ffn=True),
    "dinov2 registers": from_hf("Dinov2WithRegistersModel", num_register_tokens=2),
    "dinov3 gated": from_hf("DINOv3ViTModel", num_register_tokens=2, use_gated_mlp=True, hidden_act="silu"),
    "clip": from_hf("CLIPVisionModelWithProjection"),
    "siglip": from_hf("SiglipVisionModel"),
    "ijepa": from_hf("IJepaModel"),
    "timm vit": from_timm("vit_tiny_patch16_224", num_classes=5),
    "timm mean": from_timm("vit_tiny_patch16_224", num_classes=5, global_pool="avg"),
    "timm oblong": from_timm("vit_tiny_patch16_224", num_classes=5, img_size=(24, 40)),
    "timm grey": from_timm("vit_tiny_patch16_224", num_classes=5, in_chans=1),
    "timm deit": from_timm("deit_tiny_distilled_patch16_224", num_classes=5),
    "timm siglip": from_timm("vit_base_patch16_siglip_224"),
    "timm registers": from_timm("vit_small_patch14_reg4_dinov2"),
    "timm gated": from_timm("vit_giant_patch14_dinov2"),
    "timm dinov3": from_timm("vit_small_plus_patch16_dinov3"),
    "open_clip": lambda: open_clip.CLIP(**CLIP).visual,
}


@pytest.fixture(scope="module", params=MODELS)
def pair(request):
    model = randomise(MODELS[request.param]())
    backbone = load(model, mean=0.5, std=0.5)
    return model, backbone, torch.randn(2, *backbone.stem.shape, generator=torch.Generator().manual_seed(1))


@torch.no_grad()
def test_taps_are_the_mlp_branchs_input_and_the_streams_change(pair):
    model, backbone, pixels = pair
    model, before, read, after = deepcopy(model), [], [], []
    for name, norm in model.named_modules():
        if found := re.fullmatch(r"(.*\.\d+)\.(norm2|layernorm_after|layer_norm2|ln_2)", name):
            norm.register_forward_pre_hook(lambda _, args: before.append(args[0]))
            norm.register_forward_hook(lambda _, args, output: read.append(output))
            model.get_submodule(found[1]).register_forward_hook(lambda _, args, output: after.append(output))
    model(pixels)
    taps = backbone.taps(pixels)
    close(taps.inputs, torch.stack(read))
    close(taps.outputs, torch.stack(after) - torch.stack(before))


def test_doubling_a_concept_moves_the_logit_by_its_edge(pair):
    _, backbone, pixels = pair
    if backbone.head is None:
        width = backbone.pool(backbone.embed(pixels)).shape[1]
        backbone = backbone.with_head(
            Head(torch.randn(3, width, generator=torch.Generator().manual_seed(0)), None, "abc")
        )
    model = ReplacementModel(backbone, Transcoder.random(3, 32, 40), backbone.head)
    run = SimpleNamespace(model=model, transcoder=model.transcoder)
    target = Target((1,))
    codes = run.transcoder.encode(0, backbone.taps(pixels).inputs[0])
    concept = Concept(0, int(codes.sum((0, 1)).argmax()))
    clean = model.clean_pass(pixels, "frozen")
    moved = (target(clean.logits(Edit.scale(run, concept, 2))) - target(clean.logits())).sum()
    assert moved.abs() > 1e-3
    close(incoming_edges(run, pixels, [concept], target).concepts[-1, 0], moved)


PHOTO = bundled_photo("tabby cat")


def ours(source, **options):
    backbone = load(source, **options)
    pixels = backbone.preprocess(PHOTO)[None]
    return backbone(pixels) if backbone.head else backbone.pool(backbone.run(backbone.embed(pixels)))


@torch.no_grad()
def test_a_transformers_folder_keeps_its_labels_and_preprocessing(tmp_path):
    model, processor = tiny_model(tmp_path), hf.BitImageProcessor(size={"shortest_edge": 40}, crop_size=32)
    processor.save_pretrained(model)
    pixels = processor(PHOTO, return_tensors="pt")
    close(ours(model), hf.AutoModelForImageClassification.from_pretrained(model)(**pixels).logits)
    assert load(model).head.labels == ["red", "green", "blue", "yellow"]


TINY_TIMM = "timm:vit_tiny_patch16_224,size=32,args.embed_dim=32,args.depth=3,args.num_heads=4,args.patch_size=8"
SAVERS = {
    "bare.pt": torch.save,
    "weights.safetensors": save_file,
    "trainer.pth": lambda weights, path: torch.save({"epoch": 3, "model": weights, "optimizer": {"lr": 1}}, path),
    "ddp.ckpt": lambda weights, path: torch.save({"state_dict": {f"module.{k}": v for k, v in weights.items()}}, path),
}


@pytest.mark.parametrize("name", SAVERS)
@torch.no_grad()
def test_a_timm_checkpoint_gives_timms_logits(tmp_path, name):
    model = randomise(MODELS["timm vit"]())
    SAVERS[name](model.state_dict(), tmp_path / name)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model) | {"input_size": (3, 32, 32)})
    close(ours(f"{TINY_TIMM},checkpoint={tmp_path / name}"), model(transform(PHOTO)[None]))


def test_a_checkpoint_with_gaps_or_code_is_refused(tmp_path):
    weights = MODELS["timm vit"]().state_dict()
    torch.save({key: value for key, value in weights.items() if key != "norm.bias"}, tmp_path / "gap.pt")
    torch.save({"model": weights, "hook": print}, tmp_path / "code.pt")
    for name, message in {"gap.pt": "lacks the weights norm.bias", "code.pt": "could run code"}.items():
        with pytest.raises(InputError, match=message):
            load(f"{TINY_TIMM},checkpoint={tmp_path / name}")


@pytest.fixture
def clip(tmp_path):
    "A folder with a tiny open_clip model."
    (folder := tmp_path / "clip").mkdir()
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": CLIP}))
    save_file(randomise(open_clip.CLIP(**CLIP)).state_dict(), folder / "open_clip_model.safetensors")
    return folder


@torch.no_grad()
def test_an_open_clip_folder_gives_open_clips_zero_shot_logits(clip):
    model, _, transform = open_clip.create_model_and_transforms(f"local-dir:{clip}")
    prompts = ["a photo of a large dog, asleep on a sofa.", "a photo of a cat.", "a photo of a sea lion."]
    expected = model.eval().get_logits(transform(PHOTO)[None], open_clip.SimpleTokenizer()(prompts))[0]
    close(ours(f"open_clip:{clip}", labels=["large dog, asleep on a sofa", "cat", "sea_lion"]), expected)
    close(ours(f"open_clip:{clip}", labels=prompts), expected)


@pytest.mark.parametrize("kind", ["zero-shot", "classifier"])
def test_a_run_keeps_its_head_and_labels_and_opens_without_the_text_tower(clip, tmp_path, kind, capsys):
    (labels := tmp_path / "labels.txt").write_text("oak\nelm\nash\nfir")
    model = f"open_clip:{clip}" if kind == "zero-shot" else tiny_model(tmp_path / "model")
    photos = tiny_images(tmp_path / "photos", 2, ["oak", "elm"])
    run = train(model=f"{model},labels={labels}", images=photos, out=tmp_path / "run", features=16, l0=2, tokens=500)
    assert ("'a photo of a oak.'" in capsys.readouterr().err) == (kind == "zero-shot")
    labels.write_text("other\nnames")
    pixels = run.backbone.preprocess(PHOTO)[None]
    with patch("visionclt.backbones.spec.TextTower.encode", side_effect=AssertionError):
        again = load_run(run.path)
        assert again.labels == ["oak", "elm", "ash", "fir"] and again.backbone(pixels).equal(run.backbone(pixels))


def test_an_older_run_keeps_the_prompts_that_it_had(clip):
    name = upgrade_name(f'open_clip:{clip},labels=["cat, asleep","a dog"]')
    assert load(name).origin.prompts == ("a photo of a cat.", "a photo of a a dog.")


def test_siglip_gives_each_label_its_own_sigmoid(clip):
    shape = CLIP | {"init_logit_bias": -10}
    (clip / "open_clip_config.json").write_text(json.dumps({"model_cfg": shape}))
    save_file(open_clip.CLIP(**shape).state_dict(), clip / "open_clip_model.safetensors")
    load(f"open_clip:{clip}", labels=["cat", "dog"]).head.save(clip / "head")
    head = Head.load(clip / "head")
    assert head.chances(torch.zeros(2) - 9).sum() < 0.001 and not head.multi_label


def renamed(weights, rules):
    "transformers' weights under other names, with queries, keys and values joined."
    found = {}
    for name, tensor in weights.items():
        if ".q_proj." in name:
            tensor = torch.cat([weights[name.replace(".q_", f".{part}_")] for part in "qkv"])
        if not re.search(r"\.[kv]_proj\.", name):
            for old, new in rules.items():
                name = re.sub(old, new, name)
            found[name] = tensor
    return found


def assert_same(first, second, pixels):
    for one, other in zip(first.taps(pixels), second.taps(pixels), strict=True):
        assert ((one - other).norm(dim=-1) <= 1e-3 * other.norm(dim=-1)).all()
    close(*(each.pool(each.run(each.embed(pixels))) for each in (first, second)))


def test_open_clip_and_transformers_agree_on_shared_weights():
    theirs = randomise(from_hf("CLIPVisionModelWithProjection", projection_dim=16)())
    rules = {r"vision_model\.": "", "encoder.layers": "transformer.resblocks", r"self_attn.q_proj\.": "attn.in_proj_"}
    rules |= {"self_attn": "attn", "layer_norm": "ln_", "fc1": "c_fc", "fc2": "c_proj", "pre_layrnorm": "ln_pre"}
    rules |= {"post_layernorm": "ln_post", r"embeddings\.": "", "patch_embedding": "conv1"}
    weights = renamed(theirs.state_dict(), rules | {"position_embedding.weight": "positional_embedding"})
    weights["proj"] = weights.pop("visual_projection.weight").T
    visual = open_clip.CLIP(**CLIP, quick_gelu=True).visual
    visual.load_state_dict(weights)
    assert_same(load(visual), load(theirs, mean=0.5, std=0.5), torch.randn(2, 3, 32, 32))


@torch.no_grad()
def test_the_real_vit_through_transformers_and_converted_to_timm():
    name = "google/vit-base-patch16-224"
    theirs, backbone = hf.AutoModelForImageClassification.from_pretrained(name), load(name)
    pixels = backbone.preprocess(PHOTO)[None]
    close(backbone(pixels), theirs(**hf.AutoImageProcessor.from_pretrained(name)(PHOTO, return_tensors="pt")).logits)
    assert "cat" in backbone.head.labels[backbone(pixels).argmax()]

    rules = {r"^vit\.(embeddings\.)?": "", "^layers": "blocks", "attention.q_proj": "attn.qkv", "classifier": "head"}
    rules |= {"attention.o_proj": "attn.proj", "layernorm_before": "norm1", "layernorm_after": "norm2"}
    rules |= {
        "layernorm": "norm",
        "position_embeddings": "pos_embed",
        "patch_embeddings.projection": "patch_embed.proj",
    }
    model = timm.create_model("vit_base_patch16_224", norm_layer=partial(nn.LayerNorm, eps=1e-12))
    model.load_state_dict(renamed(theirs.state_dict(), rules))
    converted = load(model)
    assert_same(converted, backbone, pixels)
    assert converted.head.labels[281].startswith("tabby")


@torch.no_grad()
def test_an_adapter_takes_torchvisions_vit():
    from torchvision.models import VisionTransformer

    model = randomise(VisionTransformer(32, 8, num_layers=2, num_heads=4, hidden_dim=32, mlp_dim=64, num_classes=3))
    adapter = Adapter(
        model=model,
        preprocess=Preprocess(size=(32, 32)),
        patches=model.conv_proj,
        blocks=model.encoder.layers,
        names={"up": "mlp.0", "activation": "mlp.1", "down": "mlp.3"},
        final_norm=model.encoder.ln,
        classifier=model.heads.head,
    )
    close(ours(adapter), model(adapter.preprocess(PHOTO)[None]))


@pytest.mark.parametrize("name", ["timm:resnet18", "timm:swin_tiny_patch4_window7_224", "open_clip:RN50/openai"])
def test_cnns_and_swin_are_refused_before_any_download(name):
    with pytest.raises(InputError, match="not CNNs or Swin"):
        load(name)
