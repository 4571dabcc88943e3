// A circuit's opening, graph and panel. `circuit` is what visionclt.viz.page.circuit_data wrote.

function keyOf(lines, boxes) {
  const sample = (line, text) => el("span", {},
    el("svg", { viewBox: "0 -0.05 0.3 0.1" }, lineElement(line, {
      curves: [[0, 0], [0, 0], [0.23, 0], [0.23, 0]], arrow: [[0.3, 0], [0.23, 0.04], [0.23, -0.04]], width: 0.022,
    })), text);
  const hasKinds = lines.some((line) => line.by_attention !== null);
  const roles = [...new Set(present(boxes.map((box) => box.role)))].sort();
  return el("p", { class: "key" },
    lines.length > 0 && sample({ share: 1 }, hasKinds ? "raises, on the same token" : "raises"),
    lines.some((line) => line.by_attention) && sample({ share: 1, by_attention: true }, "raises, carried by attention"),
    lines.some((line) => line.share < 0) && sample({ share: -1 }, "lowers"),
    roles.map((role) => el("span", { class: role }, role)));
}

class CircuitView {
  // Every one of `options` may be left out:
  //   remember(settings) keeps what is open in the address;
  //   more(box) gives further parts of the panel, for a box or for null;
  //   marks(box) gives a few words to show on a box.
  constructor(circuit, options = {}) {
    this.options = options;
    this.drawing = new Drawing(this);
    this.main = el("main");
    this.panel = el("aside", { class: "panel", "aria-label": "Details" });
    this.root = el("div", { class: "circuit" }, this.main, this.panel);
    this.box = null;
    this.line = null;
    this.spot = null;
    this.show(circuit);
    NARROW.addEventListener("change", () => this.root.isConnected && this.show(this.circuit));
  }

  show(circuit) {
    this.circuit = circuit;
    this.boxes = new Map(circuit.boxes.map((box) => [box.id, { ...box, shot: this.withSource(box.shot) }]));
    this.drawnLines = circuit.lines.slice(0, circuit.drawn);
    this.drawing.draw();
    fill(this.main,
      circuit.sentence && el("p", { class: "sentence" }, circuit.sentence),
      circuit.rest && el("p", { class: "rest" }, circuit.rest),
      this.drawing.root,
      keyOf(this.drawnLines, circuit.boxes),
      hint(circuit.notes.join(" ")));
    if (!this.boxes.has(this.box)) this.box = null;
    this.describe();
  }

  withSource(shot) {
    return shot && { source: this.circuit.photos[shot.photo], ...shot };
  }

  // The photos on which a box's concepts fire most: each concept's strongest, then each one's next.
  topShots(box) {
    const shots = interleave(box.members.map((id) => this.circuit.top[id] ?? []));
    const different = shots.filter((shot, place) => shots.findIndex((other) => other.photo === shot.photo) === place);
    return different.map((shot) => this.withSource(shot));
  }

  // The box on the graph that is this one or holds it, if any does.
  drawnBox(id) {
    return [...this.drawing.boxes.keys()].find((drawn) => drawn === id || this.boxes.get(drawn).members.includes(id));
  }

  // Open what the address says. The view must be on the page by now.
  restore(settings) {
    const patches = this.circuit.image && DATA.grid[0] * DATA.grid[1];
    this.spot = patches ? numberSetting(settings, "spot", 0, patches - 1) : null;
    this.box = null;
    this.line = null;
    if (settings.has("box")) this.openBox(settings.get("box"));
    else if (settings.has("line")) this.openLine(settings.get("line"));
    else this.describe();
    this.remember();
  }

  remember() {
    this.options.remember?.({ box: this.box, line: this.line && lineId(this.line), spot: this.spot });
  }

  describe() {
    if (this.box) fill(this.panel, boxPanel(this, this.boxes.get(this.box)));
    else if (this.line) fill(this.panel, linePanel(this, this.line));
    else fill(this.panel, overviewPanel(this));
    this.panel.scrollTop = 0;
    this.root.classList.toggle("open", Boolean(this.box || this.line));
    this.drawing.highlight(this.drawnBox(this.box), this.line && lineId(this.line));
    this.mark();
  }

  mark() {
    for (const [id, element] of this.drawing.boxes) element.dataset.mark = this.options.marks?.(this.boxes.get(id)) || "";
  }

  openBox(id) {
    if (!this.boxes.has(id)) return notify(`This circuit has no box ${id}.`);
    this.open(id, null);
  }

  openLine(id) {
    const line = this.circuit.lines.find((each) => lineId(each) === id);
    if (!line) return notify(`This circuit has no line ${id.replace(",", " → ")}.`);
    this.open(null, line);
  }

  // The box of what is open, or the one that its line leaves.
  openElement() {
    return this.drawing.boxes.get(this.drawnBox(this.box ?? this.line?.source));
  }

  // Bring a box or a line into view with its details, and put the keyboard's focus on those.
  open(box, line) {
    this.box = box;
    this.line = line;
    this.describe();
    this.remember();
    const isSheet = getComputedStyle(this.panel).position === "fixed";
    (this.openElement() ?? this.drawing.root).scrollIntoView({ block: isSheet ? "start" : "nearest" });
    this.panel.querySelector("h2").focus({ preventScroll: true });
    if (this.panel.getBoundingClientRect().top < -1) this.panel.scrollIntoView();
  }

  close() {
    if (document.querySelector("dialog")) return;
    const opened = this.openElement();
    this.box = null;
    this.line = null;
    this.describe();
    this.remember();
    opened?.focus({ preventScroll: true });
  }

  pickSpot(patch) {
    this.spot = patch;
    this.describe();
    this.remember();
  }
}
