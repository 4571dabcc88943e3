"""Both kinds of circuit on a model whose answer is known, and the files that the commands write."""

import json
import shutil

import networkx as nx
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file
from transformers import ViTConfig, ViTForImageClassification

import visionclt
from visionclt import Edit, intervene, load_backbone, load_run
from visionclt.clt.model import Transcoder
from visionclt.exports.formats import write_weights

PATH = {"red": ["L0/1", "L1/4", "L2/2"], "blue": ["L0/5", "L1/0", "L2/7"]}


@pytest.fixture(scope="module")
@torch.no_grad()
def planted(tmp_path_factory):
    "A ViT in which a chain of three neurons carries each colour to its logit, with the CLT that equals its MLPs."
    folder, clt = tmp_path_factory.mktemp("planted"), Transcoder(3, 32, 8)
    shape = dict(hidden_size=32, intermediate_size=8, num_hidden_layers=3, num_attention_heads=1, hidden_act="relu")
    torch.manual_seed(0)
    model = ViTForImageClassification(ViTConfig(**shape, image_size=16, patch_size=8, initializer_range=0.002))
    vit = model.vit
    vit.embeddings.position_embeddings[..., 30:] += torch.tensor([4.0, -4.0])  # keeps the norms' scale steady
    for label, (colour, chain) in enumerate(PATH.items()):
        first = 10 * label
        vit.embeddings.patch_embeddings.projection.weight[first, 2 * label] += 1 / 64
        vit.layers[0].attention.v_proj.weight[first, first] = vit.layers[0].attention.o_proj.weight[first, first] = 1
        for layer, concept in enumerate(chain):
            mlp, neuron = vit.layers[layer].mlp, int(concept[-1])
            mlp.fc1.weight[neuron, first + layer], mlp.fc1.bias[neuron] = 1, -0.2
            mlp.fc2.weight[first + layer + 1, neuron] = 1.5
        model.classifier.weight[label, first + 3] = 3
        (folder / "images" / colour).mkdir(parents=True)
        for shade in range(200, 256, 10):
            fill = (shade, 0, 0) if colour == "red" else (0, 0, shade)
            Image.new("RGB", (16, 16), fill).save(folder / "images" / colour / f"{shade}.png")
    for layer, block in enumerate(vit.layers):
        clt.encoder[layer], clt.encoder_bias[layer] = block.mlp.fc1.weight, block.mlp.fc1.bias
        clt.decoders[layer][0] = block.mlp.fc2.weight.T
    write_weights(clt, folder)
    backbone = load_backbone(model, "cpu", torch.float32, labels=list(PATH), mean=0.5, std=0.5)
    return visionclt.import_run(folder, model=backbone, images=folder / "images", out=folder / "run"), folder / "images"


@pytest.mark.parametrize("colour", PATH)
def test_both_kinds_of_circuit_find_the_planted_path(planted, tmp_path, colour):
    (run, images), (first, second, third) = planted, PATH[colour]
    photo = images / colour / "250.png"
    for circuit in [
        visionclt.class_circuit(run, classes=colour, images=images, out=tmp_path / "a", seeds=1, branching=1),
        visionclt.explain(run, photo, out=tmp_path / "b", nodes=3),
    ]:
        assert sorted(map(str, circuit.concepts)) == PATH[colour]
        weights = {edge[:2]: edge.weight for edge in circuit.edges}
        assert weights[first, second] > 0.1 and weights[second, third] > 0.1
        assert abs(circuit.carried[first, second].weight) < 0.05 * weights[first, second]
        assert circuit.ablation.after < circuit.ablation.before - 0.1 and circuit.error_share < 0.01
    label = list(PATH).index(colour)
    clean, cut = (intervene(run, photo, Edit.zero(run, chosen))[0, label] for chosen in ([], [second]))
    assert clean > 2 and abs(cut) < 0.15 * clean


@pytest.mark.parametrize("name", ["circuit", "explain"])
def test_a_circuits_files(cli, tiny, tmp_path, name):
    source = ["--images", tiny / "images"] if name == "circuit" else [tiny / "images" / "red" / "000.png"]
    assert cli(name, tiny / "clt", *source, "--class", "red", "--out", tmp_path / "out").status == 0
    graph = nx.node_link_graph(json.loads((tmp_path / "out" / "circuit.json").read_text()), edges="edges")
    assert all({"kind", "layer", "index", "score"} <= node.keys() for node in graph.nodes.values())
    groups = json.loads((tmp_path / "out" / "circuit.json").read_text())["groups"]
    assert {member for group in groups for member in group["members"]} == set(graph) - {"logit0"}
    assert nx.is_directed_acyclic_graph(graph) and graph.in_degree("logit0") > 0
    assert Image.open(tmp_path / "out" / "circuit.png").width > 800

    for format in ("graphml", "circuit-tracer"):
        assert cli("export", tmp_path / "out", "--format", format, "--out", tmp_path / "export").status == 0
    assert set(nx.read_graphml(tmp_path / "export" / "circuit.graphml").edges) == set(graph.edges)
    tracer = json.loads((tmp_path / "export" / "circuit.json").read_text())
    assert (len(tracer["nodes"]), len(tracer["links"])) == (len(graph.nodes), len(graph.edges))

    # The viewer loads the list, and then the file that each slug names.
    (tmp_path / "out" / "circuit.json").rename(tmp_path / "second.json")
    assert cli("export", tmp_path / "second.json", "--out", tmp_path / "export").status == 0
    listed = json.loads((tmp_path / "export" / "graph-metadata.json").read_text())["graphs"]
    assert [each["slug"] for each in listed] == ["circuit", "second"] and listed[0] == tracer["metadata"]


def test_the_explorer_shows_the_commands_circuit(tiny, tmp_path):
    run = load_run(tiny / "clt")
    circuit = visionclt.class_circuit(run, classes="red", images=tiny / "images", out=tmp_path / "red", photos=False)
    visionclt.explore(run, out=tmp_path / "site", photos=False)
    script = (tmp_path / "site" / "data" / f"class-{run.index.codes.classes.index('red')}.js").read_text()
    shown = json.loads(script.partition(",")[2][:-1])
    assert {box["id"] for box in shown["boxes"]} == {each.id for each in [*circuit.nodes, *circuit.groups]}
    assert shown["sentence"] == circuit.ablation.sentence()


def test_an_unknown_class_gets_the_candidates(refused, tiny, tmp_path):
    for name in ("circuit", "audit"):
        line = refused(name, tiny / "clt", "--class", "rde", "--images", tiny / "images", "--out", tmp_path / "out")
        assert "'red'" in line and not (tmp_path / "out").exists()


def test_exported_weights_come_back(cli, tiny, tmp_path):
    assert cli("export", tiny / "clt", "--format", "circuit-tracer", "--out", tmp_path / "out").status == 0
    assert load_file(tmp_path / "out" / "W_dec_1.safetensors")["W_dec_1"].shape == (64, 2, 32)
    sources = ["--model", tiny / "model", "--images", tiny / "images"]
    assert cli("import", tmp_path / "out", *sources, "--out", tmp_path / "back").status == 0
    old, new = (load_run(path).transcoder.compute_in(torch.float32) for path in (tiny / "clt", tmp_path / "back"))
    x = torch.randn(50, 32, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(*(each.decode(1, each.encode(1, x)) for each in (old, new)), atol=1e-4, rtol=1e-4)


def test_a_name_survives_a_move_and_a_new_index(cli, tiny, tmp_path):
    assert cli("name", shutil.copytree(tiny / "clt", tmp_path / "run"), "L1/3", "café au lait").status == 0
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    (moved / "index.safetensors").unlink()
    assert visionclt.find_concepts(moved, text="CAFÉ").iloc[0, :3].tolist() == ["L1/3", "café au lait", "user"]
    assert "L" in cli("find", moved, "--image", tiny / "images/red/000.png", "--region", 0, 0, 0.5, 0.5).stdout
