"""Two results never mix, and a command touches only the files that it wrote."""

import errno
import os
import shutil
from itertools import count
from pathlib import Path
from unittest.mock import Mock

import pytest

from visionclt.commands.result_folder import replacing
from visionclt.errors import InputError
from visionclt.files import claim

OLD = {"index.html": "old", "data/0-0.js": "old", "photos/0.jpg": "old", "photos/1.jpg": "old"}
NEW = {"index.html": "new", "data/0-0.js": "new", "data/1-0.js": "new", "more/deep/file": "new"}
MINE = {"notes.txt": "mine", "photos/2024.jpg": "mine", "run/config.json": "mine"}


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write(out, files):
    with replacing(out, "explorer") as draft:
        fill(draft, files)


def shown(out):
    names = [path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()]
    return {name: (out / name).read_text("latin-1") for name in names if not name.startswith((".", "visionclt.json"))}


def before_each_change(patch, action):
    def watch(owner, name):
        original = getattr(owner, name)

        def watched(*arguments, **options):
            action()
            return original(*arguments, **options)

        patch.setattr(owner, name, watched)

    for name in ("replace", "unlink", "mkdir", "rmdir", "fsync"):
        watch(os, name)
    watch(Path, "write_text")


@pytest.fixture
def out(tmp_path):
    write(out := tmp_path / "out", OLD)
    fill(out, MINE)
    return out


def assert_unmixed_and_mendable(out):
    "Part of one result at most, and all of it if its page is there. The next command then replaces it."
    left = shown(out)
    assert MINE.items() <= left.items() and not {"old", "new"} <= set(left.values())
    assert "index.html" not in left or left in (OLD | MINE, NEW | MINE)
    write(out, NEW)
    assert shown(out) == NEW | MINE and not list(out.glob(".partial-*"))


def stopped_at(step, error, action):
    "Raise `error` in place of the change numbered `step`. False if `action` makes fewer."
    steps = count()

    def stop():
        if next(steps) == step:
            raise error

    with pytest.MonkeyPatch.context() as patch:
        before_each_change(patch, stop)
        try:
            action()
        except type(error):
            pass
    return next(steps) > step


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_stop_at_any_step_mixes_nothing(out, error):
    outcomes = []
    for step in count():
        copy = shutil.copytree(out, out.with_name(str(step)))
        if not stopped_at(step, error, lambda copy=copy: write(copy, NEW)):
            break
        outcomes.append(shown(copy))
        assert_unmixed_and_mendable(copy)
    assert OLD | MINE in outcomes and NEW | MINE in outcomes


@pytest.mark.parametrize("owner, name", [(Path, "write_text"), (os, "fsync")])
def test_a_full_disk_leaves_the_earlier_result(out, monkeypatch, owner, name):
    with pytest.raises(OSError, match="No space"), replacing(out, "explorer") as draft:
        fill(draft, NEW)
        monkeypatch.setattr(owner, name, Mock(side_effect=OSError(errno.ENOSPC, "No space left on device")))
    assert shown(out) == OLD | MINE and not list(out.glob(".partial-*"))


def states_during(action, out):
    "A copy of `out` as a kill before each change would leave it."
    copies = []
    busy = []

    def copy():
        if not busy:
            busy.append(True)
            copies.append(shutil.copytree(out, out.with_name(f"{out.name}-{len(copies)}")))
            busy.clear()

    with pytest.MonkeyPatch.context() as patch:
        before_each_change(patch, copy)
        action(out)
    return copies


def test_a_kill_at_any_step_mixes_nothing(out):
    states = states_during(lambda out: write(out, NEW), out)
    assert any("index.html" not in shown(state) for state in states)
    for state in states:
        assert_unmixed_and_mendable(state)


def test_a_folder_with_no_list_of_its_files_is_refused_before_any_work(out):
    (out / "visionclt.json").write_text('{"format_version": 1, "kind": "explorer"}')
    with pytest.raises(InputError, match="no list"), replacing(out, "explorer"):
        pytest.fail("the work began")
    assert shown(out) == OLD | MINE


@pytest.mark.parametrize("name", ["more/deep/file", "more", "more/deep/file/inner"])
def test_a_file_in_the_way_is_kept(out, name):
    fill(out, {name: "mine"})
    with pytest.raises(InputError, match="more.*would be lost"):
        write(out, NEW)
    assert shown(out) == OLD | MINE | {name: "mine"}


def test_an_edited_file_is_refused_before_any_work(tmp_path):
    write(tmp_path, OLD)
    fill(tmp_path, {"photos/1.jpg": "edited"})
    with pytest.raises(InputError, match="1.jpg"), replacing(tmp_path, "explorer"):
        pytest.fail("the work began")
    (tmp_path / "photos/1.jpg").unlink()
    write(tmp_path, NEW)
    assert shown(tmp_path) == NEW and not (tmp_path / "photos").exists()


def test_nothing_is_written_through_a_link(out, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (out / "more").symlink_to(elsewhere)
    with pytest.raises(InputError, match="more"):
        write(out, NEW)
    assert not list(elsewhere.iterdir())


def test_the_folder_may_be_a_link_or_the_working_directory(out, tmp_path, monkeypatch):
    (link := tmp_path / "link").symlink_to(out)
    write(link, NEW)
    assert link.is_symlink() and shown(out) == NEW | MINE
    monkeypatch.chdir(out)
    write(".", OLD)
    assert shown(Path()) == shown(out) == OLD | MINE


def test_a_run_inside_the_folder_is_left_alone(tmp_path):
    for files in (OLD, NEW):
        with claim(tmp_path, "explorer"):
            with claim(tmp_path / "run", "run") as run:
                fill(run, {"config.json": "run"})
            write(tmp_path, files)
        assert shown(tmp_path).keys() >= {*files, "run/config.json", "run/visionclt.json"}


def commands(tiny):
    "For each command, the arguments of two different results."
    run = tiny / "clt"
    images = ["--images", tiny / "images"]
    search = ["smartcirc", "--model", tiny / "model", "--task", tiny / "images", "--class", "red", "--method", "random"]
    return {
        "explain": [["explain", run, tiny / "images" / name / "000.png", "--nodes", 2] for name in ("red", "blue")],
        "circuit": [["circuit", run, *images, "--seeds", 1, "--class", name] for name in ("red", "blue")],
        "smartcirc": [[*search, "--size", size] for size in (2, 3)],
        "audit": [["audit", run, *images, "--limit", 4, "--class", name] for name in ("red", "blue")],
        "repair": [["repair", run, *images, "--remove", concept] for concept in ("L0/1", "L1/2")],
        "explore": [["explore", run], ["explore", run, "--no-photos"]],
    }


@pytest.mark.parametrize("command", ["explain", "circuit", "smartcirc", "audit", "repair", "explore"])
def test_each_command_replaces_its_own_files_whole(cli, tiny, tmp_path, command):
    first, second = commands(tiny)[command]
    assert cli(*first, "--out", out := tmp_path / "out").status == 0
    fill(out, MINE)
    expected = {name for name in shown(out) if name in MINE or not name.startswith("photos/")}
    old = shown(out)
    statuses = []
    states = states_during(lambda out: statuses.append(cli(*second, "--out", out).status), out)
    new = shown(out)
    assert statuses == [0] and new != old and MINE.items() <= new.items()
    assert new.keys() == expected
    for left in map(shown, states):
        assert left.items() <= old.items() or left.items() <= new.items()


def test_exports_lie_side_by_side(cli, refused, tiny, tmp_path):
    assert cli("export", tiny / "clt", "--out", tmp_path).status == 0
    fill(tmp_path, {"W_notes.safetensors": "mine", "metrics.md": "mine"})
    assert cli("export", tiny / "clt/metrics.csv", "--format", "latex", "--out", tmp_path).status == 0
    assert cli("export", tiny / "clt", "--out", tmp_path).status == 0
    assert "metrics.md" in refused("export", tiny / "clt/metrics.csv", "--format", "markdown", "--out", tmp_path)
    weights = {f"W_{side}_{layer}.safetensors" for side in ("enc", "dec") for layer in range(3)}
    assert shown(tmp_path).keys() == weights | {"config.yaml", "W_notes.safetensors", "metrics.md", "metrics.tex"}


def test_an_import_appears_whole(cli, tiny, tmp_path):
    cli("export", tiny / "clt", "--out", tmp_path / "weights")
    line = ["import", tmp_path / "weights", "--model", tiny / "model", "--images", tiny / "images", "--out"]
    (out := tmp_path / "out").mkdir()
    states = states_during(lambda out: cli(*line, out), out)
    whole = shown(out)
    assert {"config.json", "weights.safetensors", "index.safetensors"} <= whole.keys()
    assert all(left == whole for left in map(shown, states) if "config.json" in left)
    killed = [state for state in states if shown(state) and not (state / "config.json").exists()][-1]
    for folder in (killed, out):
        assert cli(*line, folder).status == 0 and shown(folder).keys() == whole.keys()
