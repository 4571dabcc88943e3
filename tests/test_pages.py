"""The explorer and the circuit pages, opened from disk in headless Chromium."""

import base64
import io
import re
import shutil
from dataclasses import replace
from itertools import combinations
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import visionclt
from visionclt.circuits.graph import Circuit, Node
from visionclt.clt.model import Concept
from visionclt.testing.models import LABELS, tiny_images, tiny_model
from visionclt.viz.layout import lay_out, simplify, wrap
from visionclt.viz.page import circuit_page

MARKUP = "<img src=x onerror=alert(1)>"
LONG = "a name that is far too long for one line of a card, with an Unterwasserlandschaftsaufnahme"
WORDS = {
    "husky": ["L0/1"],
    "blue sky": ["L0/2", "L1/9"],
    "sky": ["L1/9", "L0/3"],
    "stripes": ["L2/4"],
    "leaf": ["L2/5"],
}
WIDTHS = pytest.mark.parametrize("width", [1280, 390])


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    "Every kind of page, for a run in which a class, a file and the concepts are named with markup."
    folder, labels = tmp_path_factory.mktemp("pages"), [MARKUP, *LABELS[1:]]
    images = tiny_images(folder / "images", 20, labels)
    photo = (images / MARKUP / "000.png").rename(images / MARKUP / f"{MARKUP}.png")
    sizes = dict(features=64, l0=6, tokens=10_000, batch=256)
    run = visionclt.train(model=tiny_model(folder / "model", labels), images=images, out=folder / "run", **sizes)
    concepts = visionclt.explain(run, photo, out=folder / "explain").concepts
    for concept in concepts:
        visionclt.name_concept(run, str(concept), f"</script>{MARKUP}")
    visionclt.name_concept(run, str(concepts[0]), LONG)
    explained = visionclt.explain(run, photo, out=folder / "explain", classes=MARKUP)
    visionclt.class_circuit(run, classes=MARKUP, images=images, out=folder / "circuit")
    visionclt.find_circuit(model=run, task=images, classes=MARKUP, out=folder / "smartcirc", size=12, steps=10)
    visionclt.explore(run, out=folder / "bare site", photos=False)
    visionclt.explain(run, photo, out=folder / "bare page", photos=False)
    write(folder / "lead", with_lead(explained))
    write(folder / "chain", circuit_page(chain()))

    visionclt.name_concept(run, "L2/60", "my sky")
    visionclt.name_concept(run, "L2/61", "德国牧羊犬")
    matches = {word: list(map(Concept.parse, found)) for word, found in WORDS.items()}
    with patch("visionclt.viz.explorer.word_matches", return_value=matches):
        visionclt.explore(run, out=folder / "site")
    run.build_index(3)
    visionclt.explore(run, out=folder / "small site")
    return folder


def write(folder, page):
    folder.mkdir()
    (folder / "index.html").write_text(page, encoding="utf-8")


def with_lead(circuit):
    "A page whose only evidence is its least important concept, and whose lead also points to the next to least."
    nodes = [replace(n, details={k: v for k, v in n.details.items() if k != "evidence"}) for n in circuit.nodes]
    last, other, *_ = sorted((n for n in nodes if n.kind == "feature"), key=lambda n: abs(n.details["ablation"]))
    last.details["evidence"] = 3
    dot = "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'/>"
    lead = f'<p style="height:1500px"><b data-concept="{other.id}">weak</b><img class="zoom" src="{dot}"></p>'
    return circuit_page(replace(circuit, nodes=nodes), lead=lead)


def chain():
    "L0/0 → L1/0 → L2/0 → the answer, beside a large error and a concept with a high score and no effect."
    effects = {(0, 0): -0.5, (1, 0): -0.25, (2, 0): -0.75, (2, 1): 1e-7}
    nodes = [Node("feature", *at, 1 + 9 * at[1], details={"ablation": effect}) for at, effect in effects.items()]
    nodes += [
        Node("error", 0, 0, 99),
        Node("error", 1, 0, 99),
        Node("input", -1, 0, 1),
        Node("logit", 3, 0, 1, label="x"),
    ]
    edges = [
        ("L0/0", "L1/0", 3e3),
        ("L0/error0", "L1/0", 1e3),
        ("L1/0", "L2/0", -7.5e-6),
        ("L1/error0", "L2/0", 7.5e-6),
    ]
    return Circuit(nodes, [*edges, ("input0", "L0/0", 1), ("L2/0", "logit0", 9), ("L2/1", "logit0", 1)], "A chain")


@pytest.fixture
def visit(browser, built):
    "Open a page. At the end it must have had no error, no dialog, and no request outside its folder."
    page, faults = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    for event in ("pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    # Leaving a page aborts the photos that are still loading.
    page.on("requestfailed", lambda request: "ABORTED" in request.failure or faults.append(request))

    def open_page(name, address="", width=1280):
        inside = ((built / name).as_uri() + "/", "data:")
        page.on("request", lambda request: request.url.startswith(inside) or faults.append(request.url))
        page.set_viewport_size({"width": width, "height": 720})
        page.goto((built / name / "index.html").as_uri() + address)
        return page

    yield open_page
    assert not faults and not page.locator("img[src=x]").count()
    page.close()


def ids(page, selector, attribute="data-id"):
    return [element.get_attribute(attribute) for element in page.locator(selector).all()]


def card(page, name):
    return page.locator(f'.card[data-id="{name}"]')


def merge(page, members, name):
    page.click("#group")
    for member in members:
        card(page, member).locator("input").check()
    page.fill("#group-name", name)
    page.click("#merge")


def click_line(page, name):
    line = page.locator(f'.line[data-id="{name}"] .stroke')
    line.scroll_into_view_if_needed()
    middle = "path => path.getPointAtLength(path.getTotalLength() / 2).matrixTransform(path.getScreenCTM())"
    page.mouse.click(*line.evaluate(f"path => {{ const point = ({middle})(path); return [point.x, point.y] }}"))


GEOMETRY = """() => {
  const cards = [...document.querySelectorAll(".card")].map((card) => [card.dataset.id, card.getBoundingClientRect()]);
  const within = (box, x, y) => box.left + 1 < x && x < box.right - 1 && box.top + 1 < y && y < box.bottom - 1;
  const crossed = new Set();
  for (const path of document.querySelectorAll(".line .stroke")) {
    for (let along = 0; along < path.getTotalLength(); along += 4) {
      const { x, y } = path.getPointAtLength(along).matrixTransform(path.getScreenCTM());
      for (const [id, box] of cards) if (within(box, x, y)) crossed.add(`${path.parentNode.dataset.id} ${id}`);
    }
  }
  const names = [...document.querySelectorAll(".card .face, .card .name, .card .facts")];
  const cut = names.filter((name) => name.scrollWidth > name.clientWidth || name.scrollHeight > name.clientHeight + 1);
  const width = document.documentElement.scrollWidth;
  return { crossed: [...crossed], cut: cut.map((name) => name.textContent), width };
}"""


@WIDTHS
@pytest.mark.parametrize("name, address", [("explain", ""), ("circuit", ""), ("smartcirc", ""), ("site", "#class/1")])
def test_no_line_runs_behind_a_card_and_no_name_is_cut(visit, name, address, width):
    page = visit(name, address, width)
    clean = {"crossed": [], "cut": [], "width": width}
    expect(page.locator(".line").nth(2)).to_be_attached()
    assert page.evaluate(GEOMETRY) == clean
    page.locator("#prune").fill(str(min(24, int(page.get_attribute("#prune", "max")))))
    assert page.evaluate(GEOMETRY) == clean
    mergeable = ids(page, ".card.feature, .card.head")
    merge(page, [mergeable[0], mergeable[-1]], MARKUP)
    expect(page.locator(".card.group .name")).to_have_text(MARKUP)
    assert page.evaluate(GEOMETRY) == clean


@WIDTHS
@pytest.mark.parametrize("name", ["explain", "circuit", "smartcirc"])
def test_the_answer_is_at_the_top_of_the_graph(visit, name, width):
    page = visit(name, width=width)
    expect(page.locator("h1")).to_contain_text(MARKUP)
    page.locator(".circuit").evaluate("circuit => circuit.scrollIntoView()")
    expect(page.locator(".card.logit")).to_be_in_viewport(ratio=1)
    assert not any(text in page.inner_text("body") for text in ("Algorithm 1", "input0", "logit0", "e+0", "0.0000"))


def test_the_page_lays_out_as_the_picture_does(visit):
    page, random = visit("chain"), np.random.default_rng(0)
    for trial in range(12):
        columns = [[f"{column}.{row}" for row in range(random.integers(1, 6))] for column in range(6)]
        names = [name for column in columns for name in column]
        # Boxes of one size have many ties to break.
        sizes = {name: [1.0, 1.0] if trial % 2 else random.uniform(0.3, 1.5, 2).tolist() for name in names}
        edges = [[a, b] for a, b in combinations(names, 2) if a[0] < b[0] and random.random() < 0.2]
        arguments = [columns, sizes, edges, 0.4, 5 if trial % 3 else np.inf]
        ours, theirs = lay_out(*arguments), page.evaluate("given => layOut(...given)", arguments)
        np.testing.assert_allclose([theirs["centres"][name] for name in names], list(ours.centres.values()), atol=1e-6)
        np.testing.assert_allclose(np.concatenate(theirs["routes"]), np.concatenate(ours.routes), atol=1e-6)
        assert page.evaluate("given => wrap(...given)", [names, sizes, 4]) == wrap(names, sizes, 4)


def test_no_result_holds_an_absolute_path(built):
    files = [
        file for file in built.glob("*/**/*") if file.relative_to(built).parts[0] not in ("run", "model", "images")
    ]
    assert built / "smartcirc" / "scores.csv" in files
    assert [file for file in files if file.is_file() and str(built).encode() in file.read_bytes()] == []


@pytest.mark.parametrize("name", ["circuit", "smartcirc"])
def test_the_page_draws_the_nodes_and_edges_of_the_picture(visit, built, name):
    page = visit(name, "#?show=9")
    shown = simplify(Circuit.load(built / name / "circuit.json"), 10)
    assert sorted(ids(page, ".card")) == sorted(node.id for node in shown.nodes)
    assert sorted(ids(page, ".line")) == sorted(f"{source},{target}" for source, target, _ in shown.edges)


def test_a_concept_has_one_number_and_errors_stay_out_of_the_way(visit):
    page = visit("chain", "#?show=4")
    assert ids(page, "#panel .row", "data-to") == ["L2/0", "L0/0", "L1/0"]
    expect(page.locator("#panel .row .number")).to_have_text(["0.75", "0.50", "0.25"])
    expect(card(page, "L1/0").locator(".number")).to_have_text("0.25")
    card(page, "L1/0").click()
    expect(page.locator("#worth")).to_have_text("0.25 score lost without it")
    assert ids(page, "#panel .row", "data-to") == ["L0/0", "L2/0"]
    expect(page.locator("#panel .row > b")).to_have_text(["75%", "lowers, 50%"])
    expect(page.locator("#panel")).to_contain_text("What no concept captures makes up 25%")
    page.locator("#panel .row").first.click()
    expect(page.locator("#panel h2")).to_have_text("L0/0")


def test_merging_keeps_numbers_and_directions(visit):
    page = visit("chain", "#?show=4")
    merge(page, ["L0/0", "L2/0"], "a: b, c & d")
    page.reload()
    expect(page.locator(".card.group .name")).to_have_text("a: b, c & d")
    expect(page.locator("#panel .row .number")).to_have_text(["0.75", "0.50"])
    assert ids(page, ".line.backward") == ["group1,L1/0"]
    tip, middle = (each.bounding_box() for each in (page.locator(".backward .arrow"), card(page, "L1/0")))
    assert tip["y"] + tip["height"] == pytest.approx(middle["y"], abs=1.5)
    page.locator('#panel .row[data-to="L0/0"]').click()
    expect(page.locator("#worth")).to_contain_text("0.50")
    expect(page.locator('#panel .row[data-to="L1/0"] > b')).to_have_text("75%")
    page.locator(".card.group").click()
    page.get_by_role("button", name="Ungroup").click()
    expect(page.locator(".card")).to_have_count(5)


def test_a_card_that_is_not_on_screen_comes_with_its_way_to_the_answer(visit):
    page = visit("chain", "#L0/0?show=1")
    assert sorted(ids(page, ".line")) == ["L0/0,L1/0", "L1/0,L2/0", "L2/0,logit0"]


def test_a_line_opens_and_the_address_keeps_it(visit):
    page = visit("chain")
    page.locator("#prune").fill("3")
    click_line(page, "L1/0,L2/0")
    page.reload()
    expect(page.locator("#panel")).to_contain_text("The first lowers the second, by 50%")
    expect(page.locator(".card")).to_have_count(4)


@pytest.mark.parametrize(
    "address", ["#L99/1", "#?card=L99/1", "#?line=a,b", "#?show=lots", "#?group=L99/1,L0/0:a", "#%"]
)
def test_a_wrong_address_of_a_circuit_gets_a_message(visit, address):
    page = visit("chain", address)
    expect(page.locator("#notice")).to_be_visible()
    expect(page.locator(".card.feature")).to_have_count(4)


def test_the_keyboard_reaches_a_cards_details_and_comes_back(visit):
    page = visit("explain")
    face = page.locator(".card.feature .face").nth(3)
    face.focus()
    page.keyboard.press("Space")
    expect(page.locator("#panel h2")).to_be_focused()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.locator("dialog .tile").first.bounding_box()["width"] > 500
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    expect(page.locator("#worth")).to_be_visible()
    page.keyboard.press("Escape")
    expect(face).to_be_focused()
    expect(page.locator("#worth")).to_have_count(0)


def test_a_phone_shows_a_card_with_its_details(visit):
    page = visit("explain", width=390)
    chosen = page.locator(".card.feature").last
    chosen.click()
    expect(page.locator("#worth")).to_be_in_viewport()
    expect(chosen).to_be_in_viewport(ratio=1)
    assert chosen.bounding_box()["y"] + chosen.bounding_box()["height"] < page.locator("#panel").bounding_box()["y"]


def test_a_spot_lists_the_concepts_that_are_outlined_there(visit):
    page = visit("explain")
    page.locator("#spots").click(position={"x": 300, "y": 10})
    page.reload()
    nodes = page.evaluate("DATA.nodes.filter((node) => node.own?.[0].patches)")
    # The tiny model's grid has four columns, so that is the fourth patch.
    firing = [node["id"] for node in nodes if bytes.fromhex(node["own"][0]["patches"])[0] & 0b10000]
    assert firing and ids(page, "#panel .row", "data-to") == firing


@WIDTHS
def test_a_lead_opens_cards_and_enlarges_pictures(visit, width):
    page = visit("lead", "#?show=1", width)
    expect(page.locator("h1, #lead, h2.second").last).to_have_text("How the concepts connect")
    expect(page.locator(".card.feature .badge")).to_have_text("3")
    expect(page.locator("#panel .row")).to_have_count(0)
    page.click("img.zoom")
    assert page.locator("dialog img").bounding_box()["width"] > 300
    page.keyboard.press("Escape")
    page.click("[data-concept]")
    expect(card(page, page.get_attribute("[data-concept]", "data-concept"))).to_be_in_viewport(ratio=1)
    expect(page.locator("#worth")).to_be_in_viewport()


def test_a_circuit_works_in_a_notebooks_frame(visit):
    page = visit("chain")
    page.set_content(chain()._repr_html_())
    page.frame_locator("iframe").locator('.card[data-id="L1/0"]').click()
    expect(page.frame_locator("iframe").locator("#worth")).to_contain_text("0.25")


@pytest.mark.parametrize(
    "query, found",
    [
        ("sky", ["L2/60", "L1/9", "L0/3", "L0/2"]),
        ("Skies", ["L2/60", "L1/9", "L0/3", "L0/2"]),
        ("blue sky", ["L0/2", "L1/9"]),
        ("stripe", ["L2/4"]),
        ("leaves", ["L2/5"]),
        ("牧羊", ["L2/61"]),
        ("l1/7", ["L1/7"]),
    ],
)
def test_search_finds_whole_words_best_first(visit, query, found):
    page = visit("site")
    page.fill("#search", query)
    assert ids(page, ".entry .strip") == found


def test_a_search_that_finds_nothing_says_what_to_try(visit):
    page = visit("site", "#?layer=0&q=L2/7")
    assert ids(page, ".entry .strip") == ["L2/7"]
    for query, words in {
        "L99/1": "go from L0/0 to L2/63",
        "leaf": "Other layers have 1",
        "hsuky": "find RUN --text",
    }.items():
        page.fill("#search", query)
        expect(page.locator("#nothing")).to_contain_text(words)
    page.locator("#nothing").get_by_role("link", name="husky").click()
    expect(page.locator(".entry")).to_contain_text("L0/1")


def test_a_search_leads_to_the_class_of_that_name_only(visit):
    page = visit("site", f"#?q={LABELS[1]}")
    expect(page.locator(".chips a")).to_have_text([f"Circuit for {LABELS[1]}"])
    page.fill("#search", "onerror")
    page.get_by_role("link", name="Classes with this in their name").click()
    expect(page.locator("#classes a")).to_have_text([MARKUP])


def test_back_returns_to_the_same_results_and_place(visit):
    page = visit("site")
    expect(page.locator("#total")).to_have_text("192 concepts")
    page.select_option("#layer", "layer 1")
    page.select_option("#order", "by number")
    page.get_by_role("button", name="Show more").click()
    page.locator(".entry").nth(55).scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    page.locator(".entry").nth(55).click()
    page.reload()
    expect(page.locator(".page > h2")).to_contain_text("L1/55")
    page.go_back()
    expect(page.locator(".entry")).to_have_count(64)
    assert page.evaluate("scrollY") == place > 1000
    page.fill("#search", "sky")
    page.reload()
    assert ids(page, ".entry .strip") == ["L1/9"]


@WIDTHS
def test_a_concepts_page_has_large_photos_and_leads_on(visit, width):
    page = visit("site", "#?layer=1&q=script", width)
    expect(page.locator(".entry").first).to_contain_text(f"</script>{MARKUP}")
    page.locator(".entry").first.click()
    expect(page.locator(".examples img").first).to_have_js_property("naturalWidth", 32)
    assert page.locator(".examples .tile").first.bounding_box()["width"] > 140
    page.locator("#upstream .entry").first.click()
    expect(page.locator(".page > h2")).to_contain_text("L0/")
    expect(page.locator("footer")).to_contain_text("copies of photos")


def test_classes_have_their_own_circuits(visit):
    page, circuits = visit("site"), []
    for name in (MARKUP, LABELS[1]):
        page.get_by_role("link", name="Classes").click()
        page.fill("#filter", name[:4])
        page.locator("#classes a").click()
        expect(page.locator(".page > h2")).to_have_text(f"Concept circuit for {name}")
        expect(page.locator("#few")).to_have_count(0)
        circuits.append(set(ids(page, ".card")))
    assert min(map(len, circuits)) > 3 and len(circuits[0] & circuits[1]) <= 1

    page.locator(".card").first.click()
    page.reload()
    expect(page.locator("#panel #upstream")).to_be_visible()
    in_circuit = page.locator("#upstream .entry").all_inner_texts()
    page.get_by_role("link", name="Open its own page").click()
    expect(page.locator("#panel")).to_have_count(0)
    assert page.locator("#upstream .entry").all_inner_texts() == in_circuit


def test_classes_with_one_indexed_photo_or_none_say_so(visit):
    page = visit("small site", "#classes")
    expect(page.locator("#absent")).to_contain_text("3 photos, and 1 class has none")
    page.locator("#classes a").first.click()
    expect(page.locator("#few")).to_contain_text("only one indexed photo")


@pytest.mark.parametrize(
    "address, words",
    [
        ("#L99/1", "no concept L99/1"),
        ("#L0/64", "no concept L0/64"),
        ("#class/pizza", "no class “pizza”"),
        ("#class/99", "no class “99”"),
        (f"#class/{LABELS[1]}", f"Concept circuit for {LABELS[1]}"),
        ("#nowhere", "no page “nowhere”"),
        ("#?layer=99", "goes from 0 to 2"),
    ],
)
def test_an_address_of_the_explorer_gets_an_answer(visit, address, words):
    expect(visit("site", address).locator("body")).to_contain_text(words, use_inner_text=True)


@pytest.mark.parametrize("address, file", [("", "1-0.js"), ("#L1/0", "1-0.js"), ("#class/0", "class-0.js")])
@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_text("loaded(")])
def test_a_data_file_that_fails_to_load_is_named(browser, built, tmp_path, address, file, damage):
    site = shutil.copytree(built / "site", tmp_path / "site")
    damage(site / "data" / file)
    page = browser.new_page()
    page.goto((site / "index.html").as_uri() + (address or "#?layer=1"))
    expect(page.get_by_role("alert")).to_contain_text(f"data/{file} is missing or damaged")
    page.close()


@pytest.mark.parametrize("name", ["bare site", "bare page"])
def test_pages_without_photos(visit, built, name):
    page = visit(name)
    expect(page.locator(".strip .inside").first).to_be_visible()
    expect(page.locator("footer")).not_to_contain_text("copies of photos")
    texts = [file.read_bytes() for file in (built / name).rglob("*.*") if file.suffix != ".png"]
    assert not any(mark in text for text in texts for mark in (b"JFIF", b"001.png"))
    # The evidence is drawn on grey, whereas the tiny photos are all in strong colours.
    for content in re.findall(rb"data:image/\w+;base64,([\w+/=]+)", b"".join(texts)):
        pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(content))))
        assert np.median(np.ptp(pixels, axis=-1)) < 20
