"""A run owns its head and index, shares nothing that can be written to, and notices what has changed on disk."""

import json
import shutil
from pathlib import Path
from unittest.mock import patch

import pytest
import torch

from visionclt import Edit, InputError, explain, intervene, intervention, load_backbone, load_run, train
from visionclt.backbones.heads import Head
from visionclt.clt.model import load_checked
from visionclt.testing.models import tiny_images, tiny_model

SMALL = {"features": 32, "l0": 4, "tokens": 1024, "batch": 256, "device": "cpu"}


@pytest.fixture(scope="module")
def headless(tmp_path_factory):
    "A folder with a headless `model`, and the runs `pets-run` and `trees-run`, which one loaded backbone trained."
    folder = tmp_path_factory.mktemp("headless")
    backbone = load_backbone(tiny_model(folder / "model", labels=None), "cpu")
    runs = {}
    for name, labels in {"pets": ["cat", "dog", "fox"], "trees": ["elm", "oak"]}.items():
        photos = tiny_images(folder / name, 4, labels)
        runs[name] = train(model=backbone, images=photos, out=folder / f"{name}-run", **SMALL)
    return folder, backbone, runs


@pytest.fixture
def pets(headless, tmp_path):
    "A copy of the pets' run, and a function that repeats the call that trained it."
    folder, backbone, _ = headless
    out = shutil.copytree(folder / "pets-run", tmp_path / "run")
    return out, lambda: train(model=backbone, images=folder / "pets", out=out, **SMALL)


def zero_4_kb(path):
    content = path.read_bytes()
    middle = len(content) // 2
    path.write_bytes(content[:middle] + bytes(4096) + content[middle + 4096 :])


def test_two_runs_on_one_headless_backbone_get_a_probe_each(headless):
    folder, backbone, runs = headless
    assert backbone.head is None and runs["pets"].labels == ["cat", "dog", "fox"]
    for run in (runs["trees"], load_run(folder / "trees-run", model=runs["pets"].backbone.with_head(None))):
        oak = run.backbone.preprocess(folder / "trees" / "oak" / "000.png")[None]
        assert run.labels == ["elm", "oak"] and run.backbone(oak).argmax() == 1


def test_a_probe_does_not_pass_to_the_next_run_with_its_backbone(headless, tmp_path):
    folder, _, runs = headless
    borrowed = runs["pets"].backbone
    assert load_run(folder / "trees-run", model=borrowed).labels == ["elm", "oak"]
    assert train(model=borrowed, images=folder / "trees", out=tmp_path, **SMALL).labels == ["elm", "oak"]


def test_a_head_or_a_dtype_given_to_one_run_reaches_no_other(tiny):
    backbone = load_backbone(tiny / "model", "cpu", torch.float32)
    first = load_run(tiny / "clt", model=backbone)
    second = load_run(tiny / "clt", model=backbone)
    first.backbone.head = Head(torch.ones(2, 32), None, "ab")
    third = first.with_head(Head(torch.ones(3, 32), None, "xyz"))
    first.backbone.double()
    assert (first.labels, third.labels) == (["a", "b"], ["x", "y", "z"])
    assert second.labels == backbone.head.labels == ["red", "green", "blue", "yellow"]
    assert backbone.dtype == second.backbone.dtype == third.backbone.dtype == torch.float32


@pytest.mark.parametrize("name", ["head", "index"])
def test_train_restores_a_deleted_file(pets, name):
    out, repeat = pets
    path = out / f"{name}.safetensors"
    before = load_checked(path)[0]
    before = {key: tensor.clone() for key, tensor in before.items()}
    path.unlink()
    repeat()
    torch.testing.assert_close(load_checked(path)[0], before, rtol=0, atol=0)


def test_lost_weights_get_a_message(pets):
    out, repeat = pets
    (out / "weights.safetensors").unlink()
    with pytest.raises(InputError, match="weights.safetensors is missing"):
        repeat()


def test_a_checkpoint_that_is_still_there_restores_the_weights_unless_it_is_damaged(tiny, tmp_path):
    def repeat(name):
        return train(model=tiny / "model", images=tiny / "images", out=tmp_path / name, **two_rounds)

    two_rounds = SMALL | {"tokens": 2048, "batch": 256, "buffer": 400}  # with a checkpoint between them
    unlink = Path.unlink
    with patch.object(Path, "unlink", lambda path, **how: path.name == "checkpoint.safetensors" or unlink(path, **how)):
        weights = repeat("run").transcoder.encoder.clone()
    (tmp_path / "run" / "weights.safetensors").unlink()
    zero_4_kb(shutil.copytree(tmp_path / "run", tmp_path / "damaged") / "checkpoint.safetensors")
    assert repeat("run").transcoder.encoder.equal(weights)
    with pytest.raises(InputError, match="checkpoint.safetensors .*checksum"):
        repeat("damaged")


def test_a_damaged_head_and_another_runs_head_are_refused(pets, headless):
    out, repeat = pets
    path = out / "head.safetensors"
    own = path.read_bytes()
    Head(torch.ones(3, 32), None, ["cat", "dog", "fox"]).save(path)
    foreign = [path.read_bytes(), (headless[0] / "trees-run" / path.name).read_bytes()]
    for content in [own[:-64] + bytes(64), own[:-64], *foreign]:
        path.write_bytes(content)
        for use in (repeat, lambda: load_run(out, model=headless[1]).head):
            with pytest.raises(InputError, match="not this run's probe"):
                use()
        assert path.read_bytes() == content


@pytest.mark.parametrize(
    "change", [{"hidden_act": "relu"}, {"hidden_act": "gelu_new"}, {"num_attention_heads": 2}, {"layer_norm_eps": 0.1}]
)
def test_a_model_that_computes_something_else_with_the_same_weights_is_refused(headless, pets, tmp_path, change):
    model = shutil.copytree(headless[0] / "model", tmp_path / "model")
    config = json.loads((model / "config.json").read_bytes())
    (model / "config.json").write_text(json.dumps(config | change), encoding="utf-8")
    backbone = load_backbone(model, "cpu")
    with pytest.raises(InputError, match="computes something else"):
        assert load_run(pets[0], model=backbone).backbone
    with pytest.raises(InputError, match="another configuration of the model"):
        train(model=backbone, images=headless[0] / "pets", out=pets[0], **SMALL)


def test_the_advised_train_command_finds_moved_photos_beside_a_new_one(headless, tmp_path):
    backbone = headless[1]
    photos = tiny_images(tmp_path / "old", 3, ["elm", "oak"])
    run = train(model=backbone, images=photos, out=tmp_path / "run", **SMALL)
    shutil.copy(headless[0] / "pets" / "fox" / "000.png", photos / "oak" / "added.png")
    with pytest.raises(InputError, match=r"other images \(new: oak/added.png\)"):
        train(model=backbone, images=photos, out=run.path, **SMALL)
    moved = photos.rename(tmp_path / "new")
    with pytest.raises(InputError, match="repeat the train command"):
        assert load_run(run.path).images
    for _ in range(2):
        with pytest.warns(UserWarning, match="keeps the 6 photos"):
            assert train(model=backbone, images=moved, out=run.path, **SMALL).id == run.id
    assert load_run(run.path).index.images.fingerprint == run.images.fingerprint


@pytest.fixture(scope="module")
def edited(tiny):
    "A run in fp32, the backbone that it was given, five images and an edit that matters."
    backbone = load_backbone(tiny / "model", "cpu", torch.float32)
    run = load_run(tiny / "clt", model=backbone)
    pixels = torch.stack([backbone.preprocess(run.images.image(number)) for number in range(5)])
    return run, backbone, pixels, Edit.scale(run, [(0, index) for index in range(32)], 2) | Edit.set(run, "L1/2", 1)


def test_an_intervention_edits_its_own_run_alone(tiny, edited):
    run, backbone, pixels, edit = edited
    clean = backbone(pixels)
    with intervention(run, edit) as model:
        assert (model(pixels) - clean).abs().max() > 0.1
        assert run.backbone(pixels).equal(intervene(run, pixels, edit))
        assert backbone(pixels).equal(clean) and load_run(tiny / "clt", model=model).backbone(pixels).equal(clean)
    assert model(pixels).equal(clean)


@pytest.mark.parametrize("mode", ["spliced", "replaced", "steered", "frozen"])
def test_backward_inside_an_intervention_gives_the_edited_models_gradient(edited, mode):
    run, backbone, pixels, edit = edited
    leaf = pixels.clone().requires_grad_()
    with intervention(run, edit, mode) as model:
        logits = model(leaf)
    logits[:, 0].sum().backward()
    torch.testing.assert_close(logits, intervene(run, pixels, edit, mode), atol=1e-4, rtol=1e-4)
    assert not torch.allclose(leaf.grad, torch.autograd.grad(backbone(leaf)[:, 0].sum(), leaf)[0], atol=1e-4)
    if mode != "frozen":  # whose gradient leaves out the attention patterns
        sizes = leaf.grad.flatten(1).norm(dim=1)
        step = 1e-3 * leaf.grad / sizes[:, None, None, None]
        rise = (intervene(run, pixels + step, edit, mode) - intervene(run, pixels - step, edit, mode))[:, 0]
        assert (rise / 2e-3 / sizes).median() == pytest.approx(1, abs=0.03)  # a step may cross a threshold


def test_explain_inside_an_intervention_describes_the_unedited_model(edited, tmp_path):
    run = edited[0]
    options = {"image": run.images.image(0), "nodes": 3, "photos": False}
    outside = explain(run, out=tmp_path / "outside", **options)
    with intervention(run, Edit.keep_only(run, [])):
        inside = explain(run, out=tmp_path / "inside", **options)
    assert (inside.caption, inside.details) == (outside.caption, outside.details)


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="reads Linux's list of mapped files")
def test_an_open_index_leaves_its_file_free_to_be_replaced(tiny, tmp_path):
    run = load_run(shutil.copytree(tiny / "clt", tmp_path / "run"))
    assert len(run.index.codes) == 32 and str(run.path / "index") not in Path("/proc/self/maps").read_text()
    assert len(run.build_index(8).codes) == len(load_run(run.path).index.codes) == 8
