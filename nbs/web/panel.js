// What the panel beside a graph says: about the circuit, a box or a line. `view` is the CircuitView.

const EXPLANATIONS = {
  error: "What this layer computes and no concept captures.",
  input: "What comes straight from the input, through no concept.",
  logit: "The score that this circuit explains.",
  head: "An attention head.",
  neuron: "A neuron of an MLP.",
};
const MOST_ROWS = 12;

function shareFigure(share) {
  return el("b", { class: share < 0 ? "down" : "up" }, share < 0 ? "lowers, " : "", percent(share));
}

function rowElement(view, box, figure, open, note = "") {
  const shot = view.topShots(box)[0];
  return el("button", { class: "row", "data-to": box.id, onclick: open },
    shot && crop(shot),
    el("span", { class: "words" }, nameOf(box), " ", el(box.name ? "small" : "span", {}, box.about), note && el("small", { class: "note" }, note)),
    figure);
}

function boxRows(view, boxes) {
  return boxes.map((box) => rowElement(view, box, null, () => view.openBox(box.id), box.effect));
}

function panelHeading(view, ...words) {
  return el("div", { class: "top" },
    el("h2", { tabindex: -1 }, words),
    el("button", { onclick: () => view.close() }, "Close"));
}

// The explained photo. A click on it lists the concepts that fire there.
function spotPicker(view) {
  const [rows, columns] = DATA.grid;
  const shot = view.withSource({ photo: view.circuit.image });
  const [x, y] = [view.spot % columns, Math.floor(view.spot / columns)];
  const style = `left:${(100 * x) / columns}%;top:${(100 * y) / rows}%;width:${100 / columns}%;height:${100 / rows}%`;
  const picture = wholePhoto(shot);
  picture.append(...present([view.spot !== null && el("i", { class: "spot", style })]));
  picture.classList.add("spots");
  picture.addEventListener("click", (event) => {
    const frame = picture.getBoundingClientRect();
    const row = Math.min(rows - 1, Math.floor((rows * (event.clientY - frame.top)) / frame.height));
    const column = Math.min(columns - 1, Math.floor((columns * (event.clientX - frame.left)) / frame.width));
    view.pickSpot(row * columns + column);
  });
  const larger = shot.source && el("button", { onclick: () => enlarge(wholePhoto(shot), "") }, "Enlarge");
  return [picture, el("div", { class: "top" }, hint("Click a spot to see its concepts."), larger)];
}

function spotList(view) {
  const here = [...view.boxes.values()].filter((box) => box.kind === "feature" && !box.gathered && firesOn(box.shot, view.spot));
  return [
    el("h2", {}, here.length ? "Concepts at that spot" : "No concept of this circuit fires strongly there"),
    boxRows(view, here),
    el("button", { onclick: () => view.pickSpot(null) }, "Back to the whole image"),
  ];
}

function overviewPanel(view) {
  const undrawn = [...view.boxes.values()].filter((box) => !["error", "input"].includes(box.kind) && !view.drawnBox(box.id));
  const rest = [
    el("p", {}, "Click a box to see what it holds, or a line to see what it carries."),
    section("Not drawn", boxRows(view, undrawn)),
  ];
  return [view.options.more?.(null), view.circuit.image && spotPicker(view), view.spot === null ? rest : spotList(view)];
}

// The lines whose `end` is a box, drawn or not. `other` is their other end.
function lineRows(view, box, end, other) {
  const lines = view.circuit.lines.filter((line) => line[end] === box.id).sort((a, b) => Math.abs(b.share) - Math.abs(a.share));
  const rows = lines.map((line) => {
    const open = () => view.openLine(lineId(line));
    return rowElement(view, view.boxes.get(line[other]), shareFigure(line.share), open, line.by_attention && "carried by attention");
  });
  const more = rows.length > MOST_ROWS && el("details", {}, el("summary", {}, `${rows.length - MOST_ROWS} more`), rows.slice(MOST_ROWS));
  return [rows.slice(0, MOST_ROWS), more];
}

function connections(view, box) {
  const sections = present([
    section("It comes from", lineRows(view, box, "target", "source")),
    section("It leads to", lineRows(view, box, "source", "target")),
  ]);
  return [sections, sections.length > 0 && hint("A percentage is a share of all that the receiving box gets in this circuit.")];
}

function ownHeading(view, box) {
  if (box.gathered) return "Where attention gathers its input";
  return box.shot?.photo === "image0" ? "On this photo" : "On a photo of the class";
}

function boxPanel(view, box) {
  const holder = view.boxes.get(view.drawnBox(box.id));
  const members = box.kind === "group" ? box.members.map((id) => view.boxes.get(id)) : [];
  const isWhole = ["group", "feature"].includes(box.kind) && box.shot && (box.gathered || !box.shot.heat);
  return [
    panelHeading(view, nameOf(box), " ", el(box.name ? "small" : "span", {}, box.about)),
    box.effect && el("p", { class: "worth" }, box.effect),
    box.effect && box.kind !== "logit" && hint("A signed number is the change in the score, in logits."),
    hint(EXPLANATIONS[box.kind], box.role && ` Its role is ${box.role}.`, isWhole && "It describes the whole image, so it has no place in a photo."),
    holder && holder !== box && el("button", { onclick: () => view.openBox(holder.id) }, "Back to its box"),
    view.options.more?.(box),
    section("Its concepts", boxRows(view, members), members.length > 1 && hint("Each was ablated alone, so their effects do not add up.")),
    box.shot && section(ownHeading(view, box), examples([box.shot])),
    section("Where it fires most", examples(view.topShots(box).slice(0, 6))),
    connections(view, box),
  ];
}

function linePanel(view, line) {
  const ends = [view.boxes.get(line.source), view.boxes.get(line.target)];
  const figure = el("b", { class: line.share < 0 ? "down" : "up" }, percent(line.share));
  const origin = line.origin && view.withSource({ photo: "image0", ...line.origin });
  const how = line.by_attention ? "Attention carries most of it from one token to another." : "Most of it stays on the same token.";
  return [
    panelHeading(view, ends.map(wordsFor).join(" → ")),
    el("p", {}, `The first ${line.share < 0 ? "lowers" : "raises"} the second, by `, figure, " of all that the second gets in this circuit."),
    line.by_attention !== null && el("p", {}, how),
    boxRows(view, ends),
    origin && section("Where attention takes it from", wholePhoto(origin)),
  ];
}
