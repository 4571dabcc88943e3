"""An audit of more photos and classes than it can search, of how the files were made, and of a user's own masks."""

import json
import shlex
import shutil
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModelForImageClassification

import visionclt
from visionclt.audit.counter_examples import counter_examples
from visionclt.audit.cue_repair import PairMaker
from visionclt.audit.cues import predicts
from visionclt.audit.detectors import crop_logits
from visionclt.audit.model_audit import read_cues, read_sample
from visionclt.commands.audit import _estimate, _Plan
from visionclt.data.images import open_images
from visionclt.files import read_table
from visionclt.testing.shortcuts import stamped_model, stamped_photos


def answers(model, files):
    "By the model's own library alone."
    pixels = AutoImageProcessor.from_pretrained(model)([*map(Image.open, files)], return_tensors="pt").pixel_values
    network = AutoModelForImageClassification.from_pretrained(model)
    return np.array([network.config.id2label[row] for row in network(pixels).logits.argmax(1).tolist()])


def save_noise(folder, count, quality, random):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        blotches = Image.fromarray(random.integers(100, 156, (6, 6), dtype=np.uint8)).resize((48, 48))
        pixels = np.asarray(blotches)[..., None] + random.integers(-60, 61, (48, 48, 3))
        Image.fromarray(pixels.astype(np.uint8)).save(
            folder / f"q{quality}-{number}.jpg", quality=quality, subsampling=0
        )


@pytest.fixture(scope="module")
def compressed(tmp_path_factory):
    "Cats and cups differ only in their JPEG quality. A few cups that the model never saw have the cats'."
    folder = tmp_path_factory.mktemp("compressed")
    random = np.random.default_rng(0)
    for split, counts in {"train": (40, 90), "test": (12, 12)}.items():
        save_noise(folder / "photos" / split / "cat", counts[0], 5, random)
        save_noise(folder / "photos" / split / "cup", counts[1], 98, random)
    train = folder / "photos" / "train"
    stamped_model(folder / "model", train)
    save_noise(train / "cup", 6, 5, random)
    shutil.copy(train / "cat" / "q5-0.jpg", folder / "photos" / "test" / "cat" / "copy.jpg")
    Image.open(train / "cup" / "q98-0.jpg").resize((64, 64)).save(folder / "photos" / "test" / "cup" / "near.png")
    with pytest.warns(UserWarning, match="only the split train"):
        audit = visionclt.audit_class(model=folder / "model", images=folder / "photos", out=folder / "audit", limit=70)
    return folder, audit


def test_compression_is_the_one_shortcut(compressed):
    folder, audit = compressed
    first = audit.cues.iloc[0]
    assert audit.shortcuts == ["C1"] and (first["class"], first["name"]) == ("cat", "JPEG compression")
    assert first.flips > 0.9 and first.sham < 0.1 and "compression alone" in first.reason
    files = read_table(folder / "audit" / "files.csv").set_index(["class", "property"])
    assert files.loc[("cat", "compression"), ["predicts", "share", "elsewhere", "cue"]].tolist() == [1, 1, 6 / 96, "C1"]
    assert not files.predicts["cat", "aspect"]


def test_every_photo_is_scored_though_a_sample_is_searched(compressed):
    folder, audit = compressed
    photos = read_table(folder / "audit" / "photos.csv")
    given = answers(folder / "model", [folder / "photos" / name for name in photos.file])
    assert len(photos) == 136 and photos.searched.sum() == 70 and photos.answer.tolist() == given.tolist()
    assert audit.survey.accuracy == (given == photos["class"]).mean() < 1
    assert ((photos.C1 > 0.5) == photos.file.str.contains("q5")).all()
    assert "a sample of 70 of the 136 photos" in audit.summary and "all 136 labelled photos" in audit.summary
    classes = read_table(folder / "audit" / "classes.csv").set_index("class")
    assert classes.photos.to_dict() == {"cat": 40, "cup": 96} and (classes.auc_hidden > 0.8).all()


def test_leaks_and_provenance_are_recorded(compressed):
    folder, audit = compressed
    assert read_table(folder / "audit" / "leaks.csv").iloc[:, :3].to_numpy().tolist() == [
        ["test/cat/copy.jpg", "train/cat/q5-0.jpg", "copy"],
        ["test/cup/near.png", "train/cup/q98-0.jpg", "near copy"],
    ]
    assert "2 of the 26 held-out photos" in audit.summary
    record = (folder / "audit" / "audit.json").read_text()
    assert json.loads(record)["checkpoint"] == visionclt.load_backbone(folder / "model").fingerprint
    assert json.loads(record)["data"] == "136 photos in photos" and str(folder) not in record


def test_a_stored_file_cue_gives_pairs_and_counter_examples(compressed):
    folder, _ = compressed
    run = visionclt.load_run(folder / "audit" / "run")
    cue = read_cues(folder / "audit", run)["C1"].locate(read_sample(run, open_images(folder / "photos" / "test")))
    assert cue.present.tolist() == ["q5" in name or "copy" in name for name in cue.sample.photos.names]
    made = counter_examples(
        cue, cue, np.flatnonzero(["q98" in name for name in cue.sample.photos.names]), np.random.default_rng(0)
    )
    pairs = PairMaker(cue.sample, [cue], 0).draw(16)
    for crops, expected in [(made.crops, 1), (made.controls, 0), (pairs.pasted, 1)]:
        assert predicts(crop_logits(run.backbone, crops), cue.cue.classes).mean() == pytest.approx(expected, abs=0.15)


def test_many_classes_are_screened_and_a_users_masks_are_tested(cli, refused, tmp_path, monkeypatch):
    monkeypatch.setattr("visionclt.commands.audit.brief", Mock())  # no model can tell these cups apart
    train = stamped_photos(tmp_path, "train")
    model = AutoModelForImageClassification.from_pretrained(stamped_model(tmp_path / "model", train))
    labels = [f"cup {number}" for number in range(21)] + ["cat"]
    head = torch.nn.Linear(model.classifier.in_features, 22)
    head.load_state_dict({name: tensor[[0] * 21 + [1]] for name, tensor in model.classifier.state_dict().items()})
    model.classifier = head
    model.config.id2label = dict(enumerate(labels))
    model.config.label2id = {label: row for row, label in enumerate(labels)}
    model.save_pretrained(tmp_path / "many")
    shutil.copy(tmp_path / "model" / "preprocessor_config.json", tmp_path / "many")
    photos = tmp_path / "photos"
    shutil.copytree(train / "cat", photos / "cat")
    for number, label in enumerate(labels[:-1]):
        (photos / label).mkdir()
        for file in sorted((train / "cup").iterdir())[:20]:
            cup = Image.open(file)
            cup.putpixel((47, 47), (number, 0, 0))
            cup.save(photos / label / file.name)
    (tmp_path / "masks").mkdir()
    mask = Image.new("L", (96, 96))
    mask.paste(1, (0, 0, 66, 32))
    for file in (train / "cat").iterdir():
        mask.save(tmp_path / "masks" / f"{file.stem}_mask.png")

    given = ["audit", "--model", tmp_path / "many", "--images", photos, "--out", tmp_path / "audit"]
    assert "Raise --limit" in refused(*given, "--limit", 100) and "no box" in refused(*given, "--mask", "3,3,1,1")
    status, stdout, stderr = cli(*given, "--limit", 80, "--examine", 1, "--mask", tmp_path / "masks")
    assert status == 0 and "screen 22 classes down to 1" in stderr, stderr
    classes = read_table(tmp_path / "audit" / "classes.csv")
    assert classes["class"][0] == "cat" and classes.examined.tolist() == [True] + [False] * 21
    assert classes.photos.sum() == 480 and "21 of the 22 classes were not searched" in stdout
    own = read_table(tmp_path / "audit" / "cues.csv").query("kind == 'user'").iloc[0]
    assert (own["name"], own.verdict) == ("masks in masks", "shortcut") and own.flips > 0.9 and own.sham < 0.1
    assert classes[own.cue].tolist() == [1] + [0] * 21

    shutil.rmtree(tmp_path / "masks")
    _, *words = shlex.split(stdout.partition("To repair: ")[2].splitlines()[0])
    status, stdout, stderr = cli(*words, "--cue", own.cue, "--limit", 100, "--steps", 10, "--force")
    assert status == 0 and own.cue in stdout, stderr


def test_the_time_estimate_follows_the_models_pace(tiny, monkeypatch):
    "On this clock, each pass through the model takes a minute."
    backbone = visionclt.load_backbone(tiny / "model", "cpu")
    photos = open_images(tiny / "images")
    passes = []
    backbone.blocks[0].mlp.register_forward_hook(lambda *_: passes.append(60))
    monkeypatch.setattr("visionclt.commands.audit.time", SimpleNamespace(perf_counter=lambda: sum(passes)))
    line = _estimate(backbone, _Plan(photos, photos, [0, 1], 2, 1000, 0), trains=False)
    assert int(line.split()[2].replace(",", "")) > 2000 / len(photos)
