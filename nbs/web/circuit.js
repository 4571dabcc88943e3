// A circuit as a graph of cards, with a panel for the chosen one.

const EXPLANATIONS = {
  error: "What this layer computes and no concept captures.",
  input: "What comes straight from the input, through no concept.",
  logit: "The score that this circuit explains.",
  head: "An attention head.",
  neuron: "A neuron of an MLP.",
};

const verdictOf = (node) => node.verdict.replace("non_", "non-").replace("_", " ");

class CircuitView {
  // `photo` turns a photo's key into its address, and `link` a concept into the address of its own page.
  constructor(circuit, photo, link) {
    Object.assign(this, { circuit, photo, link, groups: [], picked: new Set(), region: null });
    this.byId = new Map(circuit.nodes.map((node) => [node.id, node]));
    const inner = circuit.nodes.filter((node) => node.kind !== "logit");
    const minor = (node) => Number(["error", "input", "neuron"].includes(node.kind));
    const explains = Boolean(circuit.image);
    this.ranked = inner.sort((a, b) => a.rank - b.rank || minor(a) - minor(b) || Math.abs(this.worth(b)) - Math.abs(this.worth(a)));
    const start = Math.min(inner.length, explains ? 16 : 30);
    this.slider = el("input", { type: "range", id: "prune", min: Math.min(1, start), max: inner.length, value: start, oninput: () => this.draw() });
    this.count = el("output");
    this.groupName = el("input", { id: "group-name", placeholder: "Name for the group", "aria-label": "Name for the group" });
    this.merging = el("span", {}, this.groupName, el("button", { id: "merge", onclick: () => this.merge() }, "Merge"));
    this.graph = el("div", { class: "graph" });
    this.panel = el("aside", { id: "panel" });
    const tools = el("div", { class: "tools" }, el("label", {}, "Show ", this.slider, this.count), this.merging);
    const legend = el("p", { class: "hint" },
      "Early layers are on the left. ", el("b", { class: "up" }, "Blue"), " lines raise what they lead to and ",
      el("b", { class: "down" }, "orange"), " ones lower it. Click a card to see it; tick several to merge them.",
      inner.some((node) => node.role) && " An orange card is functional, and a blue one passthrough. A score is the mean gate in the search.",
      inner.some((node) => node.verdict) && " An orange card is spurious, and a blue one causal.");
    const main = el("main", {}, tools, legend, el("div", { class: "scroll" }, this.graph), el("p", { class: "hint" }, circuit.caption));
    this.root = el("div", { class: "circuit" }, main, this.panel);
    this.choose(null);
  }

  // For one image, what is lost without a node is a surer guide than its attribution.
  worth(node) {
    return this.circuit.image && node.ablation != null ? -node.ablation : node.score;
  }

  // Merged nodes stand in for their members, at the last member's layer.
  visible() {
    const kept = [...this.ranked.slice(0, this.slider.valueAsNumber), ...this.circuit.nodes.filter((n) => n.kind === "logit")];
    const owner = new Map(this.groups.flatMap((group) => group.members.map((member) => [member.id, group])));
    const nodes = [...new Set(kept.map((node) => owner.get(node.id) ?? node))];
    const ids = new Set(nodes.map((node) => node.id));
    const sums = new Map();
    for (const [source, target, weight] of this.circuit.edges) {
      const ends = [source, target].map((id) => owner.get(id)?.id ?? id);
      if (ends[0] !== ends[1] && ends.every((id) => ids.has(id))) {
        sums.set(ends.join("\n"), [...ends, (sums.get(ends.join("\n"))?.[2] ?? 0) + weight]);
      }
    }
    return { nodes, edges: [...sums.values()].sort((a, b) => Math.abs(b[2]) - Math.abs(a[2])) };
  }

  merge() {
    const members = [...this.picked].map((id) => this.byId.get(id));
    const id = `group ${this.byId.size - this.circuit.nodes.length + 1}`;
    const group = { id, kind: "group", label: this.groupName.value || id, members, own: members[0].own, top: members[0].top };
    group.layer = Math.max(...members.map((member) => member.layer));
    group.score = members.reduce((sum, member) => sum + member.score, 0);
    this.groups.push(group);
    this.byId.set(id, group);
    this.picked.clear();
    this.groupName.value = "";
    this.choose(id);
  }

  choose(id) {
    this.chosen = id;
    this.draw();
    this.panel.replaceChildren(...(id ? this.describe(this.byId.get(id)) : this.overview()).flat().filter(Boolean));
  }

  tiles(list = []) {
    return list.map((each) => tile(this.photo(each.photo), each.heat));
  }

  // A whole-image concept looks the same on this image as any other does, so it is shown by its top image.
  face(node) {
    const own = node.own?.[0];
    return this.tiles([own?.heat || !node.top?.length ? own : node.top[0]].filter(Boolean));
  }

  card(node, x, y, size) {
    const toggle = (event) => {
      event.stopPropagation();
      this.picked[event.target.checked ? "add" : "delete"](node.id);
      this.merging.hidden = this.picked.size < 2;
    };
    const tick = !["logit", "group", "input"].includes(node.kind) &&
      el("input", { type: "checkbox", "aria-label": `Tick ${node.id}`, checked: this.picked.has(node.id) && "", onclick: toggle });
    const short = { logit: node.label, input: "input", neuron: node.id.replace(/.*neuron/, "n ") }[node.kind];
    // An audit's cards show the id, which is what a repair takes.
    const text = short ?? ((!node.verdict && nameOf(node)) || node.id);
    const classes = ["card", node.kind, node.role, node.verdict, node.id === this.chosen && "chosen"].filter(Boolean).join(" ");
    const open = () => this.choose(node.id);
    return el("div", {
      class: classes, "data-id": node.id, title: `${node.id} ${node.label ?? ""}`, tabindex: 0,
      style: `left:${x}px;top:${y}px;width:${size}px`, onclick: open, onkeydown: (e) => e.key === "Enter" && open(),
    }, this.face(node), tick, el("small", {}, text));
  }

  draw() {
    const { nodes, edges } = this.visible();
    this.count.value = ` ${this.slider.value} of ${this.ranked.length} nodes`;
    this.merging.hidden = this.picked.size < 2;
    const stage = (node) => (node.kind === "logit" ? 1e6 : 2 * node.layer + Number(node.kind !== "head"));
    const stages = [...new Set(nodes.map(stage))].sort((a, b) => a - b);
    const room = Math.max(600, innerWidth - 420);
    const step = Math.min(170, Math.max(74, room / stages.length)), size = Math.min(92, step - 16);
    const heightOf = (node) => (this.face(node).length ? size + 20 : node.kind === "logit" ? 60 : 24);
    const columns = stages.map((at) => nodes.filter((node) => stage(node) === at));
    const lengths = columns.map((column) => column.reduce((sum, node) => sum + heightOf(node) + 10, 0));
    const height = Math.max(200, ...lengths) + 26, places = new Map(), parts = [];
    columns.forEach((column, i) => {
      let y = 24 + Math.max(0, (Math.min(height, 520) - 26 - lengths[i]) / 2);
      const heading = { logit: "answer", input: "input" }[column[0].kind] ?? `layer ${column[0].layer}`;
      parts.push(el("span", { class: "heading", style: `left:${i * step}px;width:${size}px` }, heading));
      for (const node of column) {
        places.set(node.id, [i * step, y + heightOf(node) / 2]);
        parts.push(this.card(node, i * step, y, size));
        y += heightOf(node) + 10;
      }
    });
    // Edges into the logit may be in other units than the rest, so each kind has its own scale.
    const last = (id) => this.byId.get(id).kind === "logit";
    const largest = (kind) => Math.max(...edges.filter((edge) => last(edge[1]) === kind).map((edge) => Math.abs(edge[2])));
    const scales = { true: largest(true), false: largest(false) }, seen = new Set();
    const lines = edges.flatMap(([source, target, weight], rank) => {
      const near = [source, target].includes(this.chosen), first = !seen.has(source);
      seen.add(source);
      if (!(near || first || last(target) || rank < 1.5 * nodes.length)) return [];
      const [x0, y0] = places.get(source), [x1, y1] = places.get(target), middle = (x0 + size + x1) / 2;
      return el("path", {
        d: `M${x0 + size},${y0} C${middle},${y0} ${middle},${y1} ${x1},${y1}`, class: weight < 0 ? "down" : "up",
        "stroke-width": 0.6 + (6 * Math.abs(weight)) / (scales[last(target)] || 1), opacity: near ? 0.9 : this.chosen ? 0.1 : 0.45,
      }, el("title", {}, `${source} → ${target}: ${signed(weight)}`));
    });
    this.graph.style.cssText = `width:${stages.length * step}px;height:${height}px`;
    this.graph.replaceChildren(el("svg", { width: stages.length * step, height }, lines), ...parts);
  }

  row(node, value, largest) {
    return el("button", { class: "row", "data-to": node.id, onclick: () => this.choose(node.id) }, this.face(node),
      el("span", {}, node.kind === "logit" ? node.label : [node.id, " ", nameOf(node)], node.verdict && ` · ${verdictOf(node)}`,
        bar(value, largest)), el("b", {}, signed(value)));
  }

  rows(pairs) {
    const largest = Math.max(...pairs.map(([, value]) => Math.abs(value)));
    return pairs.map(([node, value]) => this.row(node, value, largest));
  }

  // The explained image. A click on it lists the concepts that fire there.
  picture(heat) {
    const box = tile(this.photo(this.circuit.image), heat, "Click a spot to find the concepts that fire there");
    box.classList.add("large");
    box.onclick = (event) => {
      const frame = box.getBoundingClientRect(), [rows, columns] = DATA.grid;
      const at = (offset, length, cells) => Math.min(cells - 1, Math.floor((offset / length) * cells));
      this.region = at(event.clientY - frame.top, frame.height, rows) * columns + at(event.clientX - frame.left, frame.width, columns);
      this.choose(null);
    };
    return box;
  }

  overview() {
    const { details, image } = this.circuit;
    const located = this.ranked.filter((node) => node.own?.[0]?.heat && this.worth(node) > 0);
    if (!image) {
      const pairs = this.ranked.filter((node, rank) => rank < 12 || node.verdict).map((node) => [node, node.score]);
      const notes = (details.notes ?? []).map((note) => el("p", { class: "hint" }, note));
      return [el("h2", {}, details.ranking ?? "The strongest nodes"), notes, this.rows(pairs)];
    }
    // Each concept spreads its worth over the patches on which it fires, and only the stronger half of the image is lit.
    const spread = located.map((node) => {
      const cells = [...node.own[0].heat].map((digit) => digit ** 2), all = cells.reduce((a, b) => a + b, 1e-9);
      return cells.map((cell) => (this.worth(node) * cell) / all);
    });
    const total = (spread[0] ?? []).map((_, i) => spread.reduce((sum, cells) => sum + cells[i], 0));
    const sorted = [...total].sort((a, b) => a - b), low = sorted[sorted.length >> 1], range = sorted.at(-1) - low || 1;
    const heat = total.map((value) => Math.round((9 * Math.max(0, value - low)) / range)).join("");
    const here = this.region === null ? null : this.ranked.filter((node) => Number(node.own?.[0]?.heat[this.region]) > 0);
    const listed = (nodes) => this.rows(nodes.slice(0, 6).map((node) => [node, this.worth(node)]));
    const reset = el("button", { onclick: () => { this.region = null; this.choose(null); } }, "Back to the whole image");
    const whole = this.ranked.filter((node) => node.kind === "feature" && !located.includes(node) && this.worth(node) > 0);
    return [
      el("div", { class: "pair" }, this.picture(""), this.picture(heat)),
      el("p", { class: "hint" }, "The image, and where its evidence lies. The model says ",
        (details.predictions ?? []).map(([name, p]) => `${name} (${Math.round(100 * p)}%)`).join(", "), "."),
      here ? [el("h2", {}, here.length ? "Concepts at that spot" : "No concept of this circuit fires there"), ...listed(here), reset] : [
        el("h2", {}, "What it saw, and the score lost without it"), ...listed(located),
        ...(whole.length ? [el("h2", {}, "What the whole image resembles"), ...listed(whole)] : []),
      ],
    ];
  }

  describe(node) {
    const { edges } = this.visible(), members = node.members ?? [];
    const neighbours = (from, to) => {
      const all = node.members ? edges : this.circuit.edges;
      return all.filter((edge) => edge[from] === node.id).sort((a, b) => Math.abs(b[2]) - Math.abs(a[2])).slice(0, 6)
        .map((edge) => [this.byId.get(edge[to]), edge[2]]);
    };
    const section = (title, parts) => (parts.length ? [el("h3", {}, title), ...parts] : []);
    const grid = (list) => (list?.length ? [el("div", { class: "tiles" }, this.tiles(list))] : []);
    const split = () => { this.groups = this.groups.filter((group) => group !== node); this.choose(null); };
    const whole = node.kind === "feature" && !(node.own?.[0] ?? node.top?.[0])?.heat;
    return [
      el("button", { onclick: () => this.choose(null) }, "← Overview"),
      el("h2", {}, node.id, " ", nameOf(node), " ", this.link && node.kind === "feature" && el("a", { href: this.link(node.id) }, "its page")),
      el("p", { class: "hint" }, EXPLANATIONS[node.kind], node.role && ` Its role is ${node.role}.`, whole && "A concept of the whole image, so it has no heat map."),
      node.verdict && el("p", {}, el("b", {}, verdictOf(node)), `: ${node.reason}.`),
      node.ablation != null && el("p", { id: "ablation" }, "Without it, the score changes by ", el("b", {}, signed(node.ablation)), " (measured)."),
      section("Members", this.rows(members.map((member) => [member, member.score]))), node.members && el("button", { onclick: split }, "Ungroup"),
      section(this.circuit.image ? "On this image" : "On photos of the class", node.members || (whole && this.circuit.image) ? [] : grid(node.own)),
      section("Where it fires most", node.members ? [] : grid(node.top)),
      section("Comes from", this.rows(neighbours(1, 0))), section("Leads to", this.rows(neighbours(0, 1))),
    ];
  }
}
