"""The explorer and the circuit pages, opened from disk in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

import visionclt
from visionclt.testing.models import LABELS, tiny_images, tiny_model

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    "Every kind of page, for a run in which a class, a file and the concepts are named with markup."
    folder, labels = tmp_path_factory.mktemp("pages"), [MARKUP, *LABELS[1:]]
    images = tiny_images(folder / "images", 20, labels)
    photo = (images / MARKUP / "000.png").rename(images / MARKUP / f"{MARKUP}.png")
    sizes = dict(features=64, l0=6, tokens=10_000, batch=256)
    run = visionclt.train(model=tiny_model(folder / "model", labels), images=images, out=folder / "run", **sizes)
    for concept in visionclt.explain(run, photo, out=folder / "explain").concepts:
        visionclt.name_concept(run, str(concept), f"</script>{MARKUP}")
    visionclt.explain(run, photo, out=folder / "explain", classes=MARKUP)
    visionclt.class_circuit(run, classes=MARKUP, images=images, out=folder / "circuit")
    visionclt.find_circuit(model=run, task=images, classes=MARKUP, out=folder / "smartcirc", size=12, steps=10)
    visionclt.explore(run, out=folder / "site")
    visionclt.explore(run, out=folder / "bare site", photos=False)
    visionclt.explain(run, photo, out=folder / "bare page", photos=False)
    return folder


@pytest.fixture
def visit(browser, built):
    "Open a page. At the end it must have had no error, no dialog, and no request outside its folder."
    page, faults = browser.new_page(viewport={"width": 1366, "height": 768}), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    for event in ("pageerror", "dialog", "requestfailed"):
        page.on(event, lambda fault: faults.append(fault))

    def open_page(name):
        inside = ((built / name).as_uri() + "/", "data:")
        page.on("request", lambda request: request.url.startswith(inside) or faults.append(request.url))
        page.goto((built / name / "index.html").as_uri())
        return page

    yield open_page
    assert not faults and not page.locator("img[src=x]").count()
    page.close()


def test_search_the_explorer_and_follow_an_edge(visit):
    page = visit("site")
    expect(page.locator("#total")).to_have_text("192 concepts")
    page.select_option("#layer", "layer 1")
    expect(page.locator("#total")).to_have_text("64 concepts")
    page.fill("#search", "</script>")
    expect(page.locator(".entry").first).to_contain_text(f"</script>{MARKUP}")
    page.locator(".entry").first.click()
    expect(page.locator(".tiles img").first).to_have_js_property("naturalWidth", 32)
    page.locator("#upstream .entry").first.click()
    expect(page.locator(".page > h2")).to_contain_text("L0/")
    page.get_by_role("link", name="Classes").click()
    page.get_by_role("link", name=MARKUP, exact=True).click()
    expect(page.locator(".page > h2")).to_have_text(f"Concept circuit for {MARKUP}")
    assert page.locator(".card").count() > 3
    expect(page.locator("footer")).to_contain_text("copies of photos")


@pytest.mark.parametrize("name", ["explain", "circuit", "smartcirc"])
def test_click_prune_and_merge(visit, name):
    page = visit(name)
    expect(page.locator("h1")).to_contain_text(MARKUP)
    cards = page.locator(".card.feature, .card.head")
    cards.first.click()
    expect(page.locator("#ablation")).to_contain_text(re.compile(r"changes by [+−]\d"))
    neighbour = page.locator("#panel .row:not([data-to^=logit]):not([data-to^=input])").first
    if neighbour.count():
        target = neighbour.get_attribute("data-to")
        neighbour.click()
        expect(page.locator("#panel h2")).to_contain_text(target)

    before = page.locator(".card").count()
    for number in (0, 1):
        cards.nth(number).locator("input").check()
    page.fill("#group-name", MARKUP)
    page.click("#merge")
    expect(page.locator(".card.group")).to_have_text(MARKUP)
    expect(page.locator(".card")).to_have_count(before - 1)
    page.locator("#prune").fill("1")
    expect(page.locator(".card")).to_have_count(2)


@pytest.mark.parametrize("name", ["bare site", "bare page"])
def test_pages_without_photos(visit, built, name):
    page = visit(name)
    expect(page.locator("canvas").first).to_be_visible()
    expect(page.locator("footer")).not_to_contain_text("copies of photos")
    texts = [file.read_bytes() for file in (built / name).rglob("*.*") if file.suffix != ".png"]
    assert not any(mark in text for text in texts for mark in (b"data:image", b"JFIF", b"001.png"))
