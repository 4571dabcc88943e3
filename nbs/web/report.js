// Keeps the repair command in step with the ticked cues.

const command = document.getElementById("command");
const copy = document.getElementById("copy");
const boxes = [...document.querySelectorAll("input[name=cue]")];

// A path in the command starts from this page's folder. Completed, it works from any folder.
function completed(word) {
  if (location.protocol !== "file:" || !/^\.\.?(\/|$)/.test(word)) return word;
  const address = new URL(word.split("/").map(encodeURIComponent).join("/"), location.href);
  const path = decodeURIComponent(address.pathname).replace(/^\/(?=[A-Za-z]:)/, "").replace(/\/$/, "");
  return address.host ? `//${address.host}${path}` : path;
}

function quoted(word) {
  if (/^[\w@%+=:./-]+$/.test(word)) return word;
  return navigator.platform.startsWith("Win") ? `"${word}"` : `'${word.replaceAll("'", `'"'"'`)}'`;
}

function update() {
  const start = JSON.parse(command.dataset.words).map(completed).map(quoted).join(" ");
  const ticked = boxes.filter((box) => box.checked).map((box) => box.value);
  command.textContent = ticked.length ? `${start} --cue ${ticked.join(" ")}` : "Tick a cue to get the command.";
  copy.disabled = !ticked.length;
  copy.textContent = "Copy";
}

if (command) {
  boxes.forEach((box) => box.addEventListener("change", update));
  copy.addEventListener("click", () => {
    update();
    getSelection().selectAllChildren(command);
    copy.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  });
  // Back restores the ticks without a change event, and may do so only after the page is shown.
  addEventListener("pageshow", () => setTimeout(update));
  update();
}
