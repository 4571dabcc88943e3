"""The pages' links, and the site's sources. `make docs` renders those."""

import re
import subprocess

import pytest
import yaml
from nbformat.v4 import new_code_cell, new_notebook

import visionclt
from scripts import site
from scripts.links import anchors, links
from scripts.notebooks import NBS, REPO, read, with_outputs
from scripts.reference import reference

WRITTEN = [*with_outputs(), *sorted(NBS.glob("*/*.md"))]


def prose(page):
    if page.suffix != ".ipynb":
        return page.read_text(encoding="utf-8")
    return "\n\n".join(cell.source for cell in read(page).cells if cell.cell_type == "markdown")


def is_ignored(file):
    "A picture with a data set's photos can be on the disk, and still be missing from every clone."
    return subprocess.run(["git", "check-ignore", "--quiet", file], cwd=REPO, capture_output=True).returncode == 0


def dead_links(page):
    dead = []
    for link in links(prose(page)):
        target = page.parent / link.file if link.file else page
        if not target.exists() or link.anchor and link.anchor not in anchors(prose(target)):
            dead.append(link.file + link.anchor)
    return dead


def test_links_lead_to_a_file_and_to_a_heading_in_it():
    pages = [REPO / "README.md", REPO / "data" / "README.md", *NBS.glob("*/*.md"), *NBS.rglob("*.ipynb")]
    found = {str(page.relative_to(REPO)): dead_links(page) for page in pages if ".ipynb_" not in str(page)}
    assert {name: dead for name, dead in found.items() if dead} == {}


def test_no_page_shows_a_picture_that_git_ignores():
    pictures = [page.parent / link.file for page in WRITTEN for link in links(prose(page)) if link.picture]
    assert pictures and [picture for picture in pictures if is_ignored(picture.resolve())] == []


def test_a_dead_link_is_found_and_code_is_not_a_link(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "## 1. What `x` does\n[a](#1-what-x-does) [`b`](page.md#gone) ![c](gone.png) [d](https://a.org/d)\n"
        "`rows[0](e)` and $[f](g)$"
    )
    assert dead_links(page) == ["page.md#gone", "gone.png"]


def test_the_site_has_every_page_and_no_api_notebook():
    assert sorted(site.pages()) == sorted([*WRITTEN, site.REFERENCE])
    parts = [page.relative_to(NBS).parts[0] for page in site.pages()]
    assert (parts[0], parts[1], parts[-2], parts[-1]) == ("index.ipynb", "book", "guide", "reference.md")


def test_the_sources_have_titles_no_directives_and_all_that_they_link_to(tmp_path):
    site.write_sources(tmp_path)
    for page in (site.place(page, tmp_path) for page in site.pages()):
        cells = [cell.source for cell in read(page).cells] if page.suffix == ".ipynb" else [prose(page)]
        assert re.match(r"---\n(.+\n)*title: ", cells[0]), page
        assert not any(re.search(r"^#\|(?! code-)", cell, re.MULTILINE) for cell in cells), page
        targets = [(page.parent / link.file).resolve() for link in links(prose(page))]
        assert [file for file in targets if not (file.exists() and file.is_relative_to(tmp_path))] == [], page


def test_a_figure_is_copied_and_a_source_file_is_named(tmp_path):
    text = r"![a](../../figures/laptop/train.png) [the list](../api/public.ipynb) [b](limits.md) $$x \tag{3}$$"
    assert site.site_text(text, NBS / "guide" / "results.md", tmp_path) == (
        r"![a](../figures/laptop/train.png) the list (`nbs/api/public.ipynb`) [b](limits.md) $$x \qquad \text{(3)}$$"
    )
    assert (tmp_path / "figures" / "laptop" / "train.png").exists()


@pytest.mark.parametrize(
    "source, shown", [("#| export\nx = 1", ["x = 1"]), ("#| default_exp a", []), ("#| hide\nx = 1", [])]
)
def test_directives_do_not_show(source, shown):
    assert [cell.source for cell in site.shown_cells(new_notebook(cells=[new_code_cell(source)]))] == shown


def test_neighbouring_imports_fold_into_one_cell():
    cells = [new_code_cell(source) for source in ("import a", "from b import (\n    c,\n)", "import d\nd.e()")]
    folded, kept = site.with_imports_folded(cells)
    assert folded.source.endswith("Imports\nimport a\n\nfrom b import (\n    c,\n)") and kept is cells[2]


def test_the_reference_has_the_public_names_alone():
    text = reference()
    assert re.findall(r"^## (.*)", text, re.MULTILINE) == visionclt.__all__
    assert (
        "evaluate(run, *, images, device=None)" in text
        and "| `Edit.zero(run, concepts, *, patches=None)` | Switch" in text
    )
    assert " at 0x" not in text


def test_the_citation_has_this_version():
    citation = yaml.safe_load((REPO / "CITATION.cff").read_text(encoding="utf-8"))
    assert citation["version"] == visionclt.__version__
