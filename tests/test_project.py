"""The checkout itself: its export, its imports, its public names, its stored formats and its packages."""

import ast
import inspect
import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from importlib.util import resolve_name
from pathlib import Path

import networkx as nx
import pytest
import torch
from jaxtyping import TypeCheckError

import visionclt
from visionclt.circuits.global_weights import raw_weights
from visionclt.reproduce.stages import AFTER_TRAINING
from visionclt.runs.new_run import fit

REPO = Path(__file__).parent.parent


@pytest.fixture
def copy(tmp_path):
    "The sources, in a folder of their own."
    for name in ("nbs", "visionclt", "figures"):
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


LAYERS = "errors files hardware progress data backbones clt replacement runs concepts circuits smartcirc audit"
LAYERS += " viz exports reproduce book commands cli __main__"


def modules():
    "The syntax tree of each module, by its name inside the package."
    files = sorted((REPO / "visionclt").rglob("*.py"))
    return {
        ".".join(file.relative_to(REPO / "visionclt").with_suffix("").parts): ast.parse(file.read_bytes())
        for file in files
    }


def imported(node, package):
    "The dotted names that are imported under a node, but for those in the methods by which an object draws itself."
    drawing = r"_repr_\w+|_ipython_display_|_save_figure|widget"
    if isinstance(node, ast.FunctionDef) and re.fullmatch(drawing, node.name):
        return []
    if isinstance(node, ast.Import):
        return [each.name for each in node.names]
    if isinstance(node, ast.ImportFrom):
        source = resolve_name("." * node.level + (node.module or ""), package)
        return [source, *(f"{source}.{each.name}" for each in node.names)]
    return [name for child in ast.iter_child_nodes(node) for name in imported(child, package)]


@pytest.fixture(scope="module")
def imports():
    "An edge from each module to each one of ours that it imports."
    trees = modules()
    graph = nx.DiGraph()
    for module, tree in trees.items():
        names = imported(tree, f"visionclt.{module}".rpartition(".")[0])
        ours = [name.removeprefix("visionclt.") for name in names if name.startswith("visionclt.")]
        graph.add_edges_from((module, name) for name in ours if name in trees)
    assert len(graph) > 50
    return graph


def package(module):
    return module.partition(".")[0]


def test_imports_run_one_way(imports):
    order = LAYERS.split()
    for module, source in imports.edges:
        if "testing" not in (package(module), package(source)):
            assert order.index(package(source)) <= order.index(package(module)), (module, source)


def test_there_is_no_import_circle(imports):
    "Imports inside functions and under TYPE_CHECKING count too."
    assert [sorted(group) for group in nx.strongly_connected_components(imports) if len(group) > 1] == []


def test_the_library_does_not_import_the_test_helpers(imports):
    users = {module for module, source in imports.edges if package(source) == "testing" != package(module)}
    assert users == set()


def test_no_command_but_reproduce_needs_the_articles_machinery(imports):
    commands = [module for module in imports if package(module) == "commands"]
    needing = {module for module in commands if "reproduce" in map(package, nx.descendants(imports, module))}
    assert len(commands) > 5 and needing <= {"commands.reproduce"}


def test_a_runs_cache_key_covers_all_the_code_that_training_can_reach(imports):
    reached = {package(module) for module in nx.descendants(imports, fit.__module__.removeprefix("visionclt."))}
    assert "backbones" in reached and not reached & set(AFTER_TRAINING)


# Modules that offer the same functions, for different libraries or devices.
PARALLEL = [
    {"backbones.from_timm", "backbones.from_transformers", "backbones.from_open_clip", "backbones.from_peft"},
    {"clt.kernels", "clt.sparse"},
]


def defined(statement):
    "The names that a top-level statement defines."
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        names = [node for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)]
        return [node.id for node in names if isinstance(node.ctx, ast.Store)]
    return []


def test_a_public_name_has_one_meaning():
    homes = defaultdict(set)
    for module, tree in modules().items():
        for name in (name for statement in tree.body for name in defined(statement) if not name.startswith("_")):
            homes[name].add(module)
    repeated = {name: found for name, found in homes.items() if len(found) > 1}
    assert len(homes) > 300
    assert {name: found for name, found in repeated.items() if not any(found <= group for group in PARALLEL)} == {}


def code_cells(notebook):
    cells = json.loads(notebook.read_bytes())["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


def names_read(tree):
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}


def test_the_commands_use_every_function_of_the_book():
    "A function counts if the package, an article or a benchmark uses it, or if another function that counts does."
    book = (REPO / "nbs" / "book").glob("*.ipynb")
    chapters = re.findall(r"^#\| default_exp (\S+)", "\n".join(sum(map(code_cells, book), [])), re.MULTILINE)
    trees = {module: tree for module, tree in modules().items() if package(module) != "testing"}
    callers = [tree for module, tree in trees.items() if module not in chapters]
    articles = [*REPO.glob("nbs/paper/*.ipynb"), *REPO.glob("nbs/benchmarks/*.ipynb")]
    callers += [ast.parse("\n".join(code_cells(article))) for article in articles]
    uses = nx.DiGraph()
    for tree in callers:
        imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
        names = {each.name for node in imports for each in node.names}
        uses.add_edges_from(("commands", name) for name in names & names_read(tree))
    statements = [statement for chapter in chapters for statement in trees[chapter].body]
    for statement in statements:
        uses.add_edges_from((name, used) for name in defined(statement) for used in names_read(statement))
    functions = {each.name for each in statements if isinstance(each, ast.FunctionDef | ast.ClassDef)}
    assert {"raw_weights", "jump_relu"} <= functions
    assert sorted(functions - nx.descendants(uses, "commands")) == []


def test_every_api_notebook_asserts_something():
    def asserts(cell):
        checks = re.search(r"^\s*(assert |[\w.]*\b(assert|test)_\w+\()", cell, re.MULTILINE)
        return checks and not re.match(r"#\| (export|notest)", cell)

    notebooks = sorted((REPO / "nbs" / "api").rglob("[!.]*.ipynb"))
    assert len(notebooks) > 50
    assert [each.name for each in notebooks if not any(map(asserts, code_cells(each)))] == []


def test_shapes_are_checked_under_pytest():
    assert raw_weights(torch.rand(2, 3, 4), torch.rand(5, 4)).shape == (3, 5)
    with pytest.raises(TypeCheckError, match="encoders"):
        raw_weights(torch.rand(2, 3, 4), torch.rand(5, 6))


def test_every_released_name_argument_and_flag_is_still_there(cli):
    released = json.loads((REPO / "tests" / "released.json").read_text())
    assert released["python"].keys() <= set(visionclt.__all__)
    for name, arguments in released["python"].items():
        if arguments:
            assert set(arguments.split()) <= inspect.signature(getattr(visionclt, name)).parameters.keys(), name
    for name, flags in released["commands"].items():
        status, stdout, _ = cli(name, "--help")
        listed = re.findall(r"^│[ *]{1,4}((?:--[\w-]+ )+)", stdout, re.MULTILINE)  # the help's column of flags
        assert status == 0 and set(flags.split()) <= set("".join(listed).split()), name


@pytest.mark.parametrize(
    "line", ["--help", "audit --help", "trian", "train --model m --images photso --out run", "explore rnu --out site"]
)
def test_help_and_a_mistyped_path_do_not_wait_for_pytorch(line):
    check = "import sys, visionclt.cli; visionclt.cli.main(); print({'torch', 'pandas', 'numpy'} & set(sys.modules))"
    assert run(sys.executable, "-c", check, *line.split()).endswith("set()\n")


def installed(package, site):
    "Install without dependencies, and return the content of each of visionclt's files."
    alone = ["--no-deps", "--no-build-isolation", "--no-index", "--no-compile"]
    run(sys.executable, "-m", "pip", "install", *alone, "--target", site, package)
    files = [file for folder in ("visionclt", "bin") for file in (site / folder).rglob("*") if file.is_file()]
    return {file.relative_to(site): file.read_bytes() for file in files}


def test_an_installed_package_reproduces_outside_the_checkout(copy, tiny, tmp_path):
    for line in ("init", "add .", "-c user.name=test -c user.email=test@localhost commit -m test"):
        run("git", *line.split(), cwd=copy)
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, cwd=copy)
    from_wheel = installed(next(tmp_path.glob("*.whl")), tmp_path / "site")
    assert installed(f"git+{copy.as_uri()}", tmp_path / "from git") == from_wheel
    shutil.rmtree(copy)
    assert (tmp_path / "site/visionclt/book.py").exists() and not (tmp_path / "site/visionclt/testing").exists()

    there = dict(cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})
    found = run(sys.executable, "-c", "import visionclt.files as files; print(files.resource('paper'))", **there)
    assert Path(found.strip()).is_relative_to(tmp_path / "site")
    tour = "from visionclt.book import clip_circuit; print(clip_circuit('espresso').title)"
    assert "espresso" in run(sys.executable, "-c", tour, **there)
    small = [f"models.clip={tiny / 'model'}", "runs.clip.features=32", "runs.clip.tokens=2000"]
    run(tmp_path / "site" / "bin" / "visionclt", "reproduce", "class_circuit", "--set", *small, **there)
    assert len(list(tmp_path.glob("figures/*/class_circuit.png"))) == 1
