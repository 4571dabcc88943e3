// Boxes and lines on the page, at the places that visionclt.viz.diagram gave them. Its unit, the inch, is 1em here.

const NARROW = matchMedia("(max-width: 560px)");
const TAP_REACH = 0.14; // inches

const lineId = (line) => `${line.source},${line.target}`;

const wordsFor = (box) => box.name || box.about;

function lineClasses(line) {
  return present(["line", line.share < 0 ? "down" : "up", line.by_attention && "carried"]).join(" ");
}

function lineElement(line, { curves, arrow, width }) {
  return el("g", { class: lineClasses(line), "data-id": lineId(line) },
    el("path", { class: "stroke", d: `M${curves[0]} C${curves.slice(1).join(" ")}`, "stroke-width": width }),
    el("path", { class: "arrow", d: `M${arrow.join(" ")}z` }));
}

// The box on the circuit's own photo, and then crops of `top`.
function boxPictures(box, top, side) {
  const own = box.shot && wholePhoto(box.shot);
  own?.classList.toggle("gathered", box.gathered);
  const tiles = present([own, top.slice(0, own ? 2 : 3).map(crop)]);
  return el("span", { class: "pictures", style: `--side:${side}em` }, tiles);
}

function boxElement(box, top, { size, words, picture, bar }, [x, y], open) {
  const style = `left:${x - size[0] / 2}em;top:${y - size[1] / 2}em;width:${size[0]}em;height:${size[1]}em`;
  const classes = present(["box", box.kind, box.role]).join(" ");
  return el("button", { class: classes, "data-id": box.id, style, onclick: open },
    words.map(([kind, text]) => el("span", { class: kind }, text)),
    picture > 0 && boxPictures(box, top, picture),
    box.effect && el("span", { class: bar < 0 ? "effect down" : "effect", style: `--bar:${box.role ? 0 : 100 * Math.abs(bar)}%` }, box.effect));
}

// How far a point is from a chain of cubic curves.
function distanceTo(curves, point) {
  let least = Infinity;
  for (let start = 0; start + 3 < curves.length; start += 3) {
    for (let t = 0; t <= 1; t += 0.005) {
      const weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t ** 2 * (1 - t), t ** 3];
      const along = (axis) => weights.reduce((total, weight, place) => total + weight * curves[start + place][axis], 0);
      least = Math.min(least, Math.hypot(along(0) - point.x, along(1) - point.y));
    }
  }
  return least;
}

class Drawing {
  // `view` is the CircuitView, which opens what is clicked.
  constructor(view) {
    this.view = view;
    this.root = el("div", { class: "frame" });
  }

  draw() {
    const { view } = this;
    const { size, faces, centres, strokes } = view.circuit.layouts[NARROW.matches ? "narrow" : "wide"];
    const [width, height] = size;
    this.boxes = new Map(Object.keys(centres).map((id) => {
      const box = view.boxes.get(id);
      return [id, boxElement(box, view.topShots(box), faces[id], centres[id], () => view.openBox(id))];
    }));
    this.lines = new Map(view.drawnLines.map((line, place) => [line, lineElement(line, strokes[place])]));
    const attributes = { viewBox: `0 0 ${width} ${height}`, onclick: (event) => this.openNearest(event, strokes) };
    const lines = el("svg", attributes, [...this.lines.values()].reverse());
    const style = `font-size:min(150px,${100 / width}cqw);width:${width}em;height:${height}em`;
    fill(this.root, width > 0 && el("div", { class: "graph", style }, lines, [...this.boxes.values()]));
  }

  // Lines run close together, so a tap opens the nearest and not the one on top.
  openNearest(event, strokes) {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(event.currentTarget.getScreenCTM().inverse());
    const distances = strokes.map(({ curves }) => distanceTo(curves, point));
    const least = Math.min(...distances);
    if (least <= TAP_REACH) this.view.openLine(lineId(this.view.drawnLines[distances.indexOf(least)]));
  }

  // Bring out a box with its lines, or one line. The elements stay, so the keyboard's focus does too.
  highlight(boxId, openLineId) {
    this.root.classList.toggle("focused", Boolean(boxId || openLineId));
    for (const [id, element] of this.boxes) element.classList.toggle("chosen", id === boxId);
    for (const [line, element] of this.lines) {
      element.classList.toggle("near", lineId(line) === openLineId || [line.source, line.target].includes(boxId));
    }
  }
}
