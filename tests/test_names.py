"""Names, search by meaning and the words of cues: with a tiny namer, with none, and with the real one."""

import shutil

import pytest
import torch
from PIL import Image
from playwright.sync_api import expect

import visionclt
from visionclt.concepts import namer
from visionclt.concepts import names as describe
from visionclt.concepts import names as search
from visionclt.concepts.namer import VOCABULARY
from visionclt.concepts.names import read_meanings
from visionclt.errors import InputError
from visionclt.runs.config import MEANINGS
from visionclt.testing.models import tiny_namer


@pytest.fixture
def run(tiny, tmp_path):
    return visionclt.load_run(shutil.copytree(tiny / "clt", tmp_path / "run", ignore=shutil.ignore_patterns(MEANINGS)))


@pytest.fixture
def with_namer(monkeypatch):
    for module in (describe, search):
        monkeypatch.setattr(module, "find_namer", lambda *_: tiny_namer())


def cut_off(monkeypatch):
    def unreachable(*_):
        raise InputError("It cannot be reached.")

    monkeypatch.undo()
    monkeypatch.setattr(namer, "_SMALLEST", 1)
    monkeypatch.setattr(namer, "load_backbone", unreachable)


def colours(run, concepts):
    codes = run.index.codes
    return {codes.classes[codes.labels[run.index.top_images(concept, 1)[0]]] for concept in concepts}


def test_a_users_word_becomes_a_name_and_their_own_names_stay(cli, run, with_namer, tmp_path):
    visionclt.name_concept(run, "L2/0", "mine")
    (tmp_path / "words.txt").write_text("Lemon\r\n", encoding="utf-8-sig")
    status, stdout, _ = cli("describe", run.path, "--words", tmp_path / "words.txt")
    found = visionclt.find_concepts(run, text="lemon", count=2)
    assert status == 0 and "model-labelled" in stdout
    assert set(found.name) == {"lemon"} and colours(run, found.concept) == {"yellow"}
    assert visionclt.find_concepts(run, text="mine").concept[0] == "L2/0"


def test_a_phrase_outside_the_vocabulary_finds_concepts_that_are_not_called_so(run, with_namer):
    found = visionclt.find_concepts(run, text="lemon", count=3)
    assert "lemon" not in VOCABULARY and "lemon" not in set(found.name)
    assert colours(run, found.concept) == {"yellow"}


def test_names_are_made_once_and_again_if_their_file_is_damaged(run, with_namer):
    visionclt.find_concepts(run, text="fire")
    first = (run.path / MEANINGS).stat().st_mtime_ns
    names = read_meanings(run).names
    visionclt.find_concepts(run, text="sky")
    assert (run.path / MEANINGS).stat().st_mtime_ns == first
    (run.path / MEANINGS).write_bytes((run.path / MEANINGS).read_bytes()[:-9])
    visionclt.find_concepts(run, text="sky")
    assert read_meanings(run).names == names


def test_with_no_network_everything_else_works(cli, run, tiny, tmp_path, monkeypatch):
    cut_off(monkeypatch)
    status, stdout, stderr = cli("explain", run.path, tiny / "images" / "blue" / "000.png", "--out", tmp_path / "why")
    assert status == 0 and "blue area" in stdout and "pixels and classes alone" in stderr
    assert colours(run, visionclt.find_concepts(run, text="blue", count=3).concept) == {"blue"}


def test_words_come_once_the_namer_loads(run, monkeypatch):
    cut_off(monkeypatch)
    with pytest.warns(UserWarning, match="did not load"):
        assert visionclt.find_concepts(run, text="fire").empty
    monkeypatch.setattr(describe, "find_namer", lambda *_: tiny_namer())
    assert colours(run, visionclt.find_concepts(run, text="fire", count=3).concept) == {"red"}


def test_with_no_network_stored_words_are_searched_and_not_lost(cli, run, with_namer, monkeypatch):
    visionclt.describe_concepts(run)
    cut_off(monkeypatch)
    status, _, stderr = cli("describe", run.path)
    assert status == 2 and "The names are unchanged" in stderr
    assert colours(run, visionclt.find_concepts(run, text="fire", count=3).concept) == {"red"}


@pytest.mark.parametrize("width", [1280, 390])
def test_the_page_has_the_evidence(browser, run, tiny, tmp_path, with_namer, width):
    blue, green = (tiny / "images" / name / "000.png" for name in ("blue", "green"))
    circuit = visionclt.explain(run, blue, beside=green, out=tmp_path / "why")
    first, second = circuit.details["evidence"]
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto((tmp_path / "why" / "index.html").as_uri())
    expect(page.locator(".verdict")).to_have_text([first["verdict"], second["verdict"]])
    sizes = page.locator("#lead section").first.locator(".size")
    expect(sizes).to_have_text([f"{piece['size']:.1f}" for piece in first["pieces"]])
    assert first["pieces"] and page.evaluate("document.documentElement.scrollWidth") <= width
    page.locator("[data-concept]").first.click()
    expect(page.locator(".panel h2")).to_contain_text(first["pieces"][0]["concepts"][0])
    page.close()


def test_the_real_namer_tells_two_halves_of_a_picture_apart():
    real = namer.Namer(visionclt.load_backbone(namer.NAMER, "cpu"))
    picture = Image.new("RGB", (448, 224))
    for left, name in [(0, "tabby cat"), (224, "brick wall")]:
        picture.paste(visionclt.bundled_photo(name).resize((224, 224)), (left, 0))
    halves = real.embed(real.pooled(real.read([picture])[0], torch.eye(2)[:, None]))
    words = ["cat", "brick", "water", "text"]
    assert [words[best] for best in (halves @ real.words(words).T).argmax(1)] == ["cat", "brick"]
