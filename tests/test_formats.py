"""Format 1 of each stored file, written out here so that no change to the package's writers can hide a break."""

import hashlib
import json

import torch
from safetensors.torch import save_file

from visionclt import Circuit, evaluate, find_concepts, load_backbone, load_repaired, load_run

PREPROCESS = dict(size=[32, 32], resize=[32, 32], keep_aspect=False, interpolation="bilinear", grey=False)
PREPROCESS |= dict(mean=[0.5] * 3, std=[0.5] * 3, style="transformers")
SETTINGS = dict(recipe="fast", kind="clt", features=8, l0=2, tokens=9, seed=0, batch=4, learning_rate=0.008, decay=0.7)
SETTINGS |= dict(weight_decay=15, buffer=9, patches=56, reuse=7, cls_share=0.2, cls_views=15, cls_l0=2, augment=True)
SETTINGS |= dict(own_stream=0.2, correction=0.5, whiten=0.75, penalty=3)


def weights():
    shapes = dict(centre=(3, 32), encoder=(3, 8, 32), encoder_bias=(3, 8), threshold=(3, 8), decoder_bias=(3, 32))
    shapes |= {f"decoders.{layer}": (3 - layer, 8, 32) for layer in range(3)}
    return {name: torch.rand(shape, generator=torch.Generator().manual_seed(0)) for name, shape in shapes.items()}


def about(tiny):
    fingerprint = load_backbone(tiny / "model").fingerprint
    return dict(format_version=1, model=str(tiny / "model"), model_fingerprint=fingerprint, preprocess=PREPROCESS)


def test_a_run(tiny, tmp_path):
    tensors = weights()
    identity = hashlib.sha256(b"".join(tensors[name].numpy().tobytes() for name in sorted(tensors))).hexdigest()[:16]
    config = dict(model_revision=None, layers=3, width=32, images_fingerprint="", settings=SETTINGS, start=None)
    photo = tiny / "images" / "red" / "000.png"
    images = dict(format_version=1, fingerprint="", classes=["red"], names=["000.png"], labels=[0], files=[str(photo)])
    files = {
        "config.json": about(tiny) | config | dict(id=identity, seconds=1.0),
        "images.json": images | {"digests": [hashlib.sha256(photo.read_bytes()).hexdigest()[:20]]},
        "names.json": dict(format_version=1, run=identity, names={"L1/3": "mine"}),
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    save_file(tensors, tmp_path / "weights.safetensors")
    assert load_run(tmp_path).transcoder.decoders[1].cpu().equal(tensors["decoders.1"])
    assert find_concepts(tmp_path, text="mine").concept.tolist() == ["L1/3"]
    assert evaluate(tmp_path, images=tiny / "images")["images"] == 32


def test_a_repair(tiny, tmp_path):
    tensors = {f"steered.transcoder.{name}": tensor for name, tensor in weights().items()}
    tensors |= {"steered.gain": torch.ones(3, 8), "steered.offset": torch.zeros(2, 3, 8)}
    tensors |= {"head.weight": torch.zeros(2, 32), "head.bias": torch.tensor([1.0, 2.0])}
    facts = about(tiny) | dict(run="0", kind="clt", concepts=[], labels=["a", "b"], unit_length=False)
    save_file(tensors, tmp_path / "repair.safetensors", {"repair": json.dumps(facts)})
    assert load_repaired(tmp_path)(torch.zeros(1, 3, 32, 32)).tolist() == [[1, 2]]


def test_a_circuit(tmp_path):
    nodes = [dict(id="L0/head1", kind="head", layer=0, index=1, score=2.0, role="functional", fi=1.5)]
    nodes += [dict(id="logit0", kind="logit", layer=1, index=0, score=0.0, label="cat")]
    graph = dict(format_version=1, title="t", caption="c", details={})
    edges = [dict(source="L0/head1", target="logit0", weight=3.0)]
    (tmp_path / "c.json").write_text(json.dumps(dict(directed=True, graph=graph, nodes=nodes, edges=edges)))
    circuit = Circuit.load(tmp_path / "c.json")
    assert circuit.nodes[0].details == {"fi": 1.5} and circuit.edges == [("L0/head1", "logit0", 3.0)]
