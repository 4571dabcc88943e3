// The explorer's first page: every concept, or those that a search finds.

const FIRST_PAGE = 48;

const ORDERS = {
  best: ["best first", () => 0],
  strongest: ["strongest first", (a, b) => b.peak - a.peak],
  frequent: ["most frequent first", (a, b) => b.frequency - a.frequency],
  rare: ["rarest first", (a, b) => (a.frequency || 1) - (b.frequency || 1)],
  name: ["by name", (a, b) => !a.name - !b.name || a.name.localeCompare(b.name)],
  number: ["by number", (a, b) => a.layer - b.layer || a.index - b.index],
};

// Activations differ in size from layer to layer, so the layers take turns. The later half, whose concepts are the
// easiest to recognise, goes first.
function strongestOfEachLayer() {
  const layers = Array.from({ length: layerCount }, (_, layer) => {
    return concepts.slice(layer * DATA.features, (layer + 1) * DATA.features).sort(ORDERS.strongest[1]);
  });
  const half = Math.floor(layerCount / 2);
  return [...interleave(layers.slice(half)), ...interleave(layers.slice(0, half))];
}

// With no search, the best come first: the user's names, then one concept for each other name.
const browsingOrder = (() => {
  const strongest = strongestOfEachLayer();
  const named = strongest.filter((concept) => concept.name);
  const firstOfName = new Map([...named].reverse().map((concept) => [concept.name, concept]));
  const given = named.filter((concept) => concept.named_by === "user");
  return [...new Set([...given, ...named.filter((concept) => firstOfName.get(concept.name) === concept), ...named, ...strongest])];
})();

function nothingFound(query, layer, elsewhere) {
  if (CONCEPT_ID.test(query)) return el("p", {}, noSuchConcept(query));
  if (elsewhere) {
    const link = el("a", { href: addressOf("", { q: query }) }, counted(elsewhere, "concept"));
    return el("p", {}, `Nothing in layer ${layer} matches “${query}”. Other layers have `, link, ".");
  }
  if (phrasesFor(query, vocabulary).exact.length) return el("p", {}, `No concept of this run shows “${query}”.`);
  const names = new Set(concepts.map((concept) => concept.name));
  const shown = [...vocabulary.keys()].filter((word) => vocabulary.get(word).length > 0);
  const known = new Set([...shown, ...[...names].flatMap(wordsIn).filter((word) => word.length > 2)]);
  const near = nearWords(query, [...known]).map((word) => el("a", { href: addressOf("", { q: word, layer }) }, word));
  return [
    el("p", {}, `No concept matches “${query}”.`, near.length > 0 && " These words are near it:"),
    el("div", { class: "chips" }, near),
    el("p", {}, "This page knows a fixed list of words. For any phrase, run ", el("code", {}, `visionclt find RUN --text "${query}"`), "."),
  ];
}

// A water spaniel is not water, so classes that only have the word in their name stay behind one link.
function classLinksFor(query) {
  const found = classesWith(holding(query)).filter(hasCircuit);
  const exact = found.filter((label) => wordsIn(DATA.classes[label]).length === wordsIn(query).length);
  const others = found.length > exact.length && el("a", { href: addressOf("classes", { q: query }) }, "Classes with this in their name");
  return [exact.map((label) => classLink(label, "Circuit for ")), others];
}

function longerPhraseLinks(query) {
  const link = (phrase) => el("a", { href: addressOf("", { q: phrase }) }, phrase);
  return phrasesFor(query, vocabulary).longer.slice(0, 12).map(link);
}

class ConceptList {
  constructor(settings) {
    const option = (value, text) => el("option", { value }, text);
    const oninput = () => this.update(FIRST_PAGE);
    const layers = Array.from({ length: layerCount }, (_, layer) => option(layer, `layer ${layer}`));
    const orders = Object.entries(ORDERS).map(([key, [text]]) => option(key, text));
    this.search = el("input", { id: "search", type: "search", placeholder: "A word, a name or L7/123", "aria-label": "Search", oninput });
    this.layer = el("select", { id: "layer", "aria-label": "Layer", oninput }, option("", "all layers"), layers);
    this.order = el("select", { id: "order", "aria-label": "Order", oninput }, orders);
    this.total = el("span", { id: "total", class: "hint", role: "status" });
    this.classes = el("div", { class: "chips" });
    this.nothing = el("div", { id: "nothing" });
    this.results = el("div", { class: "entries" });
    this.more = el("button", { onclick: () => this.showMore() }, "Show more");
    const tools = el("div", { class: "tools" }, this.search, this.layer, this.order, this.total);
    this.parts = [tools, this.nothing, this.classes, this.results, this.more];
    this.settings = settings;
  }

  start() {
    const order = this.settings.get("order") ?? "best";
    if (!Object.hasOwn(ORDERS, order)) notify(`The address has order=${order}, which is not an order. It is ignored.`);
    this.search.value = this.settings.get("q") ?? "";
    this.layer.value = numberSetting(this.settings, "layer", 0, layerCount - 1) ?? "";
    this.order.value = Object.hasOwn(ORDERS, order) ? order : "best";
    this.update(numberSetting(this.settings, "show", 1, concepts.length + 2 * FIRST_PAGE) ?? FIRST_PAGE);
  }

  // The keyboard goes on from the first of the new concepts.
  showMore() {
    const shown = this.limit;
    this.update(shown + 2 * FIRST_PAGE);
    this.results.children[shown].focus({ preventScroll: true });
  }

  matches(query) {
    if (CONCEPT_ID.test(query)) return present([conceptOf(query)]);
    return query ? searchConcepts(query, browsingOrder, vocabulary) : browsingOrder;
  }

  update(limit) {
    const query = this.search.value.trim();
    const layer = this.layer.value;
    const order = this.order.value;
    const matches = this.matches(query);
    // An id names its own layer, whichever is selected.
    const anyLayer = layer === "" || CONCEPT_ID.test(query);
    const found = matches.filter((concept) => anyLayer || concept.layer === Number(layer)).sort(ORDERS[order][1]);
    this.limit = limit;
    this.total.textContent = counted(found.length, "concept");
    this.more.hidden = found.length <= limit;
    fill(this.nothing, !found.length && nothingFound(query, layer, matches.length));
    fill(this.classes, query && [classLinksFor(query), longerPhraseLinks(query)]);
    fill(this.results, found.slice(0, limit).map((concept) => entry(concept)));
    setTitle(query ? `Search for ${query}` : "Concepts");
    writeAddress("", { q: query, layer, order: order !== "best" && order, show: limit !== FIRST_PAGE && limit });
  }
}
