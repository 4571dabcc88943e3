// The controls of a circuit in a live notebook. They stay off until widget.js, outside this frame, sends a state.
// The kernel holds the strengths and the groups. This asks it for changes, and shows what comes back.

const STRONGEST = 5;
const answerBox = el("div", { class: "answers", "aria-live": "polite" });
let state = null;
let toOpen = null; // the box that the kernel was asked to make

function ask(request) {
  answerBox.classList.add("busy");
  parent.postMessage(request, "*");
}

const conceptsIn = (box) => box.members.filter((id) => view.boxes.get(id).kind === "feature");

const askStrength = (concepts, strength) => ask({ action: "turn", concepts, strength });

// The strength that a box's concepts share, or null if they differ.
function strengthOf(box) {
  const [first = 1, ...others] = conceptsIn(box).map((id) => state.strengths[id] ?? 1);
  return others.every((other) => other === first) ? first : null;
}

function strengthWords(strength) {
  return { null: "mixed", 0: "off", 1: "" }[strength] ?? `×${strength}`;
}

function strengthSlider(box) {
  const words = (strength) => strengthWords(strength) || "as it is";
  const output = el("output", {}, words(strengthOf(box)));
  const slider = el("input", {
    type: "range", min: 0, max: STRONGEST, step: 0.5, value: strengthOf(box) ?? 1,
    oninput: () => (output.value = words(slider.valueAsNumber)),
    onchange: () => askStrength(conceptsIn(box), slider.valueAsNumber),
  });
  return el("label", { class: "strength" }, "Strength", slider, output);
}

// A menu that moves a box's concepts into another box, or a concept into a box of its own.
function moveMenu(box) {
  const groups = [...view.boxes.values()].filter((other) => other.kind === "group" && other.id !== view.drawnBox(box.id));
  const onchange = (event) => {
    const members = [...(view.boxes.get(event.target.value)?.members ?? []), ...box.members];
    toOpen = `group ${members[0]}`;
    ask({ action: "regroup", members });
  };
  const verb = box.kind === "group" ? "Merge with" : "Move to";
  return el("select", { "aria-label": verb, onchange },
    el("option", { hidden: "" }, `${verb}…`),
    box.kind !== "group" && el("option", { value: "alone" }, "a box of its own"),
    groups.map((group) => el("option", { value: group.id }, wordsFor(group))));
}

function nameField(box) {
  const onchange = (event) => ask({ action: "rename", group: box.id, label: event.target.value.trim() });
  return el("input", { value: box.name, placeholder: "Name", "aria-label": "Name", maxlength: 200, onchange });
}

function steeringControls(box) {
  if (box && conceptsIn(box).length) {
    const grouping = el("div", { class: "tools" }, box.kind === "group" && nameField(box), moveMenu(box));
    return [strengthSlider(box), answerBox, grouping];
  }
  const all = [...view.boxes.values()].filter((each) => each.kind === "feature").map((each) => each.id);
  return [
    el("p", {}, "Click a box to turn it off or up."),
    answerBox,
    el("div", { class: "tools" },
      el("button", { onclick: () => askStrength(all, 0) }, "Turn all off"),
      el("button", { onclick: () => askStrength(all, 1) }, "Reset")),
  ];
}

function showAnswers() {
  const cell = ([chance, text]) => el("td", { style: `--share:${100 * chance}%` }, text);
  const rows = state.answers.map(([label, before, after]) => el("tr", {}, el("th", {}, label), cell(before), cell(after)));
  const heads = [state.basis, "before", "after"].map((text) => el("th", {}, text));
  answerBox.classList.remove("busy");
  fill(answerBox, el("table", {}, el("thead", {}, el("tr", {}, heads)), el("tbody", {}, rows)), state.code && el("code", {}, state.code));
}

addEventListener("message", ({ source, data }) => {
  if (source !== parent) return;
  const isFirst = state === null;
  state = data.state;
  panelOptions.more = steeringControls;
  panelOptions.marks = (box) => strengthWords(strengthOf(box));
  showAnswers();
  if (data.circuit) {
    view.box = toOpen ?? view.box;
    view.line = null;
    toOpen = null;
    view.show(data.circuit);
  } else if (isFirst) view.describe();
  else view.mark();
});
parent.postMessage({ action: "ready" }, "*");
