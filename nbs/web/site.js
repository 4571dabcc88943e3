// The explorer: from an address to a page. A page has `parts`, and may have a `title` and `start`, which runs once they are shown.

function messagePage(...words) {
  return { parts: [el("p", { id: "message", role: "alert" }, words), el("a", { href: "#" }, "See all concepts")], title: "Not found" };
}

function pageOfClass(text, settings) {
  const label = classOf(text);
  if (label === undefined) return messagePage(`This run has no class “${text}”. `, el("a", { href: "#classes" }, "Choose one from the list."));
  if (!hasCircuit(label)) return messagePage(tooFewPhotos(label));
  return classPage(label, settings);
}

function pageAt({ path, settings }) {
  if (path === "") return new ConceptList(settings);
  if (CONCEPT_ID.test(path)) return conceptOf(path) ? conceptPage(conceptOf(path)) : messagePage(noSuchConcept(path));
  if (path !== "classes" && !path.startsWith("class/")) return messagePage(`There is no page “${path}” in this explorer.`);
  if (!DATA.circuits) return messagePage("This run has no class circuits. They need a cross-layer transcoder and photos with classes.");
  return path === "classes" ? classList(settings) : pageOfClass(path.slice("class/".length), settings);
}

const frame = el("div", { class: "page", tabindex: -1 });
let current = null; // the page on screen, or null while the next one loads
let visits = 0;

function setTitle(text) {
  document.title = `${text} · ${DATA.title}`;
}

const focusable = () => [...frame.querySelectorAll("a, button, input, select")];

async function route() {
  const visit = ++visits;
  const place = history.state;
  current = null;
  dismissOverlays();
  let page;
  try {
    page = await pageAt(readAddress());
  } catch (error) {
    if (!(error instanceof MissingData)) throw error;
    page = messagePage(error.message);
  }
  if (visit !== visits) return;
  fill(frame, page.parts);
  scrollTo(0, 0);
  if (page.title) setTitle(page.title);
  page.start?.();
  if (place) {
    focusable()[place.focused]?.focus({ preventScroll: true });
    scrollTo(0, place.scrolled);
  } else if (document.activeElement === document.body && visit > 1) frame.focus({ preventScroll: true });
  current = page;
}

// The browser would restore the place before the page is built, so each entry of its history keeps its own,
// and the keyboard's too.
function rememberPlace() {
  if (current) history.replaceState({ scrolled: scrollY, focused: focusable().indexOf(document.activeElement) }, "");
}

history.scrollRestoration = "manual";
addEventListener("scrollend", rememberPlace);
addEventListener("click", rememberPlace, { capture: true });
addEventListener("beforeunload", rememberPlace);
addEventListener("hashchange", route);
addEventListener("keydown", (event) => event.key === "Escape" && current?.escape?.());

const tabs = el("nav", {}, el("a", { href: "#" }, "Concepts"), DATA.circuits && el("a", { href: "#classes" }, "Classes"));
document.body.append(el("header", {}, el("h1", {}, `What ${DATA.title} has learned`), tabs), frame, footer(DATA.photos));
route();
