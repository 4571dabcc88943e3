// Elements and heat-map tiles. Text goes in as text nodes, never as markup.

function el(tag, attributes = {}, ...children) {
  const drawn = ["svg", "path", "title"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(key, value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

const signed = (value) => (value < 0 ? "−" : "+") + Number(Math.abs(value).toPrecision(2));

// A photo, dimmed where the concept does not fire. `heat` has one digit a patch, or none for a whole-image concept.
function tile(source, heat, title = "") {
  const box = el("span", { class: "tile", title }, source && el("img", { src: source, alt: title, loading: "lazy", draggable: "false" }));
  if (heat) {
    const [rows, columns] = DATA.grid;
    const canvas = el("canvas", { width: columns, height: rows });
    const pixels = new ImageData(columns, rows);
    [...heat].forEach((digit, i) => pixels.data.set([8, 10, 24, 190 * Math.max(0, 1 - digit / 5)], 4 * i));
    canvas.getContext("2d").putImageData(pixels, 0, 0);
    box.append(canvas);
  }
  return box;
}

function nameOf(node) {
  if (!node.label) return "";
  const guessed = node.named_by === "model-labelled";
  return el("span", guessed ? { class: "guessed", title: "model-labelled" } : { class: "given" }, node.label);
}

function bar(value, largest) {
  const width = (100 * Math.abs(value)) / (largest || 1);
  return el("span", { class: "bar" }, el("i", { class: value < 0 ? "down" : "up", style: `width:${width}%` }));
}

function footer(hasPhotos) {
  const photos = "This page holds copies of photos. Before you share it, check that you may, or build it with --no-photos. ";
  return el("footer", {}, hasPhotos && photos, "Names in italics are model-labelled guesses: trust the pictures.");
}
