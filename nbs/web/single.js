// The page of one circuit.

const answer = DATA.image && DATA.nodes.find((node) => node.kind === "logit").label;
const question = answer === DATA.details.predictions?.[0][0] ? `Why did the model say ${answer}?` : `What speaks for ${answer}?`;
const named = DATA.nodes.some((node) => node.kind === "feature");
const view = new CircuitView(DATA, (key) => DATA.photos[key]);
document.body.append(el("header", {}, el("h1", {}, answer ? question : DATA.title)), view.root, named ? footer(Object.keys(DATA.photos).length > 0) : "");
addEventListener("resize", () => view.draw());
