"""The checkout itself: its export, its imports, its public names, its stored formats and its packages."""

import ast
import inspect
import json
import os
import shutil
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import networkx as nx
import pytest

import visionclt

REPO = Path(__file__).parent.parent


@pytest.fixture
def copy(tmp_path):
    "The sources, in a folder of their own."
    for name in ("nbs", "visionclt"):
        shutil.copytree(REPO / name, tmp_path / "copy" / name, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    for name in ("settings.ini", "setup.py", "pyproject.toml", "MANIFEST.in", "README.md", "LICENSE"):
        shutil.copy(REPO / name, tmp_path / "copy")
    return tmp_path / "copy"


def run(*line, **options):
    done = subprocess.run(list(map(str, line)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_notebooks_are_clean_and_the_export_is_current(copy):
    def sources():
        return {
            str(file.relative_to(copy)): file.read_bytes() for file in [*copy.rglob("*.ipynb"), *copy.rglob("*.py")]
        }

    before = sources()
    for tool in ("nbdev_clean", "nbdev_export"):
        run(Path(sys.executable).with_name(tool), cwd=copy)
    assert sorted({name for name, _ in before.items() ^ sources().items()}) == [], "Run `make export`."
    cells = [(name, cell) for name in before if name.endswith(".ipynb") for cell in json.loads(before[name])["cells"]]
    assert {name for name, cell in cells if cell.get("outputs")} == set(), "Clear the outputs: they may show photos."


def test_no_example_shares_a_cell_with_an_import():
    "nbdev_docs runs every cell that imports, without the examples before it."
    for file in (REPO / "nbs" / "api").rglob("*.ipynb"):
        for cell in json.loads(file.read_bytes())["cells"]:
            source = "".join(cell["source"])
            if cell["cell_type"] == "code" and not source.startswith("#| export"):
                kinds = {isinstance(node, ast.Import | ast.ImportFrom) for node in ast.parse(source).body}
                assert len(kinds) < 2, (file.name, source)


LAYERS = "errors files hardware data backbones clt replacement features circuits smartcirc audit viz exports"
LAYERS += " experiments reproduce commands cli __main__"


def imports(node):
    "The `from` imports under a node, but for those in Jupyter's display methods and those for type checkers alone."
    if (
        str(getattr(node, "name", "")).startswith("_repr_")
        or getattr(getattr(node, "test", None), "id", "") == "TYPE_CHECKING"
    ):
        return []
    return (
        [node]
        if isinstance(node, ast.ImportFrom)
        else [x for child in ast.iter_child_nodes(node) for x in imports(child)]
    )


def test_imports_run_one_way():
    graph, order = nx.DiGraph(), LAYERS.split()
    for file in (REPO / "visionclt").rglob("*.py"):
        module = ".".join(file.relative_to(REPO).with_suffix("").parts)
        for node in imports(ast.parse(file.read_bytes())):
            source = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            if source.startswith("visionclt."):
                assert order.index(source.split(".")[1]) <= order.index(module.split(".")[1]), (module, source)
                graph.add_edges_from([(module, source), *((module, f"{source}.{each.name}") for each in node.names)])
    assert len(graph) > 100 and list(nx.simple_cycles(graph)) == []


def test_every_released_name_argument_and_flag_is_still_there(cli):
    released = json.loads((REPO / "tests" / "released.json").read_text())
    assert sorted(visionclt.__all__) == sorted(released["python"]), "Add a new public name to released.json."
    for name, arguments in released["python"].items():
        if arguments:
            assert set(arguments.split()) <= inspect.signature(getattr(visionclt, name)).parameters.keys(), name
    for name, flags in released["commands"].items():
        status, stdout, _ = cli(name, "--help")
        assert status == 0 and all(flag in stdout for flag in flags.split()), name


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_reproduces_outside_the_checkout(copy, tiny, tmp_path, source):
    pip, alone = [sys.executable, "-m", "pip"], ["--no-deps", "--no-build-isolation", "--no-index"]
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, cwd=copy)
        package = next(tmp_path.glob("*.whl"))
    else:
        for line in ("init", "add .", "-c user.name=test -c user.email=test@localhost commit -m test"):
            run("git", *line.split(), cwd=copy)
        package = f"git+{copy.as_uri()}"
    run(*pip, "install", *alone, "--target", tmp_path / "site", package)
    shutil.rmtree(copy)

    there = dict(cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})
    found = run(sys.executable, "-c", "import visionclt.files as files; print(files.resource('paper'))", **there)
    assert Path(found.strip()).is_relative_to(tmp_path / "site")
    small = [f"models.vit={tiny / 'model'}", "runs.vit.features=32", "runs.vit.tokens=2000"]
    run(tmp_path / "site" / "bin" / "visionclt", "reproduce", "class_circuit", "--set", *small, **there)
    assert len(list(tmp_path.glob("figures/*/class_circuit.png"))) == 1
