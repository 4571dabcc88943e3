// Photos and crops. A shot is a concept on one photo: `source` is the photo's address, `heat` has a word for each row
// of patches and a hexadecimal digit for each patch, and `box` is the crop's left, top and side, as shares of the photo.
// A whole-image concept has neither.

const SHADE = [24, 28, 44]; // as in visionclt.viz.thumbnails
const DARKEST = 0.7;
const FULLY_LIT = 0.8;
const SHADE_SIDE = 160;
const IN_MEMORY = { willReadFrequently: true }; // a page has dozens of small canvases, which a GPU only slows

function firesOn(shot, patch) {
  return parseInt(shot?.heat?.replaceAll(" ", "")[patch], 16) >= 8;
}

function tile(...children) {
  const [rows, columns] = DATA.grid ?? [1, 1];
  return el("span", { class: "tile", style: `--aspect:${columns / rows}` }, children);
}

function photoElement(shot, style = null) {
  const missing = () => notify(`The photo ${shot.source} did not load. Keep the photos folder beside this page.`);
  return el("img", { src: shot.source, alt: shot.about ?? "", style, loading: "lazy", draggable: "false", onerror: missing });
}

// A heat map, enlarged smoothly: a level from 0 to 1 for each pixel of a square.
function smoothLevels(heat) {
  const rows = heat.split(" ");
  const greys = [...rows.join("")].flatMap((digit) => [17 * parseInt(digit, 16), 0, 0, 255]);
  const small = new OffscreenCanvas(rows[0].length, rows.length);
  small.getContext("2d", IN_MEMORY).putImageData(new ImageData(new Uint8ClampedArray(greys), small.width), 0, 0);
  const large = new OffscreenCanvas(SHADE_SIDE, SHADE_SIDE).getContext("2d", IN_MEMORY);
  large.imageSmoothingQuality = "high";
  large.drawImage(small, 0, 0, SHADE_SIDE, SHADE_SIDE);
  const { data } = large.getImageData(0, 0, SHADE_SIDE, SHADE_SIDE);
  return Float32Array.from({ length: SHADE_SIDE ** 2 }, (_, pixel) => data[4 * pixel] / 255);
}

// What is laid over a photo: dark where the heat is low, with a line where it is half of its peak.
function shade(heat) {
  const levels = smoothLevels(heat);
  const pixels = new ImageData(SHADE_SIDE, SHADE_SIDE);
  levels.forEach((level, pixel) => {
    const right = (pixel + 1) % SHADE_SIDE ? levels[pixel + 1] : level;
    const slope = Math.hypot(right - level, (levels[pixel + SHADE_SIDE] ?? level) - level);
    const line = 0.8 * Math.max(0, 1 - Math.abs(level - 0.5) / slope);
    const darkness = DARKEST * Math.max(0, 1 - level / FULLY_LIT) ** 1.5 * (1 - line);
    const white = line / (line + darkness || 1);
    SHADE.forEach((part, channel) => (pixels.data[4 * pixel + channel] = part + (255 - part) * white));
    pixels.data[4 * pixel + 3] = 255 * (line + darkness);
  });
  const canvas = el("canvas", { width: SHADE_SIDE, height: SHADE_SIDE });
  canvas.getContext("2d", IN_MEMORY).putImageData(pixels, 0, 0);
  return canvas;
}

function wholePhoto(shot) {
  return tile(shot.source && photoElement(shot), shot.heat && shade(shot.heat));
}

const hasCrop = (shot) => Boolean(shot.source && shot.box);

function crop(shot) {
  if (!hasCrop(shot)) return wholePhoto(shot);
  const [left, top, side] = shot.box;
  const scale = 100 / side;
  return tile(photoElement(shot, `width:${scale}%;height:${scale}%;left:${-left * scale}%;top:${-top * scale}%`));
}

// The first shot as its whole photo, and the others as crops.
function strip(shots) {
  return shots.map((shot, place) => (place === 0 ? wholePhoto(shot) : crop(shot)));
}

function enlarge(pictures, caption) {
  const dialog = el("dialog", { "aria-label": "Enlarged picture", onclick: () => dialog.close(), onclose: () => dialog.remove() },
    el("div", { class: "enlarged" }, pictures),
    el("p", {}, el("span", {}, caption), el("button", {}, "Close")));
  document.body.append(dialog);
  dialog.showModal();
}

// A crop beside its photo, as a button that enlarges both.
function example(shot) {
  const pictures = () => [hasCrop(shot) && crop(shot), wholePhoto(shot)];
  const kind = hasCrop(shot) ? "example paired" : "example";
  const open = () => enlarge(pictures(), shot.about);
  return el("button", { class: kind, title: shot.about, "aria-label": `Enlarge ${shot.about ?? "the photo"}`, onclick: open }, pictures());
}

function examples(shots = []) {
  return shots.length > 0 && el("div", { class: "examples" }, shots.map(example));
}

// Let a click, Enter or Space do `action` on an element that is not a button.
function makePressable(element, action) {
  const pressed = (event) => {
    if (event.type === "keydown" && !["Enter", " "].includes(event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  };
  element.tabIndex = 0;
  element.setAttribute("role", "button");
  element.addEventListener("click", pressed);
  element.addEventListener("keydown", pressed);
}
