// The explorer's list of classes, and the circuit of each.

const photoCounts = DATA.classes.map(() => 0);
for (const label of DATA.imageClasses.filter((each) => each >= 0)) photoCounts[label] += 1;

const hasCircuit = (label) => DATA.circuits && DATA.circuits.includes(label);

// The classes whose names pass a test, in the order of the alphabet.
function classesWith(test) {
  const labels = [...DATA.classes.keys()].filter((label) => test(DATA.classes[label]));
  return labels.sort((a, b) => DATA.classes[a].localeCompare(DATA.classes[b]));
}

function classLink(label, prefix = "") {
  return el("a", { href: `#class/${label}` }, prefix, DATA.classes[label]);
}

function circuitCommand(name) {
  return el("code", {}, `visionclt circuit RUN --class "${name}" --images PHOTOS --out DIR`);
}

function classList(settings) {
  const all = classesWith(() => true);
  const absent = all.length - all.filter(hasCircuit).length;
  const filter = el("input", { id: "filter", type: "search", placeholder: "Filter", "aria-label": "Filter the classes", oninput: update });
  const total = el("span", { id: "total", class: "hint", role: "status" });
  const chips = el("div", { class: "chips", id: "classes" });

  function update() {
    const text = filter.value.trim();
    const holds = holding(text);
    const found = classesWith((name) => name.toLowerCase().includes(text.toLowerCase()) || holds(name));
    const unindexed = (label) => el("span", { class: "hint" }, DATA.classes[label], " (too few indexed photos)");
    total.textContent = text ? `${found.length} of ${counted(all.length, "class", "classes")}` : counted(all.length, "class", "classes");
    fill(chips, found.filter(hasCircuit).map((label) => classLink(label)), text && found.filter((label) => !hasCircuit(label)).map(unindexed));
    writeAddress("classes", { q: text });
  }

  filter.value = settings.get("q") ?? "";
  const indexed = counted(DATA.imageClasses.length, "photo");
  const limit = absent > 0 && el("p", { id: "absent" },
    `The run's index has ${indexed}, and ${counted(absent, "class has", "classes have")} too few among them for a circuit here. `,
    "To draw one, run ", circuitCommand("NAME"), ".");
  return { parts: [el("h2", {}, "Choose a class"), limit, el("div", { class: "tools" }, filter, total), chips], start: update, title: "Classes" };
}

// The class that an address names, by its number or its name.
function classOf(text) {
  const named = classesWith((name) => name.toLowerCase() === text.toLowerCase());
  return /^\d+$/.test(text) && Number(text) < DATA.classes.length ? Number(text) : named[0];
}

function tooFewPhotos(label) {
  const name = DATA.classes[label];
  return [`The run's index has ${counted(photoCounts[label], "photo")} of ${name}, which is too few for a circuit. Run `, circuitCommand(name), "."];
}

// A class's circuit, with the top photos of its concepts, which the site keeps with the concepts.
async function classCircuit(label) {
  const circuit = await load(`class-${label}`);
  const full = await Promise.all(circuit.boxes.filter((box) => box.kind === "feature").map((box) => inFull(conceptOf(box.id))));
  return { ...circuit, top: Object.fromEntries(full.map((concept) => [concept.id, concept.top])) };
}

function compareMenu(label, other) {
  const onchange = (event) => (location.hash = addressOf(`class/${label}`, { with: event.target.value }));
  const option = (each) => el("option", { value: each, selected: each === other && "" }, DATA.classes[each]);
  const others = classesWith(() => true).filter((each) => each !== label && hasCircuit(each));
  return others.length > 0 && el("label", { class: "tools" }, "Compare with", el("select", { onchange }, el("option", { value: "" }, "no other class"), others.map(option)));
}

function sharedConcepts(first, second) {
  const shared = Object.keys(first.top).filter((id) => id in second.top);
  const total = new Set([...Object.keys(first.top), ...Object.keys(second.top)]).size;
  const marks = (box) => {
    const count = box.members.filter((id) => shared.includes(id)).length;
    return count > 0 && `${count} shared`;
  };
  return { marks, sentence: el("p", { id: "shared" }, `The circuits share ${shared.length} of their ${total} concepts.`) };
}

async function classPage(label, settings) {
  const other = settings.has("with") ? classOf(settings.get("with")) : undefined;
  if (settings.has("with") && !hasCircuit(other)) notify(`There is no circuit of “${settings.get("with")}” to compare with.`);
  const circuits = await Promise.all([label, other].filter(hasCircuit).map(classCircuit));
  const { marks, sentence } = circuits.length > 1 ? sharedConcepts(...circuits) : {};
  const more = (box) => box?.kind === "feature" && el("p", {}, el("a", { href: `#${box.id}` }, "Open its own page"));
  const remember = (open) => writeAddress(`class/${label}`, { with: circuits.length > 1 && other, ...open });
  const views = circuits.map((circuit, place) => new CircuitView(circuit, { more, marks, remember: place ? undefined : remember }));
  const [first, second] = views.map((view) => [el("h2", {}, view.circuit.heading), view.root]);
  return {
    title: circuits[0].heading,
    parts: [first[0], compareMenu(label, other), sentence, first[1], second],
    start: () => views[0].restore(settings),
    escape: () => views.forEach((view) => view.close()),
  };
}
