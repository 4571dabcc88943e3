"""The explorer and the circuit pages, opened from disk in headless Chromium, and the widget in JupyterLab."""

import base64
import io
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from unittest.mock import patch

import nbformat
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import visionclt
from visionclt.circuits.graph import Ablation, Carried, Circuit, Node, group_of
from visionclt.clt.model import Concept
from visionclt.testing.models import LABELS, tiny_images, tiny_model
from visionclt.viz.diagram import make_diagram
from visionclt.viz.page import MOST_BOXES, circuit_page
from visionclt.viz.shots import CircuitPhotos

MARKUP = "<img src=x onerror=alert(1)>"
LONG = "a name that is far too long for one line of a box, with an Unterwasserlandschaftsaufnahme"
WORDS = {
    "husky": ["L0/1"],
    "blue sky": ["L0/2", "L1/9"],
    "sky": ["L1/9", "L0/3"],
    "stripes": ["L2/4"],
    "leaf": ["L2/5"],
    "shark": [],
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
    run.build_index(6)
    visionclt.explore(run, out=folder / "small site")
    return folder


def write(folder, page):
    folder.mkdir()
    (folder / "index.html").write_text(page, encoding="utf-8")


def with_lead(circuit):
    dot = "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'/>"
    link = f'<b data-concept="{circuit.concepts[-1]}">weak</b><img class="zoom" src="{dot}">'
    return circuit_page(circuit, lead=f'<p style="margin-top:1500px">{link}</p>')


def chain():
    "L0/0 → L1/0 → L2/0 → the answer. The first and the last are one group, and attention carries the first edge."
    effects = {(0, 0): -0.5, (1, 0): -0.25, (2, 0): -0.75, (2, 1): 1e-7}
    nodes = [Node("feature", *at, 1 + 9 * at[1], details={"ablation": effect}) for at, effect in effects.items()]
    group = replace(group_of([nodes[0], nodes[2]], "a: b, c & d", "user"), ablation=-1.5, probability=0.4)
    nodes += [Node("error", 0, 0, 99), Node("error", 1, 0, 99), Node("logit", 3, 0, 1, label="x")]
    edges = [
        ("L0/0", "L1/0", 3e3),
        ("L0/error0", "L1/0", 1e3),
        ("L1/0", "L2/0", -7.5e-6),
        ("L1/error0", "L2/0", 7.5e-6),
        ("L2/0", "logit0", 9),
        ("L2/1", "logit0", 1),
    ]
    carried = {("L0/0", "L1/0"): Carried(3e3, [[0.0, 1.0], [0.0, 0.4]]), ("L1/0", "L2/0"): Carried(0.0)}
    test = Ablation("x", 4, before=0.93, after=0.04, given_before=1, given_after=0, answer="y")
    return Circuit(nodes, edges, "A chain", groups=[group], carried=carried, ablation=test, error_share=0.3)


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


def box(page, name):
    return page.locator(f'.box[data-id="{name}"]')


def click_line(page, name):
    line = page.locator(f'.line[data-id="{name}"] .stroke')
    # Lines cross further on. Where they leave a box, they run side by side.
    start = "path.getPointAtLength(0.04).matrixTransform(path.getScreenCTM())"
    line.evaluate(f"path => scrollBy(0, {start}.y - 200)")
    page.mouse.click(*line.evaluate(f"path => [{start}.x, {start}.y]"))


GEOMETRY = """() => {
  const boxes = [...document.querySelectorAll(".box")].map((box) => [box.dataset.id, box.getBoundingClientRect()]);
  const within = (box, x, y) => box.left + 1 < x && x < box.right - 1 && box.top + 1 < y && y < box.bottom - 1;
  const crossed = new Set();
  for (const path of document.querySelectorAll(".graph .stroke")) {
    for (let along = 0; along < path.getTotalLength(); along += 0.04) {
      const { x, y } = path.getPointAtLength(along).matrixTransform(path.getScreenCTM());
      for (const [id, box] of boxes) if (within(box, x, y)) crossed.add(`${path.parentNode.dataset.id} ${id}`);
    }
  }
  const names = [...document.querySelectorAll(".box")];
  const cut = names.filter((name) => name.scrollWidth > name.clientWidth || name.scrollHeight > name.clientHeight + 1);
  const width = document.documentElement.scrollWidth;
  return { crossed: [...crossed], cut: cut.map((name) => name.textContent), width };
}"""


@WIDTHS
@pytest.mark.parametrize("name, address", [("explain", ""), ("circuit", ""), ("smartcirc", ""), ("site", "#class/1")])
def test_no_line_runs_behind_a_box_and_no_name_is_cut(visit, name, address, width):
    page = visit(name, address, width)
    expect(page.locator(".graph .line").nth(1)).to_be_attached()
    assert page.evaluate(GEOMETRY) == {"crossed": [], "cut": [], "width": width}
    assert not any(text in page.inner_text("body") for text in ("input0", "logit0", "e+0", "0.0000", "undefined"))
    if name != "site":
        expect(page.locator("h1")).to_contain_text(MARKUP)


@WIDTHS
def test_a_page_opens_with_its_test(visit, width):
    page = visit("chain", width=width)
    expect(page.locator(".sentence")).to_have_text(chain().ablation.sentence())
    expect(page.locator(".sentence")).to_be_in_viewport(ratio=1)
    expect(page.locator(".rest")).to_contain_text("30% passes through errors")


def test_no_result_holds_an_absolute_path(built):
    files = [
        file for file in built.glob("*/**/*") if file.relative_to(built).parts[0] not in ("run", "model", "images")
    ]
    assert built / "smartcirc" / "scores.csv" in files
    assert [file for file in files if file.is_file() and str(built).encode() in file.read_bytes()] == []


@pytest.mark.parametrize("name", ["circuit", "smartcirc"])
def test_the_page_draws_the_boxes_and_lines_of_the_picture(visit, built, name):
    page = visit(name)
    diagram = make_diagram(Circuit.load(built / name / "circuit.json"), CircuitPhotos(), MOST_BOXES)
    assert sorted(ids(page, ".box")) == sorted(each.id for each in diagram.boxes)
    assert sorted(ids(page, ".graph .line")) == sorted(f"{line.source},{line.target}" for line in diagram.lines)


def test_a_box_opens_to_its_concepts_and_all_of_its_lines(visit):
    page = visit("chain")
    assert sorted(ids(page, ".box")) == ["L1/0", "L2/1", "group L0/0", "logit0"]
    expect(box(page, "group L0/0").locator(".effect")).to_have_text("without it: 40% (−1.5)")
    box(page, "group L0/0").click()
    page.reload()
    expect(page.locator(".panel h2")).to_contain_text("a: b, c & d")
    assert ids(page, ".panel .row", "data-to") == ["L0/0", "L2/0", "L1/0", "L1/error0", "logit0", "L1/0"]
    expect(page.locator(".panel .row > b")).to_have_text(["lowers, 50%", "50%", "90%", "75%"])
    page.locator(".panel .row").first.click()
    expect(page.locator(".worth")).to_have_text("without it: −0.50")
    assert ids(page, ".chosen") == ["group L0/0"]


def test_a_line_says_whether_attention_carries_it_and_from_where(visit):
    page = visit("chain")
    assert ids(page, ".graph .carried") == ["group L0/0,L1/0"]
    click_line(page, "L1/0,group L0/0")
    page.reload()
    expect(page.locator(".panel")).to_contain_text("The first lowers the second, by 50%")
    expect(page.locator(".panel")).to_contain_text("stays on the same token")
    click_line(page, "group L0/0,L1/0")
    darkness = "(canvas, [x, y]) => canvas.getContext('2d').getImageData(x, y, 1, 1).data[3]"
    none, weak, peak = (page.locator(".panel canvas").evaluate(darkness, at) for at in ([5, 5], [155, 155], [155, 5]))
    assert none > weak > peak == 0


def test_on_a_phone_a_tap_opens_the_line_under_it(visit):
    page = visit("smartcirc", width=390)
    lines = ids(page, ".graph .line")
    opened = []
    for line in lines:
        click_line(page, line)
        opened += ids(page, ".line.near")
        page.keyboard.press("Escape")
    assert len(lines) > 8 and opened == lines


@pytest.mark.parametrize("address", ["#L99/1", "#?box=L99/1", "#?line=a,b", "#%"])
def test_a_wrong_address_of_a_circuit_gets_a_message(visit, address):
    page = visit("chain", address)
    expect(page.locator("#notice")).to_be_visible()
    expect(page.locator(".box")).to_have_count(4)


def test_the_keyboard_reaches_the_details_of_a_box_and_comes_back(visit):
    page = visit("explain")
    chosen = page.locator(".box:not(.logit)").first
    chosen.focus()
    page.keyboard.press("Space")
    expect(page.locator(".panel h2")).to_be_focused()
    page.locator(".panel .example").first.press("Enter")
    assert page.locator("dialog .tile").first.bounding_box()["width"] > 500
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    expect(page.locator(".worth")).to_be_visible()
    page.keyboard.press("Escape")
    expect(chosen).to_be_focused()
    expect(page.locator(".worth")).to_have_count(0)


def test_a_phone_shows_a_box_with_its_details(visit):
    page = visit("explain", width=390)
    chosen = page.locator(".box:not(.logit)").last
    chosen.click()
    expect(page.locator(".worth")).to_be_in_viewport()
    expect(chosen).to_be_in_viewport(ratio=1)
    assert chosen.bounding_box()["y"] + chosen.bounding_box()["height"] < page.locator(".panel").bounding_box()["y"]


def test_a_spot_lists_the_concepts_that_are_bright_there(visit, built):
    nodes = Circuit.load(built / "explain" / "circuit.json").nodes
    maps = {node.id: np.array(node.details["heat"]) for node in nodes if node.details.get("whole", 1) <= 0.5}
    bright = {name: (15 * heat / heat.max()).round() >= 8 for name, heat in maps.items()}
    row, column = np.unravel_index(sum(bright.values()).argmax(), (4, 4))
    page = visit("explain")
    side = page.locator(".spots").bounding_box()["width"] / 4
    page.locator(".spots").click(position={"x": (column + 0.5) * side, "y": (row + 0.5) * side})
    page.reload()
    firing = {name for name, patches in bright.items() if patches[row, column]}
    assert firing and set(ids(page, ".panel .row", "data-to")) == firing


@WIDTHS
def test_the_evidence_stands_under_the_graph_and_opens_concepts(visit, width):
    page = visit("lead", width=width)
    assert page.locator("#lead").bounding_box()["y"] > page.locator(".graph").bounding_box()["y"]
    page.click("img.zoom")
    assert page.locator("dialog img").bounding_box()["width"] > 300
    page.keyboard.press("Escape")
    page.click("[data-concept]")
    expect(page.locator(".panel h2")).to_contain_text(page.get_attribute("[data-concept]", "data-concept"))
    expect(page.locator(".worth")).to_be_in_viewport()


def test_a_circuit_works_in_a_notebooks_frame(visit):
    page = visit("chain")
    page.set_content(chain()._repr_html_())
    box(page.frame_locator("iframe"), "L1/0").click()
    expect(page.frame_locator("iframe").locator(".worth")).to_contain_text("0.25")


@pytest.fixture
def lab(tmp_path):
    "The address of a JupyterLab that serves `tmp_path`, with a place for a notebook's name."
    token = secrets.token_hex()
    folders = {
        f"JUPYTER{kind}_DIR": str(tmp_path / kind) for kind in ("_RUNTIME", "_CONFIG", "_DATA", "LAB_WORKSPACES")
    }
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", f"--IdentityProvider.token={token}"]
    options += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    server = subprocess.Popen([sys.executable, "-m", "jupyterlab", *options], cwd=tmp_path, env=os.environ | folders)
    try:
        while not list(tmp_path.glob("_RUNTIME/jpserver-*-open.html")):
            assert server.poll() is None
            time.sleep(0.2)
        (about,) = tmp_path.glob("_RUNTIME/jpserver-*.json")
        yield f"{json.loads(about.read_text())['url']}lab/tree/{{}}?token={token}"
    finally:
        server.terminate()
        server.wait()


def test_steering_in_jupyterlab(browser, built, lab, tmp_path):
    photo = built / "images" / MARKUP / f"{MARKUP}.png"
    show = f"""
        from PIL import Image
        from visionclt import Circuit, load_run
        circuit = Circuit.load({str(built / "explain" / "circuit.json")!r})
        circuit.run, circuit.image = load_run({str(built / "run")!r}), Image.open({str(photo)!r})
        circuit = circuit.regrouped(circuit.concepts[:2])
        circuit""".replace("\n        ", "\n")
    use = "circuit.save('saved.json'); print('edited', *circuit.widget.edit.concepts)"
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    cells = [nbformat.v4.new_code_cell(source) for source in (show, use)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "steer.ipynb")
    pair = Circuit.load(built / "explain" / "circuit.json").concepts[:2]
    patient = {"timeout": 240_000}

    page = browser.new_page(viewport={"width": 1500, "height": 1200})
    page.set_default_timeout(patient["timeout"])
    with page.expect_websocket(lambda socket: "/channels" in socket.url):  # the notebook has its kernel
        page.goto(lab.format("steer.ipynb"))
    page.locator(".jp-Cell .cm-content").first.press("Control+Enter")
    live = page.frame_locator(".jp-OutputArea iframe:not([class])")
    before, after = (live.locator(".answers td").nth(place) for place in (0, 1))
    expect(before).to_be_visible(**patient)
    expect(page.locator(".jp-OutputArea iframe:visible")).to_have_count(1)
    box(live, f"group {pair[0]}").click()
    live.get_by_label("Strength").fill("5")
    expect(box(live, f"group {pair[0]}")).to_have_attribute("data-mark", "×5", **patient)
    assert before.get_attribute("style") != after.get_attribute("style")
    live.get_by_label("Name").fill(MARKUP)
    live.get_by_label("Name").press("Enter")
    expect(live.locator(".panel h2")).to_contain_text(MARKUP, **patient)

    page.locator(".jp-Cell .cm-content").last.press("Control+Enter")
    expect(page.locator(".jp-OutputArea").last).to_contain_text("edited {} {}".format(*sorted(pair)), **patient)
    assert Circuit.load(tmp_path / "saved.json").group(MARKUP).members == tuple(map(str, pair))

    with page.expect_response(lambda response: response.request.method == "PUT" and "steer.ipynb" in response.url):
        page.keyboard.press("Control+s")
    sessions = lab.replace("lab/tree/{}", "api/sessions{}")
    page.request.delete(sessions.format(f"/{page.request.get(sessions.format('')).json()[0]['id']}"))
    page.goto(lab.format("steer.ipynb"))
    static = page.frame_locator(".jp-OutputArea iframe[class]")
    box(static, f"group {pair[0]}").click()
    expect(static.locator(".panel h2")).to_be_visible()
    expect(static.get_by_label("Strength")).to_have_count(0)
    page.wait_for_timeout(8000)
    page.close()


@pytest.mark.parametrize(
    "query, found",
    [
        ("sky", ["L2/60", "L1/9", "L0/3"]),
        ("Skies", ["L2/60", "L1/9", "L0/3"]),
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
        "shark": "No concept of this run shows “shark”",
        "hsuky": "find RUN --text",
    }.items():
        page.fill("#search", query)
        expect(page.locator("#nothing")).to_contain_text(words)
    page.locator("#nothing").get_by_role("link", name="husky").click()
    expect(page.locator(".entry")).to_contain_text("L0/1")


def test_a_longer_phrase_is_offered_and_not_mixed_in(visit):
    page = visit("site", "#?q=sky")
    page.locator(".chips").get_by_role("link", name="blue sky").click()
    expect(page).to_have_title(re.compile("^Search for blue sky"))
    assert ids(page, ".entry .strip") == ["L0/2", "L1/9"]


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
    page.get_by_role("button", name="Show more").press("Enter")
    expect(page.locator(".entry").nth(48)).to_be_focused()
    page.locator(".entry").nth(55).scroll_into_view_if_needed()
    page.evaluate("addEventListener('click', () => (window.left = scrollY), true)")  # a click may scroll first
    page.locator(".entry").nth(55).click()
    place = page.evaluate("left")
    page.reload()
    expect(page.locator(".page > h2")).to_contain_text("L1/55")
    expect(page).to_have_title(re.compile("L1/55"))
    page.locator(".example").first.click()
    page.go_back()
    expect(page.locator("dialog")).to_have_count(0)
    expect(page.locator(".entry").nth(55)).to_be_focused()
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
        label = page.evaluate("name => classOf(name)", name)
        expect(page.locator(".page > h2")).to_have_text(f"Concept circuit for {name}")
        circuits.append(set(page.evaluate("label => classCircuit(label).then((c) => Object.keys(c.top))", label)))
    shared = circuits[0] & circuits[1]
    assert min(map(len, circuits)) > 2 * len(shared)

    page.get_by_label("Compare with").select_option(label=MARKUP)
    expect(page.locator("#shared")).to_contain_text(f"share {len(shared)} of their {len(circuits[0] | circuits[1])}")
    expect(page.locator(".graph")).to_have_count(2)
    concept = min(circuits[1])
    visit("site", f"#class/{LABELS[1]}?box={concept}").get_by_role("link", name="Open its own page").click()
    expect(page.locator(".panel")).to_have_count(0)
    expect(page.locator(".page > h2")).to_contain_text(concept)


def test_no_circuit_rests_on_one_indexed_photo(visit):
    page = visit("small site", "#classes")
    expect(page.locator("#absent")).to_contain_text("too few among them for a circuit")
    single = page.evaluate("photoCounts.indexOf(1)")
    expect(visit("small site", f"#class/{single}").locator("#message")).to_contain_text("has 1 photo of")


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
    expect(page.locator(".tile canvas").first).to_be_visible()
    expect(page.locator("footer")).not_to_contain_text("copies of photos")
    texts = [file.read_bytes() for file in (built / name).rglob("*.*") if file.suffix != ".png"]
    assert not any(mark in text for text in texts for mark in (b"JFIF", b"001.png"))
    # The evidence is drawn on grey, whereas the tiny photos are all in strong colours.
    for content in re.findall(rb"data:image/\w+;base64,([\w+/=]+)", b"".join(texts)):
        pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(content))))
        assert np.median(np.ptp(pixels, axis=-1)) < 20
