// Keeps the repair command in step with the ticked cues.

const command = document.getElementById("command");
const copy = document.getElementById("copy");
const boxes = [...document.querySelectorAll("input[name=cue]")];

function update() {
  const ticked = boxes.filter((box) => box.checked).map((box) => box.value);
  command.textContent = ticked.length ? `${command.dataset.start} --cue ${ticked.join(" ")}` : "Tick a cue to get the command.";
  copy.disabled = !ticked.length;
  copy.textContent = "Copy";
}

if (command) {
  boxes.forEach((box) => box.addEventListener("change", update));
  copy.addEventListener("click", () => {
    getSelection().selectAllChildren(command);
    copy.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  });
  update();
}
