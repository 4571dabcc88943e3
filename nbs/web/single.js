// The page of one circuit. `panelOptions` is added to by steering.js, in a notebook.

const lead = document.getElementById("lead");
const panelOptions = { remember: (settings) => writeAddress("", settings) };
const view = new CircuitView(DATA.circuit, panelOptions);

function followAddress() {
  const { path, settings } = readAddress();
  if (path) settings.set("box", path);
  dismissOverlays();
  view.restore(settings);
}

for (const element of lead?.querySelectorAll("[data-concept]") ?? []) {
  makePressable(element, () => view.openBox(element.dataset.concept));
}
for (const image of lead?.querySelectorAll("img.zoom") ?? []) {
  makePressable(image, () => enlarge(el("img", { src: image.src, alt: image.alt }), image.alt));
}

document.body.prepend(el("header", {}, el("h1", {}, DATA.circuit.heading)), view.root);
document.body.append(footer(Object.keys(DATA.circuit.photos).length > 0));
addEventListener("hashchange", followAddress);
addEventListener("keydown", (event) => event.key === "Escape" && view.close());
followAddress();
