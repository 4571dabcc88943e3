// A concept in the explorer: as a link with pictures, and as a page of its own.

const NEIGHBOUR_SHARE = "the later concept's activation, over all indexed photos";

function rateOf(concept) {
  if (!concept.frequency) return "fires on no indexed photo";
  if (concept.whole) return "describes the whole image";
  const every = Number((1 / concept.frequency).toPrecision(2));
  return every > 10 ? `fires on 1 patch in ${every.toLocaleString("en")}` : `fires on ${percent(concept.frequency)} of patches`;
}

async function fillStrip(element) {
  stripWatcher.unobserve(element);
  try {
    const { top } = await inFull(conceptOf(element.dataset.id));
    fill(element, strip(top.slice(0, 4)));
  } catch (error) {
    if (!(error instanceof MissingData)) throw error;
    notify(error.message);
  }
}

const stripWatcher = new IntersectionObserver(
  (changes) => changes.filter((change) => change.isIntersecting).forEach((change) => fillStrip(change.target)),
  { rootMargin: "200px" },
);

// A link to a concept. Its pictures load when it scrolls into view, and a blank tile keeps their place until then.
function entry(concept, note = rateOf(concept)) {
  const pictures = el("div", { class: "strip", "data-id": concept.id }, tile());
  if (concept.frequency) stripWatcher.observe(pictures);
  return el("a", { class: "entry", href: `#${concept.id}` },
    pictures,
    el("div", {}, nameOf(concept), " ", el("small", {}, concept.id, " · ", note)));
}

function neighbourLists(concept) {
  const list = (side) => concept[side].length > 0 && el("div", { class: "entries", id: side },
    concept[side].map(([id, share]) => entry(conceptOf(id), shareFigure(share))));
  return [
    section("Over all photos, it comes from", list("upstream")),
    section("Over all photos, it leads to", list("downstream")),
    concept.upstream.length + concept.downstream.length > 0 && hint(`A percentage is a share of ${NEIGHBOUR_SHARE}.`),
  ];
}

function histogram(concept) {
  const most = Math.log1p(Math.max(1, ...concept.counts));
  const bar = (count) => el("i", { style: `height:${(100 * Math.log1p(count)) / most}%`, title: counted(count, "token") });
  return el("div", { class: "histogram" }, concept.counts.map(bar));
}

async function conceptPage(listed) {
  const concept = await inFull(listed);
  const how = !concept.whole && concept.top.length > 0 && " Each crop stands beside its photo, which is bright where the concept fires.";
  const parts = [
    el("h2", {}, nameOf(concept), " ", el(concept.name ? "small" : "span", {}, concept.id)),
    hint(`It ${rateOf(concept)}.`, how, " To name it: ", el("code", {}, `visionclt name RUN ${concept.id} "a name"`)),
    examples(concept.top),
    section(`Activations, from 0 to ${concept.peak} (log count)`, histogram(concept)),
    neighbourLists(concept),
  ];
  return { parts, title: `${concept.name} ${concept.id}`.trim() };
}
