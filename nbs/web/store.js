// The explorer's data. The page holds the list of concepts, and the rest loads when it is shown.

const concepts = DATA.concepts.map(([name, namer, frequency, peak, whole], place) => {
  const layer = Math.floor(place / DATA.features);
  const index = place % DATA.features;
  const id = `L${layer}/${index}`;
  const named_by = DATA.namers[namer];
  const guessed = named_by === "model-labelled";
  return { id, layer, index, name, named_by, guessed, frequency, peak, whole: Boolean(whole) };
});
const layerCount = concepts.length / DATA.features;
const vocabulary = new Map(DATA.words.map(([word, places]) => [word, places.map((place) => concepts[place])]));

const CONCEPT_ID = /^L(\d+)\/(\d+)$/i;

function conceptOf(id) {
  const [, layer, index] = (id.match(CONCEPT_ID) ?? []).map(Number);
  return index < DATA.features ? concepts[layer * DATA.features + index] : undefined;
}

function noSuchConcept(id) {
  return `This run has no concept ${id}. Its concepts go from L0/0 to ${concepts.at(-1).id}.`;
}

class MissingData extends Error {}

const arrived = new Map();
const requests = new Map();

// Each data file calls this with its content.
function loaded(name, content) {
  arrived.set(name, content);
}

// A file that fails is forgotten, so that the next request tries it again.
function load(name) {
  const request = (resolve, reject) => {
    const finish = () => {
      if (arrived.has(name)) return resolve(arrived.get(name));
      requests.delete(name);
      reject(new MissingData(`The file data/${name}.js is missing or damaged. Keep the data folder beside this page, or run visionclt explore again.`));
    };
    document.head.append(el("script", { src: `data/${name}.js`, onload: finish, onerror: finish }));
  };
  if (!requests.has(name)) requests.set(name, new Promise(request));
  return requests.get(name);
}

function withSources(shots) {
  return shots.map((shot) => {
    const about = present([DATA.classes[DATA.imageClasses[shot.photo]], DATA.files[shot.photo]]).join(": ");
    return { ...shot, about, source: DATA.photos && `photos/${shot.photo}.jpg` };
  });
}

// A concept with its photos, activations and neighbours.
async function inFull(concept) {
  const shard = await load(`${concept.layer}-${Math.floor(concept.index / DATA.shard)}`);
  const row = shard[concept.index % DATA.shard];
  return { ...concept, ...row, top: withSources(row.top) };
}
