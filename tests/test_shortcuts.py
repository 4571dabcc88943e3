"""From a model with a known shortcut to a proof, and from the page's own command to weights that load alone."""

import json
import os
import shlex
import shutil

import pandas as pd
import pytest
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModelForImageClassification

import visionclt
from visionclt.files import read_table
from visionclt.testing.stamped import stamped_model, stamped_photos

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
    assert len(audit.cues) and not audit.shortcuts and "<h1>No shortcut found.</h1>" in page
    assert "could miss a cue" in page and "image/jpeg" not in page
    given = ["--audit", tmp_path / "audit", "--images", case / "clean", "--out", tmp_path / "out"]
    assert "calls no cue a shortcut" in refused("repair", tmp_path / "audit" / "run", *given)


def test_the_pages_command_gives_a_repair_that_loads_anywhere(audited, browser, cli, case, tmp_path, monkeypatch):
    page, errors = browser.new_page(), []
    page.on("pageerror", errors.append)
    page.goto((case / "audit" / "index.html").as_uri())
    assert CAT in page.inner_text("h1") and page.locator("h1 b").count() == 0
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
    out = case / "audit-repaired"
    assert status == 0 and "may have seen them" in stdout, stderr
    assert (case / "model" / "model.safetensors").read_bytes() == original
    assert worst_group(case / "model", case) < 0.3 and worst_group(out / "model", case) > 0.7

    page.goto((out / "index.html").as_uri())
    assert "before the repair" in page.inner_text("h1") and "audited again" in page.inner_text("body") and not errors
    repaired = visionclt.load_repaired(shutil.move(out, tmp_path / "moved"), "cpu")
    pixels, _ = read(tmp_path / "moved" / "model", sorted((case / "test").glob("*/*"))[::9])
    own = AutoModelForImageClassification.from_pretrained(tmp_path / "moved" / "model")(pixels).logits
    assert repaired.labels == LABELS and torch.allclose(repaired(pixels), own, atol=0.2)


def test_the_proof_scores_test_photos_by_class_cue_and_group(audited, case, tmp_path):
    files = sorted((case / "test").glob("*/*"))
    rows = [(os.path.relpath(file, case), file.name.partition("-")[0]) for file in files]
    pd.DataFrame(rows, columns=["File", "kind"]).to_csv(tmp_path / "groups.csv", sep=";", index=False)
    given = dict(audit=case / "audit", images=case / "train", test=case / "test", groups=tmp_path / "groups.csv")
    repaired = visionclt.repair(case / "audit" / "run", **given, out=tmp_path / "out")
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
    given = dict(audit=tmp_path / "audit", images=case / "train", out=tmp_path / "out", steps=10)
    repaired, pixels = visionclt.repair(tmp_path / "audit" / "run", **given), torch.randn(2, 3, 48, 48)
    assert visionclt.load_repaired(tmp_path / "out")(pixels).equal(repaired(pixels))
    assert not repaired(pixels).allclose(visionclt.load_run(tmp_path / "audit" / "run").backbone(pixels), atol=0.01)
    assert json.loads((tmp_path / "out" / "repair.json").read_text())["format_version"] == 1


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
