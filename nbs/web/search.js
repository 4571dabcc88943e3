// Search by meaning. Words match whole, in the singular or the plural, so "sky" never finds "husky".

const IRREGULAR = new Map(Object.entries({
  child: "children", foot: "feet", goose: "geese", man: "men", mouse: "mice", person: "people", tooth: "teeth", woman: "women",
}));

// Scripts that put no spaces between their words.
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]/u;

const wordsIn = (text) => text.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];

function isPluralOf(plural, word) {
  if (plural === `${word}s` || plural === IRREGULAR.get(word)) return true;
  if (plural === `${word}es`) return /(s|x|z|ch|sh|o)$/.test(word);
  if (plural.endsWith("ies")) return word === `${plural.slice(0, -3)}y`;
  return plural.endsWith("ves") && [`${plural.slice(0, -3)}f`, `${plural.slice(0, -3)}fe`].includes(word);
}

const sameWord = (a, b) => a === b || isPluralOf(a, b) || isPluralOf(b, a);

// A test of whether a text holds the query's words, in their order.
function holding(query) {
  const wanted = wordsIn(query);
  if (!wanted.length || UNSPACED.test(query)) return (text) => text.toLowerCase().includes(query.toLowerCase());
  const known = new Map(); // many concepts share a name
  return (text) => {
    if (!known.has(text)) {
      const words = wordsIn(text);
      known.set(text, words.some((_, start) => wanted.every((word, n) => sameWord(word, words[start + n] ?? ""))));
    }
    return known.get(text);
  };
}

// The words and phrases of `vocabulary` that are `query`, and the longer ones that hold it and have concepts.
function phrasesFor(query, vocabulary) {
  const phrases = [...vocabulary.keys()].filter(holding(query));
  const exact = phrases.filter((phrase) => wordsIn(phrase).length === wordsIn(query).length);
  return { exact, longer: phrases.filter((phrase) => !exact.includes(phrase) && vocabulary.get(phrase).length > 0) };
}

// The concepts that show `query` or are named so, best first. `vocabulary` leads from a word or phrase to the concepts
// that show it. A water spaniel is not water, so a name that the user did not give must end in the query.
function searchConcepts(query, concepts, vocabulary) {
  const holds = holding(query);
  const ending = (name) => wordsIn(name).slice(-wordsIn(query).length).join(" ");
  const named = concepts.filter((concept) => concept.name && holds(concept.name));
  return [...new Set([
    ...named.filter((concept) => concept.named_by === "user"),
    ...interleave(phrasesFor(query, vocabulary).exact.map((phrase) => vocabulary.get(phrase))),
    ...named.filter((concept) => concept.named_by === "measured" || holds(ending(concept.name))),
  ])];
}

function editDistance(a, b) {
  let row = Array.from({ length: b.length + 1 }, (_, n) => n);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) next.push(Math.min(next[j] + 1, row[j + 1] + 1, row[j] + Number(a[i] !== b[j])));
    row = next;
  }
  return row[b.length];
}

// Up to eight of `known` with a word that is one of the query's, begins with it, or is spelt almost like it.
function nearWords(query, known) {
  const distance = (asked, word) => {
    if (sameWord(asked, word)) return 0;
    if (word.startsWith(asked)) return 0.5;
    const edits = editDistance(asked, word);
    return edits <= (asked.length > 4 ? 2 : 1) ? edits : Infinity;
  };
  const asked = wordsIn(query).filter((word) => word.length > 1);
  const scored = known.map((text) => {
    const distances = wordsIn(text).flatMap((word) => asked.map((each) => distance(each, word)));
    return { text, distance: Math.min(...distances) };
  });
  const near = scored.filter((each) => each.distance < Infinity);
  near.sort((a, b) => a.distance - b.distance || a.text.length - b.text.length);
  return near.slice(0, 8).map((each) => each.text);
}
