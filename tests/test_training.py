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
from visionclt.clt import activations, fast_recipe, trainer
from visionclt.clt import model as storage
from visionclt.clt.settings import Settings
from visionclt.clt.sparse import rounded_backbone
from visionclt.runs import config, new_run
from visionclt.runs.new_run import fit
from visionclt.runs.preflight import Pace
from visionclt.testing.models import TINY, tiny_images, tiny_model

SHORT = {"tokens": 256 * 8, "buffer": 256, "end_to_end": 0.25}


def small(tiny, out, **changes):
    return fit(tiny / "model", tiny / "images", out, Settings(**TINY | SHORT | changes), "cpu")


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


# Six steps in two rounds and two end to end, with a checkpoint after each but the last. Then the weights are saved.
POINTS = [(fast_recipe.FastRecipe, "step", call) for call in (1, 3, 4, 7, 8)] + [(activations.Buffer, "fill", 2)]
POINTS += [(storage, "save_file", call) for call in (1, 3, 5, 7, 8)] + [(trainer, "write_table", 6)]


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
    assert [call.args[1].name for call in save.call_args_list] == [trainer.CHECKPOINT]  # in 12 rounds
    assert run.metrics.step.max() == 30 and [path.name for path in tmp_path.glob("*.safetensors")] == [config.WEIGHTS]


@pytest.mark.parametrize("seed", range(4))
def test_a_run_resumes_exactly_whenever_its_checkpoints_fall_due(tiny, tmp_path, seed):
    sizes = {"tokens": 256 * 18, "buffer": 256, "reuse": 3}
    chance = random.Random(seed)
    for _ in range(3):
        with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(trainer.Trainer, "_is_overdue", lambda *_: chance.random() < 0.4)
            fail_at(patch, fast_recipe.FastRecipe, "step", chance.randrange(4, 10), KeyboardInterrupt)
            small(tiny, tmp_path / "cut", **sizes)
    assert small(tiny, tmp_path / "cut", **sizes).id == small(tiny, tmp_path / "whole", **sizes).id


def test_a_wide_model_trains_in_bytes_as_well_and_resumes_exactly(tiny, tmp_path, monkeypatch):
    model = tiny_model(tmp_path / "model", width=256)
    settings = Settings(features=600, l0=20, tokens=256 * 30, cls_views=2)

    def trained(name, quicker):
        for module in (fast_recipe, activations):
            monkeypatch.setattr(module, "bytes_are_quicker", lambda _: quicker)
        monkeypatch.setattr(activations, "rounded_if_bearable", rounded_backbone)
        return fit(model, tiny / "images", tmp_path / name, settings, "cpu")

    rounded, exact = trained("rounded", True), trained("exact", False)
    scores = [evaluate(run, images=tiny / "images")["explained_variance"] for run in (rounded, exact)]
    assert rounded.id != exact.id and scores[0] == pytest.approx(scores[1], abs=0.01) and scores[0] > 0.5
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
        fail_at(patch, fast_recipe.FastRecipe, "step", 21, KeyboardInterrupt)
        trained("cut", True)
    assert trained("cut", True).id == rounded.id


def test_a_run_that_an_earlier_release_began_goes_on_under_its_own_settings(tiny, tmp_path):
    def earlier(out):
        return small(tiny, out, near_share=0, end_to_end=0, nested_l0=0)

    cut = tmp_path / "cut"
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        fail_at(patch, trainer, "save_checked", 1, KeyboardInterrupt)
        earlier(cut)
    record = json.loads((cut / config.CONFIG).read_text()) | {"format_version": 1}
    for name in ("init", "near_share", "end_to_end", "nested_l0"):
        del record["settings"][name]
    record["settings"] |= {"own_stream": 0.2, "correction": 0.5}
    (cut / config.CONFIG).write_text(json.dumps(record))
    state = load_file(cut / trainer.CHECKPOINT)
    state = {name.replace("own_discount", "relief"): tensor.clone() for name, tensor in state.items()}
    storage.save_checked(state, cut / trainer.CHECKPOINT)
    resumed = train(model=tiny / "model", images=tiny / "images", out=cut, device="cpu")
    assert resumed.id == earlier(tmp_path / "whole").id


def test_the_end_to_end_steps_bring_the_replaced_model_nearer(tiny, tmp_path):
    def distance(added):
        steps = 32 + added
        run = small(tiny, tmp_path / str(added), tokens=256 * steps, buffer=4000, end_to_end=added / steps)
        pixels = torch.stack([run.backbone.preprocess(photo) for photo, _ in run.images])
        return (run.model.logits(pixels, mode="replaced") - run.model.logits(pixels)).square().mean()

    assert distance(96) < 0.9 * distance(0)


def test_minutes_size_a_run_once(tiny, tmp_path, monkeypatch):
    given = dict(model=tiny / "model", images=tiny / "images", features=64, l0=6, device="cpu")
    paces = iter([Pace(2, 100, (100, 0.5), (100, 1), 1, 0), Pace(0.01, 0.1, (0.1, 0.001), (0.1, 0.001), 0.01, 0)])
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


def test_a_short_run_has_fewer_features_unless_they_are_given(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(new_run, "measure_pace", lambda *_: Pace(0, 100, (0, 20), (0, 20), 0, 0))
    given = dict(model=tiny / "model", images=tiny / "images", minutes=700, device="cpu")
    assert train(**given, out=tmp_path / "chosen").transcoder.features == 768
    assert train(**given, out=tmp_path / "chosen").transcoder.features == 768
    assert train(**given, out=tmp_path / "given", features=1536).transcoder.features == 1536


def test_the_pace_is_measured_and_the_index_takes_the_time_that_is_left(tiny, tmp_path, monkeypatch):
    measure = new_run.measure_pace

    def slow_index(*arguments):
        pace = measure(*arguments)
        assert min(pace.read_token, pace.index_photo, pace.near_step[1], pace.far_step[1], pace.replaced_token) > 0
        return Pace(0, 1000, (0, 4), (0, 4), 0, 0)

    monkeypatch.setattr(new_run, "measure_pace", slow_index)
    photos = tiny_images(tmp_path / "photos", per_class=30)
    run = train(model=tiny / "model", images=photos, out=tmp_path / "run", features=64, l0=6, minutes=1675)
    assert (run.config.index_images, len(run.index.codes)) == (50, 100)


def test_the_paper_recipe_resumes_too(tiny, tmp_path, monkeypatch):
    expected = small(tiny, tmp_path / "whole", recipe="paper", end_to_end=0)
    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
    fail_at(monkeypatch, storage, "save_file", 6, OSError(28, "No space left on device"))
    with pytest.raises(OSError):
        small(tiny, tmp_path / "cut", recipe="paper", end_to_end=0)
    assert small(tiny, tmp_path / "cut", recipe="paper", end_to_end=0).id == expected.id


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
    assert load_file(tmp_path / trainer.CHECKPOINT)["step"] == 3 and small(tiny, tmp_path).id == whole.id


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
