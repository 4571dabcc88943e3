// The explorer: a list of concepts, a page for each, and a subgraph for each class.

const concepts = DATA.concepts.map(([label, given, frequency, peak, whole], i) => {
  const layer = Math.floor(i / DATA.features), index = i % DATA.features;
  return { id: `L${layer}/${index}`, kind: "feature", layer, index, label, named_by: given ? "user" : "model-labelled", frequency, peak, whole };
});
const byId = new Map(concepts.map((concept) => [concept.id, concept]));
const photo = (number) => DATA.photos && `photos/${number}.jpg`;
const waiting = new Map(), pieces = new Map();

function loaded(name, data) {
  waiting.get(name)(data);
}

function load(name) {
  if (!pieces.has(name)) {
    pieces.set(name, new Promise((resolve) => waiting.set(name, resolve)));
    document.head.append(el("script", { src: `data/${name}.js` }));
  }
  return pieces.get(name);
}

async function whole(concept) {
  const shard = await load(`${concept.layer}-${Math.floor(concept.index / DATA.shard)}`);
  return { ...concept, ...shard[concept.index % DATA.shard] };
}

function tiles(concept, count) {
  const about = (number) => [DATA.classes[DATA.imageClasses[number]], DATA.files[number]].filter(Boolean).join(": ");
  return concept.top.slice(0, count).map((each) => tile(photo(each.photo), each.heat, about(each.photo)));
}

const rate = (concept) => `${Number((100 * concept.frequency).toPrecision(2))}% of tokens`;

// A link to a concept, whose thumbnails load when it scrolls into view.
const watcher = new IntersectionObserver((entries) => entries.filter((entry) => entry.isIntersecting).forEach(async ({ target }) => {
  watcher.unobserve(target);
  target.append(...tiles(await whole(byId.get(target.dataset.id)), 4));
}));

function entry(concept, note = rate(concept)) {
  const strip = el("div", { class: "strip", "data-id": concept.id });
  watcher.observe(strip);
  return el("a", { class: "entry", href: `#${concept.id}` }, strip,
    el("div", {}, el("b", {}, concept.id), " ", nameOf(concept)), el("small", {}, note, concept.whole ? " · whole image" : ""));
}

const ORDERS = {
  "strongest first": (a, b) => b.peak - a.peak,
  "most frequent first": (a, b) => b.frequency - a.frequency,
  "rarest first": (a, b) => (a.frequency || 1) - (b.frequency || 1),
  "by name": (a, b) => (a.label || "\uffff").localeCompare(b.label || "\uffff"),
  "by number": () => 0,
};

const list = (() => {
  const results = el("div", { class: "entries" }), total = el("span", { id: "total", class: "hint" }), classes = el("div", { class: "chips" });
  let limit = 48;
  const options = (texts) => texts.map((text) => el("option", {}, text));
  const again = { oninput: () => { limit = 48; update(); } };
  const search = el("input", { id: "search", type: "search", placeholder: "A name, a class or L7/123", "aria-label": "Search", ...again });
  const layer = el("select", { id: "layer", "aria-label": "Layer", ...again },
    options(["all layers", ...Array.from({ length: concepts.at(-1).layer + 1 }, (_, n) => `layer ${n}`)]));
  const order = el("select", { id: "order", "aria-label": "Order", ...again }, options(Object.keys(ORDERS)));
  const more = el("button", { onclick: () => { limit += 96; update(); } }, "Show more");

  function update() {
    const text = search.value.trim().toLowerCase();
    const fits = (concept) => concept.id.toLowerCase() === text || concept.label.toLowerCase().includes(text);
    const found = concepts.filter((c) => fits(c) && [0, c.layer + 1].includes(layer.selectedIndex)).sort(ORDERS[order.value]);
    total.textContent = `${found.length.toLocaleString("en")} concepts`;
    more.hidden = found.length <= limit;
    results.replaceChildren(...found.slice(0, limit).map((concept) => entry(concept)));
    classes.replaceChildren(...(text ? classLinks(text).slice(0, 8) : []));
  }

  update();
  return [el("div", { class: "tools" }, search, layer, order, total), classes, results, more];
})();

function classLinks(text = "") {
  const found = DATA.subgraphs.filter((label) => DATA.classes[label].toLowerCase().includes(text));
  found.sort((a, b) => DATA.classes[a].localeCompare(DATA.classes[b]));
  return found.map((label) => el("a", { href: `#class/${label}` }, text && "Circuit for ", DATA.classes[label]));
}

async function conceptPage(id) {
  const concept = await whole(byId.get(id)), most = Math.log1p(Math.max(1, ...concept.counts));
  const columns = concept.counts.map((count) => el("i", { style: `height:${(100 * Math.log1p(count)) / most}%`, title: `${count} tokens` }));
  const links = (title, side) => concept[side].length > 0 && el("section", { id: side }, el("h3", {}, title),
    el("div", { class: "entries" }, concept[side].map(([other, weight]) => entry(byId.get(other), `weight ${signed(weight)}`))));
  const where = concept.whole ? "It describes the whole image, so it has no heat map." : "Each photo is lit where it fires.";
  return [
    el("h2", {}, id, " ", nameOf(concept)),
    el("p", { class: "hint" }, `It fires on ${rate(concept)}. ${where} To name it: visionclt name RUN ${id} "a name"`),
    el("div", { class: "tiles wide" }, tiles(concept, 8)),
    el("div", { class: "pair" },
      el("section", {}, el("h3", {}, `Activations, from 0 to ${concept.peak} (log count)`), el("div", { class: "histogram" }, columns)),
      concept.promotes.length > 0 && el("section", {}, el("h3", {}, "Classes that it promotes directly"),
        el("div", { class: "chips" }, concept.promotes.map((label) => el("span", {}, DATA.labels[label]))))),
    links("Comes from", "upstream"), links("Leads to", "downstream"),
  ];
}

async function classPage(label) {
  const { nodes, edges } = await load(`class-${label}`);
  const full = await Promise.all(nodes.map(async ([id, score]) => ({ ...(await whole(byId.get(id))), score })));
  const caption = "Algorithm 1, on each concept's strongest global weights, from the run's indexed photos of this class.";
  const view = new CircuitView({ nodes: full, edges, caption, details: {} }, photo, (id) => `#${id}`);
  return [el("h2", {}, `Concept circuit for ${DATA.classes[label]}`), view.root];
}

const page = el("div", { class: "page" });

async function route() {
  const address = location.hash.slice(1), label = Number(address.match(/^class\/(\d+)$/)?.[1]);
  let parts = list;
  if (address === "classes") parts = [el("h2", {}, "Choose a class"), el("div", { class: "chips" }, classLinks())];
  else if (DATA.subgraphs.includes(label)) parts = await classPage(label);
  else if (byId.has(address)) parts = await conceptPage(address);
  if (address !== location.hash.slice(1)) return;
  page.replaceChildren(...parts.filter(Boolean));
  scrollTo(0, 0);
}

const tabs = el("nav", {}, el("a", { href: "#" }, "Concepts"), DATA.subgraphs.length > 0 && el("a", { href: "#classes" }, "Classes"));
document.body.append(el("header", {}, el("h1", {}, `What ${DATA.title} has learned`), tabs), page, footer(DATA.photos));
addEventListener("hashchange", route);
route();
