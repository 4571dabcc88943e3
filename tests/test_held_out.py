"""A run keeps photos out of its training, and keeps the decoding that it was made with."""

import json

import numpy as np
import pytest
from PIL import Image

from visionclt import evaluate, load_run, train
from visionclt.runs import new_run, probe
from visionclt.testing.models import tiny_images, tiny_model

SMALL = {"features": 16, "l0": 3, "tokens": 1024, "batch": 256}


def test_evaluate_scores_photos_that_neither_the_transcoder_nor_the_probe_saw(tmp_path, tiny, monkeypatch):
    monkeypatch.setenv("VISIONCLT_CACHE", str(tmp_path / "cache"))  # where no other test has left this probe
    trained = []

    def spy(real):
        return lambda backbone, images, *rest: trained.append(set(images.names)) or real(backbone, images, *rest)

    monkeypatch.setattr(new_run, "Trainer", spy(new_run.Trainer))
    monkeypatch.setattr(probe, "embed_images", spy(probe.embed_images))
    run = train(
        model=tiny_model(tmp_path / "model", labels=None), images=tiny / "images", out=tmp_path / "run", **SMALL
    )
    assert trained[0] == trained[1] and len(trained[0]) == 28 and len(run.index.images) == 32
    unseen = run.images.subset(at for at, name in enumerate(run.images.names) if name not in trained[0])
    assert sorted(unseen.labels) == [0, 1, 2, 3]
    assert evaluate(run, images=tiny / "images") == evaluate(run, images=unseen) | {"seen_images_left_out": 28}


def test_a_run_that_held_nothing_out_says_what_it_has_seen(tiny):
    with pytest.warns(UserWarning, match="trained on 32 of these 32"):
        assert evaluate(tiny / "clt", images=tiny / "images")["seen_images"] == 32


def test_an_older_run_keeps_its_merged_splits_and_its_decoding(tmp_path, tiny):
    for seed, split in enumerate(["train", "val"]):
        tiny_images(tmp_path / "photos" / split, per_class=1, seed=seed)
    Image.fromarray(np.full((8, 8), 4095, np.uint16)).save(scan := tmp_path / "photos/train/red/scan.png")
    given = dict(model=tiny / "model", out=tmp_path / "run", **SMALL)
    run = train(images=f"{tmp_path / 'photos'},split=all", **given)
    assert run.backbone.preprocess.bits == 12

    config, manifest = (json.loads((run.path / name).read_text()) for name in ("config.json", "images.json"))
    del manifest["held_out"], manifest["found_among"]
    older = {name: value for name, value in config["preprocess"].items() if name not in ("exif", "background", "bits")}
    (run.path / "config.json").write_text(json.dumps(config | {"format_version": 1, "preprocess": older}))
    (run.path / "images.json").write_text(json.dumps(manifest))
    with pytest.warns(UserWarning, match="keeps the 9 photos"):
        assert train(images=tmp_path / "photos", **given).id == run.id
    prepare = load_run(run.path).backbone.preprocess
    assert prepare.crop(Image.open(scan)).getpixel((0, 0)) == (16, 16, 16)
    assert prepare.crop(Image.new("RGBA", (8, 8))).getpixel((0, 0)) == (255, 255, 255)
