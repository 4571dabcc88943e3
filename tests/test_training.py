"""Training through faults: kills, full disks, bad numbers, and folders that hold something else."""

import json
import random
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from unittest.mock import patch

import pytest
import torch
from filelock import FileLock
from safetensors.torch import load_file

from visionclt import InputError, evaluate, load_run, train
from visionclt.clt import buffer, fast_recipe, source, storage, trainer
from visionclt.clt.pace import Pace
from visionclt.clt.settings import Settings
from visionclt.features import config, new_run
from visionclt.features.new_run import fit
from visionclt.testing.models import tiny_images, tiny_model
from visionclt.testing.runs import TINY


def small(tiny, out, **changes):
    return fit(tiny / "model", tiny / "images", out, Settings(**TINY | {"tokens": 256 * 8} | changes), "cpu")


def fail_at(patch, owner, name, call, error):
    "Make the `call`th call of a function raise, after its work."
    function, calls = getattr(owner, name), count(1)

    def failing(*args, **kwargs):
        result = function(*args, **kwargs)
        if next(calls) == call:
            raise error
        return result

    patch.setattr(owner, name, failing)


@pytest.fixture(scope="module")
def whole(tiny, tmp_path_factory):
    return small(tiny, tmp_path_factory.mktemp("whole"))


# Four steps measure the pace. Then come eight in two rounds, with a checkpoint after each but the last.
# `save_file` is also called for the round and the weights.
POINTS = [(fast_recipe.FastRecipe, "step", call) for call in (1, 5, 7, 9, 11)] + [(buffer.Buffer, "fill", 2)]
POINTS += [(storage, "save_file", call) for call in (1, 4, 5, 7, 9)] + [(trainer, "write_table", 6)]


@pytest.mark.parametrize("point", POINTS, ids=lambda point: f"{point[1]}{point[2]}")
def test_a_run_stopped_anywhere_resumes_to_the_same_weights(tiny, whole, tmp_path, point):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
        fail_at(patch, *point, KeyboardInterrupt)
        small(tiny, tmp_path)
    with pytest.raises(InputError, match="has not finished"):
        load_run(tmp_path)
    resumed = small(tiny, tmp_path)
    assert resumed.id == whole.id and resumed.metrics.step.is_unique


def test_checkpoints_go_by_time_and_leave_when_the_run_is_done(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", float("inf"))
    with patch.object(trainer, "save_checked", wraps=trainer.save_checked) as save:
        run = small(tiny, tmp_path, tokens=256 * 30, buffer=256, reuse=2)
    assert [call.args[1].name for call in save.call_args_list] == [trainer.CHECKPOINT]  # in 15 rounds
    assert run.metrics.step.max() == 30 and [path.name for path in tmp_path.glob("*.safetensors")] == [config.WEIGHTS]


@pytest.mark.parametrize("seed", range(4))
def test_a_run_resumes_exactly_whenever_its_checkpoints_fall_due(tiny, tmp_path, seed):
    sizes = {"tokens": 256 * 18, "buffer": 256, "reuse": 3}
    chance = random.Random(seed)
    for _ in range(3):
        with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(trainer.Trainer, "_is_overdue", lambda *_: chance.random() < 0.4)
            fail_at(patch, fast_recipe.FastRecipe, "step", chance.randrange(8, 14), KeyboardInterrupt)
            small(tiny, tmp_path / "cut", **sizes)
    assert small(tiny, tmp_path / "cut", **sizes).id == small(tiny, tmp_path / "whole", **sizes).id


def test_a_wide_model_trains_in_bytes_as_well_and_resumes_exactly(tiny, tmp_path, monkeypatch):
    model = tiny_model(tmp_path / "model", width=256)
    settings = Settings(features=600, l0=20, tokens=256 * 30, cls_views=2)

    def trained(name, quicker):
        for module in (fast_recipe, source):
            monkeypatch.setattr(module, "bytes_are_quicker", lambda _: quicker)
        return fit(model, tiny / "images", tmp_path / name, settings, "cpu")

    rounded, exact = trained("rounded", True), trained("exact", False)
    scores = [evaluate(run, images=tiny / "images")["explained_variance"] for run in (rounded, exact)]
    assert rounded.id != exact.id and scores[0] == pytest.approx(scores[1], abs=0.01) and scores[0] > 0.5
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
        fail_at(patch, fast_recipe.FastRecipe, "step", 8 + 21, KeyboardInterrupt)
        trained("cut", True)
    assert trained("cut", True).id == rounded.id


def test_a_run_begun_under_earlier_defaults_keeps_them(tiny, tmp_path):
    given = dict(model=tiny / "model", images=tiny / "images", tokens=2000, device="cpu")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        fail_at(patch, trainer, "save_checked", 1, KeyboardInterrupt)
        train(**given, out=tmp_path / "cut", init="tokens")
    record = json.loads((tmp_path / "cut" / config.CONFIG).read_text())
    del record["settings"]["init"], record["settings"]["near_share"]
    (tmp_path / "cut" / config.CONFIG).write_text(json.dumps(record))
    resumed = train(**given, out=tmp_path / "cut")
    assert resumed.config.settings.features == 1536
    assert resumed.id == train(**given, out=tmp_path / "whole", init="tokens").id


def test_minutes_size_a_run_once(tiny, tmp_path, monkeypatch):
    given = dict(model=tiny / "model", images=tiny / "images", features=64, l0=6, device="cpu")
    paces = iter([Pace(100, 100, 32, 100, 1), Pace(0.1, 0.1, 32, 0.1, 0.001), Pace(0.1, 0.1, 32, 0.1, 0.001)])
    monkeypatch.setattr(new_run, "measure_pace", lambda *_: next(paces))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        fail_at(patch, fast_recipe.FastRecipe, "step", 40, KeyboardInterrupt)
        train(**given, out=tmp_path / "timed", minutes=700)
    timed = train(**given, out=tmp_path / "timed", minutes=700)  # on a far quicker machine
    tokens = timed.config.settings.tokens
    assert 10_000 < tokens < 16_000 and timed.config.minutes == 700
    assert train(**given, out=tmp_path / "counted", tokens=tokens).id == timed.id
    with pytest.raises(InputError, match="a different run, with minutes = 700"):
        train(**given, out=tmp_path / "timed", minutes=9)


def test_the_one_bar_ends_where_the_work_does(tiny, tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(new_run, "measure_pace", lambda *_: Pace(1, 1, 17, 1, 0.01))
    monkeypatch.setattr(
        "visionclt.progress._Part.update", lambda part, count=1: seen.append((part.bar, count * part.cost))
    )
    settings = Settings(features=64, l0=6, tokens=20_000, cls_views=0)
    fit(tiny / "model", tiny / "images", tmp_path, settings, "cpu", complete=True)
    assert len({id(bar) for bar, _ in seen}) == 1
    assert sum(seconds for _, seconds in seen) == pytest.approx(seen[0][0].total, rel=0.01)


def test_the_paper_recipe_resumes_too(tiny, tmp_path, monkeypatch):
    expected = small(tiny, tmp_path / "whole", recipe="paper")
    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
    fail_at(monkeypatch, storage, "save_file", 6, OSError(28, "No space left on device"))
    with pytest.raises(OSError):
        small(tiny, tmp_path / "cut", recipe="paper")
    assert small(tiny, tmp_path / "cut", recipe="paper").id == expected.id


def command(tiny, out, *more):
    sizes = ["--features", 64, "--l0", 6, "--batch", 256, "--tokens", 2000, *more]
    options = dict(zip(sizes[::2], sizes[1::2], strict=True))
    given = {"--model": tiny / "model", "--images": tiny / "images", "--out": out} | options
    return ["train", *(str(part) for pair in given.items() for part in pair)]


def test_a_killed_process_resumes(cli, tiny, tmp_path):
    longer = ("--tokens", 40_000, "--buffer", 500)
    process = subprocess.Popen([sys.executable, "-m", "visionclt", *command(tiny, tmp_path / "cut", *longer)])
    while process.poll() is None and not (tmp_path / "cut" / trainer.CHECKPOINT).exists():
        time.sleep(0.01)
    process.kill()
    assert process.wait() != 0 and config.RunConfig.load(tmp_path / "cut").id is None
    assert [cli(*command(tiny, tmp_path / name, *longer)).status for name in ("cut", "whole")] == [0, 0]
    assert load_run(tmp_path / "cut").id == load_run(tmp_path / "whole").id


def test_a_loss_that_is_not_finite_keeps_the_last_good_checkpoint(tiny, whole, tmp_path):
    step = fast_recipe.FastRecipe.step

    def poisoned(self, batch, number):
        batch.targets[0, 0] *= torch.nan if number == 5 else 1
        return step(self, batch, number)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(InputError, match="not finite at step 5"):
        patch.setattr(fast_recipe.FastRecipe, "step", poisoned)
        small(tiny, tmp_path)
    assert load_file(tmp_path / trainer.CHECKPOINT)["step"] == 4 and small(tiny, tmp_path).id == whole.id


@pytest.mark.parametrize(
    "options, message",
    [
        (("--features", 10**9), "GiB of memory"),
        (("--l0", 64), "must be less than features"),
        (("--tokens", 0), "tokens"),
        (("--tokens", "many"), "many"),
        (("--minutes", 5), "either --tokens"),
        (("--images", "absent"), "no folder"),
        (("--model", "timm:resnet18"), "not CNNs"),
        (("--model", "timm:vit_tinny"), "Unknown timm model"),
        (("--device", "cuda:7"), "absent device"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(refused, tiny, tmp_path, options, message):
    assert message in refused(*command(tiny, tmp_path / "out", *options))
    assert not (tmp_path / "out").exists()


def test_other_peoples_folders_are_left_alone(refused, tiny, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").write_text("mine")
    assert "notes.txt" in refused(*command(tiny, tmp_path / "mine"))
    assert [path.name for path in (tmp_path / "mine").iterdir()] == ["notes.txt"]

    other = shutil.copytree(tiny / "clt", tmp_path / "other")
    assert "a different run, with tokens = 15000" in refused(*command(tiny, other))
    assert load_run(other).transcoder.encoder.equal(load_run(tiny / "clt").transcoder.encoder)
    with FileLock(other / ".visionclt.lock"):
        assert "Another process" in refused(*command(tiny, other))


@pytest.mark.parametrize(
    "name, change, message",
    [
        (config.WEIGHTS, lambda content: content[:-9], "damaged"),
        (config.WEIGHTS, lambda content: content[:-4] + b"1234", "not the weights that were trained"),
        (config.CONFIG, lambda content: content[:40], "damaged"),
        (config.CONFIG, lambda content: content.replace(b'_version": 2', b'_version": 3'), "newer format"),
    ],
)
def test_a_damaged_or_newer_run_says_which(refused, tiny, tmp_path, name, change, message):
    path = shutil.copytree(tiny / "clt", tmp_path / "run") / name
    path.write_bytes(change(path.read_bytes()))
    assert message in refused("evaluate", tmp_path / "run", "--images", tiny / "images")


def test_changed_weights_and_photos_are_noticed(cli, refused, tmp_path):
    tiny_model(tmp_path / "model"), tiny_images(tmp_path / "images")
    assert cli(*command(tmp_path, tmp_path / "run")).status == 0
    tiny_images(tmp_path / "images", seed=1)
    assert "changed or are missing" in refused("explore", tmp_path / "run", "--out", tmp_path / "site")
    shutil.rmtree(tmp_path / "model")
    assert "If it has moved" in refused("evaluate", tmp_path / "run", "--images", tmp_path / "images")
    tiny_model(tmp_path / "model", seed=1)
    assert "other weights" in refused("evaluate", tmp_path / "run", "--images", tmp_path / "images")


def test_unreadable_photos_change_nothing(cli, tiny, tmp_path):
    messy = shutil.copytree(tiny / "images", tmp_path / "photos für uns")
    (messy / "red" / "cut.PNG").write_bytes((messy / "red" / "000.png").read_bytes()[:200])
    (messy / "red" / "._000.png").write_bytes(b"\0")
    status, _, stderr = cli(*command(tiny, tmp_path / "messy", "--images", messy))
    assert status == 0 and "1 unreadable image" in stderr and "cut.PNG" in stderr
    cli(*command(tiny, tmp_path / "clean"))
    assert load_run(tmp_path / "messy").id == load_run(tmp_path / "clean").id


def test_adapting_beats_starting_afresh(tiny, tmp_path):
    given = dict(model=tiny / "model", images=tiny_images(tmp_path / "new", seed=5), tokens=2000, batch=256)
    adapted = train(**given, out=tmp_path / "adapted", start=tiny / "clt")
    fresh = train(**given, out=tmp_path / "fresh", features=64, l0=6)
    better, worse = (evaluate(each, images=tiny / "images")["explained_variance"] for each in (adapted, fresh))
    assert better > worse + 0.05 and adapted.config.start == load_run(tiny / "clt").id


def test_evaluate_prints_one_object(cli, tiny):
    result = json.loads(cli("evaluate", tiny / "clt", "--images", tiny / "images", "--json").stdout)
    assert result["images"] == 32 and 5 < result["l0"] < 6.2 and result["dead_fraction"] < 0.1
    assert min(result[f"explained_variance{kind}"] for kind in ("", "_cls", "_robust")) > 0.5
    assert result["accuracy"] > 0.8 and result["accuracy_replaced"] > 0.6


def test_weights_are_as_readable_as_the_other_files(tiny):
    modes = {path.stat().st_mode for path in (tiny / "clt").iterdir() if not path.name.startswith(".")}
    assert modes == {(tiny / "images" / "red" / "000.png").stat().st_mode}


def test_a_models_path_may_hold_a_comma(tiny, tmp_path):
    model = shutil.copytree(tiny / "model", tmp_path / "cats, dogs")
    fit(model, tiny / "images", tmp_path / "run", Settings(**TINY | {"tokens": 512}), "cpu")
    assert load_run(tmp_path / "run").backbone.name == str(model)
