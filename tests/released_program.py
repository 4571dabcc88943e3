"""A user's program, which keeps to what the guide of version 0.1 shows. It runs against that version and this one."""

import json
import sys
from pathlib import Path

import torch
from torchvision.models import VisionTransformer

import visionclt
from visionclt import Adapter, Circuit, Edit, Preprocess, load_backbone

SMALL = {"features": 16, "l0": 3, "tokens": 2000, "batch": 256}


def store(inputs, folder):
    "Write one of each thing that can be opened again."
    photos = inputs / "images"
    for name in ("headless", "model"):
        run = visionclt.train(model=inputs / name, images=photos, out=folder / name, **SMALL)
    circuit = visionclt.explain(run, photos / "red" / "000.png", out=folder / "circuit", nodes=4)
    visionclt.name_concept(run, circuit.concepts[0], "=crème")
    visionclt.repair(run, remove="=crème", images=photos, out=folder / "repair", refit=True)


def read(inputs, folder):
    "What the stored things answer."
    photo = inputs / "images" / "red" / "000.png"
    answers = {}
    for name in ("headless", "model"):
        run = visionclt.load_run(folder / name)
        pixels = run.backbone.preprocess(visionclt.bundled_photo("rocket"))[None]
        edit = Edit.mean(run, ["L1/7", "L2/3"]) | Edit.scale(run, "L0/3", 2)
        edit = edit | Edit.zero(run, "L1/2") | Edit.set(run, "L2/5", 1.5)
        with torch.no_grad(), visionclt.intervention(run, edit, mode="replaced") as model:
            replaced = model(pixels)
        answers[name] = {
            "id": run.id,
            "labels": run.backbone.head.labels,
            "logits": run.backbone(pixels).tolist(),
            "edited": visionclt.intervene(run, photo, edit).tolist(),
            "replaced": replaced.tolist(),
            "scores": visionclt.evaluate(run, images=inputs / "images"),
        }
    answers["named"] = visionclt.find_concepts(run, text="=crème").concept.tolist()
    circuit = Circuit.load(folder / "circuit" / "circuit.json")
    answers["circuit"] = described(circuit)
    repaired = visionclt.load_repaired(folder / "repair")
    answers["repair"] = [repaired.labels, repaired(repaired.preprocess(photo)[None]).tolist()]
    return answers


def described(circuit):
    nodes = [[node.kind, node.layer, node.index, node.score] for node in circuit.nodes]
    return [circuit.title, list(map(str, circuit.concepts)), nodes, circuit.edges]


def use(inputs, folder, out):
    "New results from a stored run, and a model of the user's own."
    run = visionclt.load_run(folder / "model")
    photos = inputs / "images"
    circuit = visionclt.explain(run, photos / "blue" / "000.png", out=out / "circuit", nodes=4)
    subgraph = visionclt.class_circuit(run, classes="red", images=photos, out=out / "class", seeds=1, branching=1)
    audit = visionclt.audit_class(run, classes="red", images=photos, out=out / "audit", photos=False)
    repaired = visionclt.repair(run, remove=list(map(str, circuit.concepts)), images=photos, out=out / "repair")
    return {
        "instance": described(circuit),
        "class": described(subgraph),
        "audit": list(map(str, audit.suspects)),
        "repair": [repaired.parts.before.tolist(), repaired.parts.after.tolist()],
        "adapted": adapted(),
    }


def adapted():
    torch.manual_seed(0)
    model = VisionTransformer(image_size=32, patch_size=8, num_layers=2, num_heads=4, hidden_dim=32, mlp_dim=64)
    torch.nn.init.normal_(model.heads.head.weight[:3])
    adapter = Adapter(
        model=model,
        preprocess=Preprocess(size=(32, 32)),
        patches=model.conv_proj,
        blocks=model.encoder.layers,
        names={"up": "mlp.0", "activation": "mlp.1", "down": "mlp.3"},
        final_norm=model.encoder.ln,
        classifier=model.heads.head,
    )
    backbone = load_backbone(adapter)
    return backbone(backbone.preprocess(visionclt.bundled_photo("rocket"))[None])[0, :3].tolist()


if __name__ == "__main__":
    inputs, folder = map(Path, sys.argv[1:])
    store(inputs, folder)
    answers = {"package": visionclt.__file__, "read": read(inputs, folder), "use": use(inputs, folder, folder / "out")}
    (folder / "answers.json").write_text(json.dumps(answers))
