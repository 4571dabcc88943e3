"""Every command on a GPU: a real one if there is one, and otherwise the pretence of `pretend_gpu`."""

from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from pretend_gpu import pretend_gpus

from visionclt import evaluate, load_backbone, load_repaired, load_run, train
from visionclt.clt import ranks
from visionclt.clt.recipe import TokenBatch
from visionclt.clt.settings import Settings
from visionclt.clt.sparse import DensePath, SparsePath
from visionclt.clt.trainer import new_recipe
from visionclt.testing.models import tiny_model
from visionclt.testing.shortcuts import tagged_model

SMALL = {"features": 64, "l0": 6, "tokens": 2000, "batch": 256}


@pytest.fixture
def gpu():
    with nullcontext() if torch.cuda.is_available() else pretend_gpus():
        yield


@pytest.fixture
def pretence():
    if torch.cuda.is_available():
        pytest.skip("needs a machine without a GPU")
    with pretend_gpus() as mode:
        yield mode


def test_the_pretence_keeps_cudas_rules(pretence):
    here, there = torch.ones(3), torch.ones(3, device="cuda")
    assert (there[1:] * here[0]).device == there[here > 0].device == torch.device("cuda:0") != there.cpu().device
    assert torch.nn.Linear(3, 2).to("cuda:1")(here.to("cuda:1")).device.index == 1
    for fault in (lambda: here / there, lambda: here[there > 0], lambda: there + there.to("cuda:1"), there.numpy):
        with pytest.raises((RuntimeError, TypeError), match="mixes|numpy"):
            fault()


def lines(tiny, out):
    run, images, photo = tiny / "clt", ["--images", tiny / "images"], tiny / "images" / "red" / "000.png"
    training = ["train", "--model", tiny / "model", *images, "--tokens", 2000, "--batch", 256, "--out", out]
    search = ["smartcirc", "--task", tiny / "images", "--class", "red", "--size", 4, "--steps", 3, "--out", out]
    removal = ["repair", run, *images, "--remove", "L1/2", "--out", out]
    return {
        "train --from": [*training, "--from", run],
        "train --recipe paper": [*training, "--features", 32, "--recipe", "paper"],
        "train --kind sae": [*training, "--features", 64, "--l0", 6, "--kind", "sae"],
        "evaluate": ["evaluate", run, *images],
        "circuit": ["circuit", run, *images, "--class", "red", "--seeds", 1, "--out", out],
        "explain": ["explain", run, photo, "--nodes", 4, "--out", out],
        "audit --class": ["audit", run, *images, "--class", "red", "--out", out],
        "repair --remove": removal,
        "repair --refit": [*removal, "--refit", "--extend", 3],
        "explore": ["explore", run, "--out", out],
        "find --image": ["find", run, "--image", photo],
        "find --class": ["find", run, "--class", "red"],
        "smartcirc on a model": [*search, "--model", tiny / "model"],
        "smartcirc on a run": [*search, "--model", run],
    }


@pytest.mark.parametrize("name", lines(Path(), Path()))
def test_a_command_runs(cli, tiny, tmp_path, gpu, name):
    status, _, stderr = cli(*lines(tiny, tmp_path / "out")[name], "--device", "cuda")
    assert status == 0, stderr


@pytest.mark.parametrize("path", [DensePath, SparsePath])
def test_training_is_as_good_as_on_the_cpu(tiny, tmp_path, gpu, path):
    def quality(device):
        run = train(model=tiny / "model", images=tiny / "images", out=tmp_path / device, device=device, **SMALL)
        return evaluate(run, images=tiny / "images")

    with patch("visionclt.clt.fast_recipe.FastRecipe._quicker_path", return_value=path):
        there, here = quality("cuda"), quality("cpu")
    assert there["explained_variance"] == pytest.approx(here["explained_variance"], abs=0.03)
    assert there["l0"] == pytest.approx(here["l0"], abs=0.3)


def test_a_probe_an_export_and_an_import(cli, tiny, tmp_path, gpu):
    given = {"model": tiny_model(tmp_path / "model", labels=None), "images": tiny / "images"}
    run = train(**given, out=tmp_path / "run", **SMALL)
    assert run.head.weight.is_cuda and evaluate(run, images=tiny / "images")["accuracy"] > 0.9
    assert cli("export", run.path, "--out", tmp_path / "weights").status == 0
    flags = [word for name, value in given.items() for word in (f"--{name}", value)]
    assert cli("import", tmp_path / "weights", *flags, "--out", tmp_path / "again").status == 0


def test_an_audit_and_its_repair(cli, tmp_path, gpu):
    model, photos = tagged_model(tmp_path)
    audit, out = tmp_path / "audit", tmp_path / "repaired"
    assert cli("audit", "--model", model, "--images", photos, "--out", audit).status == 0
    line = ["repair", audit / "run", "--audit", audit, "--cue", "C1", "--images", photos, "--steps", 10, "--out", out]
    assert cli(*line, "--force").status == 0
    assert load_repaired(out)(torch.zeros(1, 3, 48, 48)).is_cuda


def test_a_run_keeps_its_live_model_when_its_device_is_named_again(tiny, gpu):
    run = load_run(tiny / "clt", model=load_backbone(tiny / "model", "cuda"))
    assert load_run(run, "cuda") is run and load_run(run, "cuda:0") is run


def test_a_loaded_backbone_goes_to_its_ranks_device(tiny, tmp_path, pretence):
    backbone = load_backbone(tiny / "model", "cuda:0")
    with patch.object(ranks, "joined", lambda _: nullcontext(torch.device("cuda:1"))):
        run = train(model=backbone, images=tiny / "images", out=tmp_path, **SMALL)
    assert (run.backbone.device.index, backbone.device.index) == (1, 0)


def test_a_dense_step_never_waits_for_the_host(tiny, pretence):
    recipe = new_recipe(load_backbone(tiny / "model", "cuda"), Settings(**SMALL))
    batch = TokenBatch(*torch.randn(2, 3, 256, 32).cuda(), torch.arange(256).cuda() < 50)
    with torch.no_grad():
        recipe.initialise(batch)
    recipe.path = DensePath
    pretence.waits = 0
    firing = recipe.step(batch, 0).firing
    assert pretence.waits == 0 and firing.sum() > 0 and pretence.waits == 1
