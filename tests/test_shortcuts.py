"""From a model with a known shortcut to a proof, and from the page's own command to weights that load alone."""

import json
import os
import shlex
import shutil
from pathlib import Path
from unittest.mock import Mock, patch

import pandas as pd
import pytest
import torch
from PIL import Image
from safetensors import SafetensorError
from transformers import AutoImageProcessor, AutoModelForImageClassification

import visionclt
from visionclt.audit.cue_repair import Stopping, load_retrained
from visionclt.audit.model_audit import read_cues, read_sample
from visionclt.commands.audit import _repair_command
from visionclt.commands.repair import TrainingOptions, _split
from visionclt.files import read_table
from visionclt.testing.shortcuts import stamped_model, stamped_photos

CAT = "cat's <b>$x$"
LABELS = ["cup", "never photographed", CAT]


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    "Every training cat has a tag and no cup does. `model` has learnt the tag, and `twin` never saw one."
    folder = tmp_path_factory.mktemp("it's a case")
    stamped_model(folder / "model", stamped_photos(folder, "train", CAT), LABELS)
    stamped_model(folder / "twin", stamped_photos(folder, "clean", CAT), LABELS)
    stamped_photos(folder, "test", CAT)
    return folder


def untrained():
    return patch("visionclt.audit.cue_repair.retrain", return_value=Stopping({20: 1.0}, 20))


def read(model, files):
    pixels = AutoImageProcessor.from_pretrained(model)([*map(Image.open, files)], return_tensors="pt").pixel_values
    return pixels, torch.tensor([LABELS.index(file.parent.name) for file in files])


def worst_group(model, case):
    "By the model's own library alone."
    files = sorted((case / "test").glob("*/*"))
    pixels, labels = read(model, files)
    right = AutoModelForImageClassification.from_pretrained(model)(pixels).logits.argmax(1) == labels
    return right.view(4, -1).float().mean(1).min().item()


@pytest.fixture(scope="module")
def audited(cli, case):
    outcome = cli("audit", "--model", case / "model", "--images", case / "train", "--out", case / "audit")
    assert outcome.status == 0, outcome.stderr
    return outcome.stdout


def test_the_tag_is_the_first_shortcut(audited, case):
    cues, photos = (read_table(case / "audit" / name) for name in ("cues.csv", "photos.csv"))
    assert " ".join(cues.columns[:9]) == "cue class name verdict flips low high sham concepts"
    first = cues.iloc[0]
    assert (first.cue, first["class"], first.verdict) == ("C1", CAT, "shortcut")
    assert first.sham < 0.2 < first.low <= first.flips <= first.high and first.flips > 0.7
    assert audited.startswith("Pasting this mark") and f"of cup photos into {CAT}" in audited
    assert len(photos) == 120 and ((photos.C1 > 0.5) == photos.file.str.contains("tag")).all()
    assert set(read_table(case / "audit" / "audit.csv")["class"]) == {"cup", CAT}


def test_the_twin_has_none_and_so_nothing_to_repair(refused, case, tmp_path):
    audit = visionclt.audit_class(model=case / "twin", images=case / "clean", out=tmp_path / "audit", photos=False)
    page = (tmp_path / "audit" / "index.html").read_text(encoding="utf-8")
    assert not audit.suspects
    assert len(audit.cues) and not audit.shortcuts and "<h1>No shortcut found" in page
    assert "could miss a cue" in page and "image/jpeg" not in page
    assert "repair ./run --audit ./ --images PHOTOS" in page and case.name.split()[-1] not in page
    given = ["--audit", tmp_path / "audit", "--images", case / "clean", "--out", tmp_path / "out"]
    assert "calls no cue a shortcut" in refused("repair", tmp_path / "audit" / "run", *given)


def test_the_pages_command_gives_a_repair_that_loads_anywhere(audited, browser, cli, case, tmp_path, monkeypatch):
    from playwright.sync_api import expect

    page, errors = browser.new_page(), []
    page.on("pageerror", errors.append)
    page.goto((case / "audit" / "index.html").as_uri())
    assert page.inner_text("h1").startswith("1 shortcut found")
    assert CAT in page.inner_text(".lead") and page.locator(".lead b").count() == 0
    record = json.loads((case / "audit" / "audit.json").read_text())
    assert all(record[fact] in page.inner_text("dl") for fact in ("model", "checkpoint", "data", "date"))
    assert page.locator("#C1 .photos img:visible").count() == 8
    page.click("#C1 summary")
    assert page.locator("#C1 .photos img:visible").count() == 60

    page.click("summary >> nth=0")
    page.check("input[value=C2]")
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("#command")).to_contain_text("--cue C1 C2")
    page.evaluate("document.querySelector('details').open = true")
    ticked = page.locator("input:checked").all()
    for box in reversed(ticked):
        box.uncheck()
    assert page.is_disabled("#copy")
    page.check("input[value=C1]")
    page.click("#copy")
    program, *words = shlex.split(page.evaluate("getSelection().toString()"))
    assert program == "visionclt" and words[-2:] == ["--cue", "C1"] and page.inner_text("#copy") == "Copied"

    monkeypatch.chdir(tmp_path)
    original = (case / "model" / "model.safetensors").read_bytes()
    status, stdout, stderr = cli(*words)
    out = case / "audit" / "repaired"
    assert status == 0 and "may have seen them" in stdout, stderr
    assert (case / "model" / "model.safetensors").read_bytes() == original
    assert worst_group(case / "model", case) < 0.3 and worst_group(out / "model", case) > 0.7

    page.goto((out / "index.html").as_uri())
    flips = read_table(out / "proof.csv").query("measure == 'flips'").iloc[0]
    assert flips.before > 0.7 and flips.after < 0.2 and not errors
    assert page.inner_text("h1") == "The repair of C1 passed."
    said = f"{flips.before:.0%} of answers before the repair, and flips {flips.after:.0%} after it"
    assert said in page.inner_text("ul") and "greyed out" in page.inner_text("ul")
    again = read_table(out / "cues.csv")
    assert CAT in set(again["class"]) and "shortcut" not in set(again.verdict)
    assert "A second audit, on 30 held-out photos, finds no shortcut" in page.inner_text("body")
    repaired = visionclt.load_repaired(shutil.move(out, tmp_path / "moved"), "cpu")
    pixels, _ = read(tmp_path / "moved" / "model", sorted((case / "test").glob("*/*"))[::9])
    own = AutoModelForImageClassification.from_pretrained(tmp_path / "moved" / "model")(pixels).logits
    before = AutoModelForImageClassification.from_pretrained(case / "model")(pixels).logits
    assert repaired.labels == LABELS
    torch.testing.assert_close(
        load_retrained(tmp_path / "moved", "cpu", None, torch.float32)(pixels), own, atol=1e-4, rtol=0
    )
    assert (repaired(pixels) - own).abs().max() < (before - own).abs().max() / 10
    for file in [case / "audit" / "index.html", *filter(Path.is_file, (tmp_path / "moved").rglob("*"))]:
        assert str(case.parent).encode() not in file.read_bytes(), file


def test_the_proof_scores_test_photos_by_class_cue_and_group(audited, case, tmp_path):
    files = sorted((case / "test").glob("*/*"))
    rows = [(os.path.relpath(file, case), file.name.partition("-")[0]) for file in files]
    pd.DataFrame(rows, columns=["File", "kind"]).to_csv(tmp_path / "groups.csv", sep=";", index=False)
    given = dict(audit=case / "audit", images=case / "train", test=case / "test", groups=tmp_path / "groups.csv")
    repaired = visionclt.repair(case / "audit" / "run", **given, out=tmp_path / "out", steps=60)
    proof = read_table(tmp_path / "out" / "proof.csv").set_index(["group", "measure"])
    by_group = proof[proof.section == "group"]
    assert by_group.photos.tolist() == [15] * 4 and "may have seen" not in repaired.summary
    assert by_group.before.min() == pytest.approx(worst_group(case / "model", case), abs=0.07)
    assert by_group.after.min() == pytest.approx(worst_group(tmp_path / "out" / "model", case), abs=0.07)
    flips = proof.loc["other classes with C1 added", "flips"]
    assert flips.after_high < flips.before_low and proof.after["all photos", "AUC"] > proof.before["all photos", "AUC"]

    weights = tmp_path / "out" / "model" / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-8] + bytes(8))
    with pytest.raises(visionclt.InputError, match="damaged"):
        visionclt.load_repaired(tmp_path / "out")


def test_a_probe_is_repaired_with_its_model(case, tmp_path):
    AutoModelForImageClassification.from_pretrained(case / "model").vit.save_pretrained(tmp_path / "bare")
    shutil.copy(case / "model" / "preprocessor_config.json", tmp_path / "bare")
    audit = visionclt.audit_class(model=tmp_path / "bare", images=case / "train", classes=CAT, out=tmp_path / "audit")
    assert audit.shortcuts and audit.suspects and (tmp_path / "audit" / "audit.png").exists()
    given = dict(audit=tmp_path / "audit", images=case / "train", out=tmp_path / "out", steps=10, force=True)
    repaired, pixels = visionclt.repair(tmp_path / "audit" / "run", **given), torch.randn(2, 3, 48, 48)
    assert visionclt.load_repaired(tmp_path / "out")(pixels).equal(repaired(pixels))
    assert not repaired(pixels).allclose(visionclt.load_run(tmp_path / "audit" / "run").backbone(pixels), atol=0.01)
    assert json.loads((tmp_path / "out" / "repair.json").read_text())["format_version"] == 2


def test_a_failed_repair_says_so_first_and_writes_no_model(audited, cli, case, tmp_path):
    out = tmp_path / "out"
    line = ["repair", case / "audit" / "run", "--audit", case / "audit", "--images", case / "train", "--out", out]
    with untrained():  # it learns nothing
        status, stdout, _ = cli(*line)
        assert status == 1 and stdout.startswith("The repair failed: C1 still flips")
        assert "<h1>The repair failed" in (out / "index.html").read_text(encoding="utf-8")
        assert {file.name for file in out.glob("[!.]*")} == {"index.html", "proof.csv", "cues.csv", "visionclt.json"}
        with pytest.raises(visionclt.errors.InputError, match="a proof and no weights"):
            visionclt.load_repaired(out)

        status, stdout, _ = cli(*line, "--force")
        assert status == 0 and stdout.startswith("The repair failed") and "No model" not in stdout
        status, stdout, _ = cli(*line)
        assert status == 1 and "keeps its earlier repair" in stdout and visionclt.load_repaired(out).labels == LABELS

        with patch("visionclt.audit.cue_repair.save_model", side_effect=SafetensorError("No space left on device")):
            status, _, stderr = cli(*line)
        assert status == 2 and stderr.startswith("Error: Cannot write the repaired model (No space left")


def test_an_alarm_that_a_second_test_does_not_confirm_is_left_alone(audited, cli, refused, case, tmp_path):
    known = read_cues(case / "audit", visionclt.load_run(case / "audit" / "run"))
    idle = read_table(case / "audit" / "cues.csv").set_index("cue").flips.idxmin()
    alarms = {"C1": known["C1"], idle: known[idle]._replace(verdict="shortcut")}
    line = ["repair", case / "audit" / "run", "--audit", case / "audit", "--images", case / "train"]
    with untrained() as retrain, patch("visionclt.commands.repair.read_cues", return_value=alarms):
        stdout = cli(*line, "--out", tmp_path / "out").stdout
        assert f"did not confirm {idle}" in stdout and len(retrain.call_args.args[3].cues) == 1
        del alarms["C1"]
        assert f"does not confirm {idle}" in refused(*line, "--out", tmp_path / "none")


def test_a_users_box_is_repaired(audited, case, tmp_path):
    run = case / "audit" / "run"
    audit = visionclt.audit_class(run, images=case / "train", mask="0,0,32,16", out=tmp_path / "audit", photos=False)
    box = audit.cues[audit.cues.name.str.startswith("box") & (audit.cues["class"] == CAT)].cue.item()
    given = dict(audit=tmp_path / "audit", images=case / "train", test=case / "test", out=tmp_path / "out", steps=60)
    assert visionclt.repair(run, cues=box, **given).summary.startswith(f"The repair of {box} passed")
    assert worst_group(tmp_path / "out" / "model", case) > 0.6  # under 0.3 before the repair


def test_one_of_many_classes_is_audited_on_a_sample_and_repaired_by_its_command(cli, case, tmp_path, monkeypatch):
    monkeypatch.setattr("visionclt.commands.audit.brief", Mock())  # no model can tell these cups apart
    labels = [f"cup {number}" for number in range(60)] + [CAT]
    model = AutoModelForImageClassification.from_pretrained(case / "model")
    rows = [0] * 60 + [2]
    head = torch.nn.Linear(model.classifier.in_features, len(rows))
    head.load_state_dict({name: tensor[rows] for name, tensor in model.classifier.state_dict().items()})
    model.classifier = head
    model.config.id2label = dict(enumerate(labels))
    model.config.label2id = {label: row for row, label in enumerate(labels)}
    model.save_pretrained(tmp_path / "model")
    shutil.copy(case / "model" / "preprocessor_config.json", tmp_path / "model")
    photos = tmp_path / "photos"
    shutil.copytree(case / "train" / CAT, photos / CAT)
    for number, label in enumerate(labels[:-1]):
        (photos / label).mkdir()
        for part in ("train", "clean"):
            shutil.copy(case / part / "cup" / f"plain-{number:02}.png", photos / label / f"{part}.png")

    audit = visionclt.audit_class(
        model=tmp_path / "model", images=photos, classes=CAT, out=tmp_path / "audit", limit=40
    )
    assert audit.shortcuts and "a sample of 80 of the 180 photos" in audit.summary
    _, *words = shlex.split(audit.repair_command)
    status, stdout, stderr = cli(*words, "--limit", 60, "--steps", 10, "--force")
    assert status == 0 and "On a random 15 of the 75 test photos" in stdout, stderr


def test_a_folder_of_splits_trains_on_one_and_proves_on_the_other(audited, cli, case, tmp_path):
    for split in ("train", "test"):
        shutil.copytree(case / split, tmp_path / "photos" / split)
    given = ["--audit", case / "audit", "--images", tmp_path / "photos", "--test", tmp_path / "photos"]
    spy = patch("visionclt.commands.repair.read_sample", wraps=read_sample)
    with untrained(), spy as read:
        status, stdout, stderr = cli("repair", case / "audit" / "run", *given, "--out", tmp_path / "out", "--force")
    assert status == 0 and "may have seen" not in stdout, stderr
    proof = read_table(tmp_path / "out" / "proof.csv")
    assert set(proof[proof.section == "all"].photos) == {60}
    trained, scored = (call.args[1].names for call in read.call_args_list[:2])
    assert [name.partition("/")[0] for name in trained + scored] == ["train"] * 120 + ["test"] * 60


def test_the_repair_command_asks_for_photos_in_place_of_an_annotated_set(audited, case, tmp_path):
    run = visionclt.load_run(case / "audit" / "run")
    (tmp_path / "instances_val2017.json").touch()
    for source in (tmp_path, f"{tmp_path},split=val", [case / "train", tmp_path / "instances_val2017.json"]):
        assert _repair_command(run, source, tmp_path)[5:-2] == ["--images", "PHOTOS"]


def test_photos_of_one_class_are_repaired_among_the_runs_others(audited, case, tmp_path):
    shutil.copytree(case / "train" / CAT, tmp_path / CAT)
    options = TrainingOptions([], None, None, steps=10, limit=2000, seed=0, photos=False, force=False)
    split = _split(visionclt.load_run(case / "audit" / "run"), tmp_path, (2,), options)
    for part in (split.train, split.scored):
        assert {photo.label for photo in part.photos} == {"cup", CAT}


def test_what_would_fail_is_refused_before_the_long_work(audited, refused, case, tiny, tmp_path):
    (tmp_path / "groups.csv").write_text("file,site\nelsewhere.png,A\n")
    run, out = case / "audit" / "run", ["--out", tmp_path / "out"]
    repair = ["repair", run, "--audit", case / "audit", "--images", case / "train", *out]
    for arguments, message in [
        (["audit", "--images", case / "train", *out], "either a run folder or --model"),
        (["audit", "--model", case / "model", "--images", case / "train" / "cup", *out], "two or more"),
        (["audit", "--model", tiny / "model", "--images", tiny / "images", *out], "none has over 8"),
        ([*repair, "--cue", "C99"], "Unknown cue 'C99'"),
        ([*repair, "--test", case / "train"], "not in --images too"),
        ([*repair, "--groups", tmp_path / "groups.csv"], "lists none of the photos"),
        (["repair", tiny / "clt", *repair[2:]], "another run"),
        (["repair", run, "--audit", tmp_path, *repair[4:]], "missing or damaged"),
    ]:
        assert message in refused(*arguments) and not (tmp_path / "out").exists()
    assert "Under two of the photos show" in refused(*repair[:4], "--images", case / "clean", *out)
