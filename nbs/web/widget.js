// The anywidget module. It shows a circuit's own page in a frame, and passes messages between steering.js and the kernel.

function render({ model, el }) {
  const frame = document.createElement("iframe");
  frame.setAttribute("sandbox", "allow-scripts");
  frame.title = "Circuit";
  frame.style.cssText = model.get("_frame_style");
  frame.srcdoc = model.get("_page");
  // The static view stands above, for when there is no kernel. It is hidden for as long as this is on the page.
  const style = document.createElement("style");
  style.textContent = `.${model.get("_static_class")} { display: none }`;
  el.append(style, frame);

  const sendState = () => frame.contentWindow?.postMessage({ state: model.get("_state") }, "*");
  const sendAll = () => frame.contentWindow?.postMessage({ state: model.get("_state"), circuit: model.get("_regrouped") }, "*");
  const receive = ({ source, data }) => {
    if (source !== frame.contentWindow) return;
    if (data.action === "ready") sendAll();
    model.send(data);
  };
  addEventListener("message", receive);
  model.on("change:_state", sendState);
  model.on("change:_regrouped", sendAll);
  return () => removeEventListener("message", receive);
}

export default { render };
