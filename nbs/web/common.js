// Elements, names and messages. Text goes in as text nodes, never as markup.

const SVG_TAGS = ["svg", "g", "path"];

// A child that is null, false or empty is left out.
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function el(tag, attributes = {}, ...children) {
  const drawn = SVG_TAGS.includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(key, value);
  }
  node.append(...present(children));
  return node;
}

function fill(parent, ...children) {
  parent.replaceChildren(...present(children));
}

function hint(...children) {
  return el("p", { class: "hint" }, children);
}

function section(title, ...children) {
  return present(children).length > 0 && el("section", {}, el("h3", {}, title), children);
}

function counted(count, one, many = `${one}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

function percent(share) {
  const size = 100 * Math.abs(share);
  if (size < 0.1) return "under 0.1%";
  if (size > 100.5) return "over 100%";
  return `${size.toFixed(size < 0.95 ? 1 : 0)}%`;
}

// The first of each list, then the second of each, and so on.
function interleave(lists) {
  const longest = Math.max(0, ...lists.map((list) => list.length));
  return Array.from({ length: longest }, (_, rank) => lists.flatMap((list) => list.slice(rank, rank + 1))).flat();
}

// The name of a box or a concept.
function nameOf({ name, guessed }) {
  return name && el("span", guessed ? { class: "guessed", title: "model-labelled" } : { class: "given" }, name);
}

const noticeBox = el("div", { id: "notice", role: "alert", hidden: "" });

// Say what went wrong, at the top of the window.
function notify(text) {
  fill(noticeBox, el("span", {}, text), el("button", { onclick: dismissNotice }, "Dismiss"));
  noticeBox.hidden = false;
  document.body.prepend(noticeBox);
}

function dismissNotice() {
  noticeBox.hidden = true;
}

// A notice and an enlarged photo belong to the page on which they were opened.
function dismissOverlays() {
  dismissNotice();
  document.querySelector("dialog")?.close();
}

function footer(hasPhotos) {
  const photos = "This page holds copies of photos. Before you share it, check that you may, or build it with --no-photos. ";
  return el("footer", {}, hasPhotos && photos, "Names in italics are model-labelled guesses: trust the pictures.");
}
