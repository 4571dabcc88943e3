import io
import os
import shutil
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import jaxtyping
import pytest
from shapes import calls, check_shapes

os.environ["MPLBACKEND"] = "Agg"
REPO = Path(__file__).parent.parent
check_shapes()


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    "A cache folder of the tests' own, so that they neither read nor fill the user's."
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VISIONCLT_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session")
def shared_data():
    "The folder of real photos beside the checkout."
    folder = REPO.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs real photos in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def cli():
    "Run the command line in this process: `status, stdout, stderr = cli('evaluate', run, '--json')`."
    from visionclt.cli import main

    def run(*arguments):
        with redirect_stdout(io.StringIO()) as stdout, redirect_stderr(io.StringIO()) as stderr:
            status = main([str(argument) for argument in arguments])
        return Outcome(status, stdout.getvalue(), stderr.getvalue())

    return run


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    "A folder with the tiny `model`, its `images` and an indexed run, `clt`. Tests that change the run copy it first."
    from visionclt.testing.models import tiny_run

    folder = tmp_path_factory.mktemp("tiny")
    tiny_run(folder).build_index()
    return folder


@pytest.fixture(scope="session")
def refused(cli):
    "Run a command that must end with status 2 and one line on stderr, and return that line."

    def run(*arguments):
        status, stdout, stderr = cli(*arguments)
        assert (status, stdout, len(stderr.splitlines())) == (2, "", 1), stderr
        return stderr

    return run


@pytest.fixture(autouse=True)
def shapes_are_checked_afresh():
    calls.clear()


@pytest.fixture(autouse=True)
def compiled_without_checks(request, monkeypatch):
    "torch.compile cannot follow a check of shapes, so a test with `compiled` in its name goes without."
    if "compiled" in request.node.name:
        monkeypatch.setattr(jaxtyping.config, "jaxtyping_disable", True)
        monkeypatch.setattr(jaxtyping, "jaxtyped", lambda typechecker: lambda inner_function: inner_function)


@pytest.fixture(scope="module")
def browser():
    "Headless Chromium."
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
