"""The `paper` profile's notebooks on miniature models and data, and the runner's handling of faults."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import miniature
import pandas as pd
import pytest
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook
from PIL import Image

from visionclt.files import claim
from visionclt.reproduce.parameters import SHARED, declared, paper_notebooks, resolve
from visionclt.reproduce.profiles import PROFILES, load_profile
from visionclt.reproduce.runner import _without_the_committed_result
from visionclt.reproduce.setup import with_variant

SEARCH = dict(seeds=[0], steps=2, prompts=8, held_out=4, rates=[], shortlist=2, sizes={"ioi": 8}, least_accuracy=0)
SEARCH |= dict(small_sizes={"ioi": 3}, batch_size=8)
# Parameters that shrink each notebook. Notebooks of one row agree on their types, so they run in one command.
SMALL = {
    "class_circuit fig06_spurious": dict(classes=["hummingbird"]),
    "train fig04_instance_circuit fig07_model_comparison fig08_galleries": dict(nodes=8),
    "fig03_sweep": dict(shapes=[[16, 2], [16, 6], [48, 2]], settings=dict(tokens=2000, batch=128)),
    "table1_global_ablation fig05_faithfulness": dict(classes=3, train_images=4, sizes=[2, 20], few=2),
    "table2_waterbirds": dict(seeds=[0, 1], sizes=[3, 9], words=50, sample=3, audited=20, steps=10),
    "planted_shortcut shortcut_benchmark": dict(trials=1, size=32, least_cost=-1, steps=10, birds_model_names=[]),
    "s3_table1": SEARCH
    | dict(model_names=["llama", "qwen"], sizes={"ioi": 8, "acronym": 8}, small_sizes={"ioi": 3, "acronym": 2}),
    "s3_prompt_files": dict(seeds=[0, 1], steps=2, prompts=9, held_out=3, sizes={"induction": 8}, least_accuracy=0),
    "s3_fig3_recovery s3_fig4_roles s3_fig5_sensitivity s3_fig6_ablation": SEARCH
    | dict(methods=["coupled", "attribution"], alone_methods=[], ks=[2, 6], alphas=[0.75], variants=["NW"]),
    "s3_vit": dict(size=10, steps=4, images=4, least_accuracy=0),
}


def run_here(source, executed, parameters):
    "`run_notebook` in this process, which spares each notebook a kernel and its imports."
    notebook = parameterize_notebook(load_notebook_node(_without_the_committed_result(source)), parameters)
    namespace = {"In": []}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            namespace["In"].append(cell.source)
            exec(compile(cell.source, source.name, "exec"), namespace)
    return ""


@pytest.fixture(scope="module")
def reproduce(cli, tmp_path_factory):
    "Run notebooks of the shrunken profile, and return the outcome and the folder of results."
    folder = tmp_path_factory.mktemp("miniature")
    small = dict(features=32, l0=4, tokens=2500, batch=128, learning_rate=0.01, index=60)
    tables = {"models": miniature.models(folder), "runs": dict.fromkeys(load_profile("paper").runs, small)}
    data = miniature.data(folder / "data")

    def run(names, out, **changes):
        settings = [f"{key}={json.dumps(value)}" for key, value in (tables | changes).items()]
        outcome = cli(
            "reproduce", *names.split(), "--profile", "paper", "--data", data, "--out", out, "--set", *settings
        )
        return outcome, next(Path(out).iterdir(), None)

    return run


def test_every_notebook_is_covered():
    assert sorted([*" ".join(SMALL).split(), "scorecard"]) == sorted(paper_notebooks())


@pytest.mark.parametrize("name", paper_notebooks())
def test_only_the_parameters_cell_sets_a_parameter(name):
    cells = _without_the_committed_result(paper_notebooks()[name]).cells
    code = [
        cell.source for cell in cells if cell.cell_type == "code" and "parameters" not in cell.metadata.get("tags", [])
    ]
    names = [node for node in ast.walk(ast.parse("\n".join(code))) if isinstance(node, ast.Name)]
    assigned = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    assert "report" in assigned and not assigned & {*declared(name), *SHARED}


@pytest.mark.parametrize("names", SMALL)
def test_the_paper_profile(reproduce, tmp_path, monkeypatch, names):
    if names != "fig03_sweep":  # which keeps a real kernel
        monkeypatch.setattr("visionclt.commands.reproduce.run_notebook", run_here)
    outcome, folder = reproduce(names, tmp_path, **SMALL[names])
    assert outcome.status == 0, outcome.stderr
    assert folder.name.startswith("paper-")
    for name in names.split():
        table = pd.read_csv(folder / f"{name}.csv")
        record = (folder / f"{name}.json").read_text()
        assert list(table.columns[:4]) == ["model", "condition", "metric", "value"] and table.value.notna().any()
        given = {key: value for key, value in SMALL[names].items() if key in declared(name)}
        assert json.loads(record)["parameters"] == resolve(name, "paper", given)
        assert json.loads(record)["findings"] and str(tmp_path.parent) not in record
        assert Image.open(folder / f"{name}.png").width > 500 and (folder / f"{name}.pdf").exists()
    if "fig06_spurious" in names:
        assert pd.read_csv(folder / "fig06_spurious.csv").set_index("metric").value["photos"] == 20 + 1 + 1
    if "fig05_faithfulness" in names:
        assert {"clt", "sae", "neurons", "random"} <= set(table.condition) and table.setting.nunique() == 3
    if "planted_shortcut" in names:
        assert {"cues", "afr", "token_dropping", "random_regions", "kmeans", "paper_rule"} <= set(table.condition)
    if "table2_waterbirds" in names:
        assert {"splice", "cues", "afr", "ours_spliced"} <= set(table.condition)
        assert "waterbird_on_land" in set(table.metric)


def test_a_failure_stops_no_other_notebook_and_leaves_no_stale_figure(cli, tmp_path):
    arguments = ["reproduce", "train", "scorecard", "--out", tmp_path / "out", "--set", f"models.vit={tmp_path}"]
    variant = with_variant(load_profile("demo", models={"vit": str(tmp_path)}, out=str(tmp_path / "out")), {})
    with claim(variant.folder, "figures") as folder:
        (folder / "train.png").write_text("an earlier result")
    status, stdout, stderr = cli(*arguments)
    assert status == 1 and "failed" in stdout and "has no model's config.json" in stderr
    assert not (folder / "train.png").exists() and (folder / "stale" / "train.png").exists()
    assert set(pd.read_csv(folder / "scorecard.csv").verdict) == {"not run"}


def test_papermill_alone_checks_parameters_and_repeats_itself(tiny, tmp_path):
    "papermill runs an article's upper cells too, so this takes one whose upper cells need no real model."
    profile = {"models": {"vit": str(tiny / "model")}, "runs": {"vit": dict(features=32, l0=4, tokens=2000)}}
    given = [part for key, value in profile.items() for part in ("-p", key, json.dumps(value))]

    def papermill(out, *more):
        line = [sys.executable, "-m", "papermill", paper_notebooks()["train"], tmp_path / "out.ipynb", *given]
        env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        env |= {"VISIONCLT_CACHE": str(tmp_path / f"cache {out}")}
        return subprocess.run([*line, "-p", "out", tmp_path / out, *more], env=os.environ | env, capture_output=True)

    assert [papermill(out, "-y", "run_names: [vit]").returncode for out in "ab"] == [0, 0]
    tables = [file.read_text() for file in tmp_path.glob("[ab]/*/train.csv")]
    assert tables[0] == tables[1] and "explained_variance" in tables[0] and len(tables[0].splitlines()) == 11
    assert b"Unknown parameter of train 'sede'" in papermill("c", "-p", "sede", "1").stderr


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["tabel1_global_ablation"], "'table1_global_ablation'"),
        (["fig08_galleries", "--set", "sede=1"], "'seed'"),
        (["fig08_galleries", "--set", "seed=one"], "must be int"),
        (["train", "--set", "runs.vit.tokenz=1"], "tokenz"),
        (["train", "--profile", "paper"], "image-net.org"),
        (["--profile", "laptop", "--data", "absent"], "no folder absent"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(refused, tmp_path, arguments, message):
    assert message in refused("reproduce", *arguments, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("profile", PROFILES)
def test_a_dry_run_lists_every_stage(cli, tmp_path, profile):
    status, stdout, _ = cli("reproduce", "--profile", profile, "--data", tmp_path, "--dry-run")
    assert status == 0 and all(f"{name}: about" in stdout for name in paper_notebooks())
    assert ("missing: There is no" in stdout) == (profile != "demo")
