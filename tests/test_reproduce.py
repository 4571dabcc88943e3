"""The `paper` profile's notebooks on miniature models and data, and the runner's handling of faults."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import miniature
import nbformat
import pandas as pd
import pytest
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook
from PIL import Image

from visionclt.errors import InputError
from visionclt.files import claim
from visionclt.reproduce.paper import with_variant
from visionclt.reproduce.profiles import PROFILES, SHARED, declared, load_profile, paper_notebooks, resolve
from visionclt.reproduce.runner import _without_the_committed_result, run_notebook
from visionclt.smartcirc.tasks import reference_heads

SEARCH = dict(seeds=[0], steps=2, prompts=8, held_out=4, rates=[], shortlist=2, sizes={"ioi": 8}, least_accuracy=0)
SEARCH |= dict(small_sizes={"ioi": 3}, batch_size=8)
# Parameters that shrink each notebook. Notebooks of one row agree on their types, so they run in one command.
TABLE2 = dict(seeds=[0, 1], sizes=[3, 9], waters=[0.9], words=50, sample=3, audited=20, steps=10)
SMALL = {
    "bundled_circuits": dict(photos=["espresso"], layers=[0, 2], classes=["tabby"]),
    "class_circuit fig06_spurious": dict(classes=["hummingbird"]),
    "train fig04_instance_circuit": dict(nodes=8),
    "fig07_model_comparison fig08_galleries": dict(run_names=["clip", "dino"], concepts=2, images=3),
    "fig03_sweep": dict(shapes=[[16, 2], [16, 6], [48, 2]], settings=dict(tokens=2000, batch=128)),
    "table1_global_ablation fig05_faithfulness": dict(classes=2, train_images=4, sizes=[2, 20], few=2)
    | dict(run_names=["dino"], sae_run_names=["dino_sae"]),
    "table2_waterbirds": TABLE2,
    "planted_shortcut shortcut_benchmark": dict(trials=1, size=32, least_cost=-1, steps=10, birds_model_names=[])
    | dict(repair_seeds=2),
    "typographic_attack": dict(images=[4, 4, 4], counts=[3], factors=[0]),
    "s3_table1": SEARCH
    | dict(model_names=["llama", "qwen"], sizes={"ioi": 8, "acronym": 8}, small_sizes={"ioi": 3, "acronym": 2}),
    "s3_prompt_files": dict(seeds=[0, 1], steps=2, prompts=9, held_out=3, sizes={"induction": 8}, least_accuracy=0),
    # A random model gets a few of 100 acronyms right, and so has some accuracy to lose.
    "s3_fig3_recovery s3_fig4_roles s3_fig5_sensitivity s3_fig6_ablation": SEARCH
    | dict(sizes={"acronym": 8}, small_sizes={"acronym": 2}, held_out=100, batch_size=100)
    | dict(methods=["coupled", "attribution"], alone_methods=[], ks=[2, 6], alphas=[0.75], variants=["NW"]),
    "s3_length": dict(sizes={"acronym": 8}, epochs=2, long_prompts=8, long_batch_size=4, scored=4, seeds=[0, 1])
    | dict(lengths=[2], prompts=8, held_out=4, least_accuracy=0),
    "s3_vit": dict(size=10, steps=4, images=4, least_accuracy=0),
}


def run_here(source, executed, parameters):
    "`run_notebook` in this process, which spares each notebook a kernel and its imports."
    notebook = parameterize_notebook(load_notebook_node(_without_the_committed_result(source)), parameters)
    namespace = {"__name__": "__main__", "In": []}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            namespace["In"].append(cell.source)
            exec(compile(cell.source, source.name, "exec"), namespace)
    return ""


@pytest.fixture(scope="module")
def reproduce(cli, tmp_path_factory):
    "Run notebooks of the shrunken profile, and return their folder. Any model's known heads are GPT-2's."
    folder = tmp_path_factory.mktemp("miniature")
    small = dict(features=32, l0=4, tokens=2500, batch=128, learning_rate=0.01, index=60)
    tables = {"models": miniature.models(folder), "runs": dict.fromkeys(load_profile("paper").runs, small)}
    data = miniature.data(folder / "data")

    def run(names, out, **changes):
        settings = [f"{key}={json.dumps(value)}" for key, value in (tables | changes).items()]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("visionclt.commands.reproduce.run_notebook", run_here)
            patch.setattr("visionclt.reproduce.searches.reference_heads", lambda _, task: reference_heads("gpt2", task))
            outcome = cli(
                "reproduce", *names.split(), "--profile", "paper", "--data", data, "--out", out, "--set", *settings
            )
        assert outcome.status == 0, outcome.stderr
        return next(Path(out).iterdir())

    return run


def test_every_notebook_is_covered():
    assert sorted([*" ".join(SMALL).split(), "scorecard"]) == sorted(paper_notebooks())


@pytest.mark.parametrize("name", paper_notebooks())
def test_only_the_parameters_cell_sets_a_parameter(name):
    cells = _without_the_committed_result(paper_notebooks()[name]).cells
    code = [
        cell.source for cell in cells if cell.cell_type == "code" and "parameters" not in cell.metadata.get("tags", [])
    ]
    outside = [each for each in ast.parse("\n".join(code)).body if not isinstance(each, ast.FunctionDef | ast.ClassDef)]
    names = [node for statement in outside for node in ast.walk(statement) if isinstance(node, ast.Name)]
    assigned = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    assert "report" in assigned and not assigned & {*declared(name), *SHARED}


def check_table_2(folder, shorter, left_out):
    means = pd.read_csv(folder / "table2_waterbirds.csv").pivot_table("value", "condition", "metric")
    assert {"splice", "cues", "afr", "ours_spliced"} <= set(means.index) and len(means) == 19
    assert "waterbird_on_land" in means and means.auc["threshold_moved"] == means.auc["original"]
    assert means.water["random"] == means.water["ours"] == 0.5
    assert means.concepts["ours_spliced"] == means.concepts["ours"]
    assert means.concepts["random"] == means.concepts["ours"]
    tried = pd.read_csv(folder / "table2_waterbirds-sizes.csv").query("dictionary == 'clt'")
    assert tried.rule.tolist() == ["symmetric"] * 2 + ["difference"] * 3 and tried.water.tolist() == [0.5] * 4 + [0.9]
    fewer = pd.read_csv(shorter / "table2_waterbirds.csv").pivot_table("value", "condition", "metric")
    pd.testing.assert_frame_equal(fewer, means.drop(left_out))


@pytest.mark.parametrize("names", SMALL)
def test_the_paper_profile(reproduce, tmp_path, names):
    folder = reproduce(names, tmp_path, **SMALL[names])
    assert folder.name.startswith("paper-")
    for name in names.split():
        table = pd.read_csv(folder / f"{name}.csv")
        record = (folder / f"{name}.json").read_text()
        assert list(table.columns[:4]) == ["model", "condition", "metric", "value"] and table.value.notna().any()
        owner = "shortcut_benchmark" if name == "planted_shortcut" else name
        given = {key: value for key, value in SMALL[names].items() if key in declared(owner)}
        assert json.loads(record)["parameters"] == resolve(owner, "paper", given)
        assert json.loads(record)["findings"] and str(tmp_path.parent) not in record
        assert Image.open(folder / f"{name}.png").width > 500 and (folder / f"{name}.pdf").exists()
    if "fig06_spurious" in names:
        assert pd.read_csv(folder / "fig06_spurious.csv").set_index("metric").value["photos"] == 20 + 1 + 1
    if "fig05_faithfulness" in names:
        assert {"clt", "sae", "neurons"} <= set(table.condition) and table.setting.nunique() == 3
    if "planted_shortcut" in names:
        assert {"cues", "afr", "token_dropping", "random_regions", "kmeans", "paper_rule"} <= set(table.condition)
        assert {"independent_flips", "false_pass", "accuracy_range_over_seeds", "twin_alarm"} <= set(table.metric)
    if "table2_waterbirds" in names:
        left_out = ["cues", "refit", "ours_spliced", "difference_even_means"]
        shorter = reproduce(names, tmp_path / "shorter", **TABLE2, left_out=left_out)
        check_table_2(folder, shorter, left_out)
        with pytest.raises(InputError, match="row to leave out"):
            run_here(paper_notebooks()[names], None, {"out": str(tmp_path / "refused"), "left_out": ["ours"]})


def test_a_failure_stops_no_other_notebook_and_leaves_no_stale_figure(cli, tmp_path, monkeypatch):
    runners = {"train": run_notebook, "scorecard": run_here}  # the one that fails has a real kernel
    monkeypatch.setattr("visionclt.commands.reproduce.run_notebook", lambda nb, *rest: runners[nb.stem](nb, *rest))
    arguments = ["reproduce", "train", "scorecard", "--out", tmp_path / "out", "--set", f"models.clip={tmp_path}"]
    variant = with_variant(load_profile("demo", models={"clip": str(tmp_path)}, out=str(tmp_path / "out")), {})
    with claim(variant.folder, "figures") as folder:
        (folder / "train.png").write_text("an earlier result")
    status, stdout, stderr = cli(*arguments)
    assert status == 1 and "failed" in stdout and "has no model's config.json" in stderr
    assert not (folder / "train.png").exists() and (folder / "stale" / "train.png").exists()
    assert set(pd.read_csv(folder / "scorecard.csv").verdict) == {"not run"}


def test_papermill_alone_repeats_a_result_sees_edits_and_checks_parameters(tiny, tmp_path, monkeypatch):
    "One kernel does all three. papermill runs upper cells too, so this takes an article whose own need no model."
    given = {"models": {"vit": str(tiny / "model")}, "runs": {"vit": dict(features=32, l0=4, tokens=2000)}}
    notebook = nbformat.read(paper_notebooks()["train"], as_version=4)
    more = [
        "SCALE = 2\ndef helper(x): return SCALE * x\ndef staged(x): return helper(x)",
        "answers = [stage(staged, 1), stage(staged, 1)]\nSCALE = 3\nanswers.append(stage(staged, 1))",
        "def helper(x): return -x",
        "assert [*answers, stage(staged, 1)] == [2, 2, 3, -1] and stage.times['staged']['from_cache'] == 1",
        "# Parameters\nsede = 1",  # as papermill injects a misspelt one
        "begin('train', globals())",
    ]
    notebook.cells += map(nbformat.v4.new_code_cell, more)
    nbformat.write(notebook, tmp_path / "train.ipynb")

    line = [sys.executable, "-m", "papermill", tmp_path / "train.ipynb", tmp_path / "out.ipynb"]
    line += [part for key, value in given.items() for part in ("-p", key, json.dumps(value))]
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("VISIONCLT_CACHE", str(tmp_path / "cache a"))
    done = subprocess.run(
        [*line, "-p", "out", tmp_path / "a", "-y", "run_names: [vit]"], capture_output=True, text=True
    )
    assert "Unknown parameter of train 'sede'" in done.stderr, done.stderr

    monkeypatch.setenv("VISIONCLT_CACHE", str(tmp_path / "cache b"))
    run_here(paper_notebooks()["train"], None, given | {"out": str(tmp_path / "b"), "run_names": ["vit"]})
    tables = [file.read_text() for file in tmp_path.glob("[ab]/*/train.csv")]
    assert tables[0] == tables[1] and "explained_variance" in tables[0] and len(tables[0].splitlines()) == 11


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
