"""Against version 0.1 itself: what it stored opens, and a program written for it gives the same results."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import released_program

import visionclt
from visionclt.circuits.class_circuits import class_subgraph
from visionclt.commands.circuits import explain_image
from visionclt.data.annotations import class_images
from visionclt.data.images import one_image
from visionclt.testing.models import tiny_images, tiny_model

RELEASE = "4419e48"
REPO = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    "A folder with the released code."
    if subprocess.run(["git", "cat-file", "-e", RELEASE], cwd=REPO, capture_output=True).returncode:
        pytest.skip(f"needs commit {RELEASE} in git's history")
    paths = "visionclt", "nbs/web"
    archive = subprocess.check_output(["git", "archive", RELEASE, *paths], cwd=REPO)
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder := tmp_path_factory.mktemp("release"), filter="data")
    return folder


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    tiny_model(folder / "model")
    tiny_model(folder / "headless", labels=None)
    tiny_images(folder / "images")
    return folder


@pytest.fixture(scope="module")
def stored(release, inputs, tmp_path_factory):
    "What the released code writes, with its answers."
    folder = tmp_path_factory.mktemp("stored")
    env = os.environ | {"PYTHONPATH": str(release), "VISIONCLT_CACHE": str(release / "cache")}
    line = [sys.executable, released_program.__file__, inputs, folder]
    done = subprocess.run(line, env=env, cwd=release, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert Path(recorded(folder, "package")).is_relative_to(release)
    return folder


def recorded(folder, part):
    return json.loads((folder / "answers.json").read_text())[part]


def leaves(value, path=""):
    if not isinstance(value, dict | list | tuple):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {place: leaf for key, each in items for place, leaf in leaves(each, f"{path}/{key}").items()}


def assert_same(today, then):
    def near(leaf):
        return pytest.approx(leaf, rel=1e-3, abs=1e-4, nan_ok=True) if isinstance(leaf, float) else leaf

    added = "always_on", "l0_outliers", "seen_images", "seen_images_left_out"  # figures that `evaluate` has gained
    kept = {place: leaf for place, leaf in leaves(today).items() if not set(added) & set(place.split("/"))}
    assert kept == {place: near(leaf) for place, leaf in leaves(then).items()}


def test_what_it_stored_opens_with_the_same_answers(stored, inputs):
    files = {file: file.read_bytes() for file in stored.rglob("*.safetensors")}
    assert stored / "headless" / "head.safetensors" in files and recorded(stored, "read")["named"]
    assert_same(released_program.read(inputs, stored), recorded(stored, "read"))
    assert all(file.read_bytes() == content for file, content in files.items()), "a stored part was made again"


def test_its_program_gives_the_same_results(stored, inputs, tmp_path, monkeypatch):
    # The upgrade step: `explain` and `class_circuit` choose other concepts, and the papers' protocols choose the old.
    def explain(run, photo, out, nodes):
        return explain_image(run, one_image(photo), None, None, nodes)

    def class_circuit(run, classes, images, out, seeds, branching):
        return class_subgraph(run, class_images(images, classes, run.labels), [classes], seeds, branching)

    today = released_program.use(inputs, stored, tmp_path / "today")
    assert len(today["instance"][1]) == 4 and today["class"][1]
    monkeypatch.setattr(visionclt, "explain", explain)
    monkeypatch.setattr(visionclt, "class_circuit", class_circuit)
    assert_same(released_program.use(inputs, stored, tmp_path), recorded(stored, "use"))


def test_its_program_goes_on_in_its_runs(stored, inputs, tmp_path):
    # The upgrade step: result folders that list no files are deleted before they are written again.
    copy = shutil.copytree(stored, tmp_path / "copy", ignore=shutil.ignore_patterns("circuit", "repair"))
    released_program.store(inputs, copy)
    for name in ("headless", "model"):
        assert visionclt.load_run(copy / name).id == recorded(stored, "read")[name]["id"]
