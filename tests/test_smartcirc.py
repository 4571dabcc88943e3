"""`visionclt smartcirc` from end to end, on a planted circuit, a tiny ViT and the real language models."""

import json
from itertools import product

import pytest
import torch
from PIL import Image
from transformers import AutoModelForCausalLM, AutoTokenizer

from visionclt.circuits.graph import Circuit
from visionclt.commands.smartcirc import find_circuit
from visionclt.errors import InputError
from visionclt.files import read_table
from visionclt.smartcirc.circuit import masked_metrics
from visionclt.smartcirc.language import LanguageModel
from visionclt.smartcirc.study import NodeEdit, Study
from visionclt.smartcirc.tasks import ioi, reference_heads
from visionclt.testing.models import PLANTED, planted_model, tiny_run

FILLERS = [" ".join(words) for length in (1, 2, 3) for words in product("xyz", repeat=length)]
ROWS = [(f"{word} {filler}", word.upper()) for filler in FILLERS for word in "ab"]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    for part in planted_model():
        part.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return tiny_run(tmp_path_factory.mktemp("vit"))


def csv(path, rows, header="prompt,answer"):
    path.write_text("\n".join([header, *map(",".join, rows)]))
    return path


def addresses(circuit):
    return {(node.kind, node.layer, node.index) for node in circuit.nodes if node.kind not in ("input", "logit")}


@pytest.mark.parametrize("flags, form", [((), "coupled"), (("--loss", "extended"), "sized")])
def test_the_command_recovers_a_planted_circuit_from_prompts_of_mixed_lengths(cli, planted, tmp_path, flags, form):
    task, out = csv(tmp_path / "$a$ b.csv", ROWS), tmp_path / "out"
    given = ("--model", planted, "--task", task, "--out", out, "--size", 3, "--steps", 30)
    status, stdout, _ = cli("smartcirc", *given, *flags)
    assert Circuit.load(out / "circuit.json").details["settings"]["form"] == form
    assert status == 0 and "Masking these 3 nodes" in stdout
    assert addresses(Circuit.load(out / "circuit.json")) == PLANTED
    nodes = json.loads((out / "circuit.json").read_text())["nodes"]
    assert all(node["role"] == ("functional" if node["fi"] > 1 else "passthrough") for node in nodes[1:-1])
    assert Image.open(out / "circuit.png").width > 300
    scores = read_table(out / "scores.csv").set_index("metric")["value"]
    assert scores["accuracy_original"] == scores["accuracy_alone"] == 1 and scores["faithfulness_alone"] > 0.9


def test_corrupted_prompts_set_the_baseline(planted, tmp_path):
    rows = [(f"a {filler}", "A", f"b {filler}") for filler in FILLERS]
    task = csv(tmp_path / "task.csv", rows, "prompt,answer,corrupted")
    circuit = find_circuit(model=planted, task=task, out=tmp_path / "out", size=3, method="attribution_ig")
    assert addresses(circuit) == PLANTED and circuit.details["scores"]["accuracy_change_percent"] == -100


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([(prompt, "x") for prompt, _ in ROWS[1:]] + [("a x", "y"), ("x", "y"), ("y", "y")], {}, "itself gets only"),
        ([*ROWS, ("a", "A B")], {}, "is 2 tokens"),
        ([*ROWS, ("a " * 40, "A")], {}, "more than 31 tokens"),
        (ROWS[::2], {}, "all have one answer"),
        (ROWS, {"size": 0}, "--size"),
        (ROWS, {"method": "magic"}, "Unknown method"),
        (ROWS, {"loss": "magic"}, "Unknown loss"),
        (ROWS, {"task": "iio"}, "Unknown task"),
        (ROWS, {"task": "ioi", "classes": "cat"}, "--class"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(planted, tmp_path, rows, options, message):
    with pytest.raises(InputError, match=message):
        find_circuit(
            **{"model": planted, "task": csv(tmp_path / "t.csv", rows), "out": tmp_path / "out", "size": 3} | options
        )
    assert not (tmp_path / "out").exists()


def test_a_checkpoint_without_its_tokenizer_is_refused(tmp_path):
    planted_model()[0].save_pretrained(tmp_path / "model")
    with pytest.raises(InputError, match="tokenizer"):
        find_circuit(model=tmp_path / "model", task="ioi", out=tmp_path / "out")


@pytest.mark.parametrize("kind", ["neuron", "feature"])
def test_a_class_of_images(run, tmp_path, kind):
    model = run.path if kind == "feature" else run.path.parent / "model"
    given = {"model": model, "task": run.path.parent / "images", "out": tmp_path / "out", "size": 12, "steps": 12}
    with pytest.raises(InputError, match="--class"):
        find_circuit(**given)
    circuit = find_circuit(**given, classes="red")
    assert {address[0] for address in addresses(circuit)} == {"head", kind}
    assert circuit.details["scores"]["faithfulness_alone"] > circuit.details["scores"]["faithfulness_alone_control"]


@pytest.mark.parametrize("name", ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_real_models_give_the_librarys_logits(name):
    model, tokenizer = (
        AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32),
        AutoTokenizer.from_pretrained(name),
    )
    network, prompts = LanguageModel(model, tokenizer, "cpu", torch.float32), ioi(tokenizer, 2, 2).splits["test"]
    with torch.no_grad():
        expected = model(torch.tensor([prompt.tokens for prompt in prompts]), logits_to_keep=1).logits[:, -1]
        torch.testing.assert_close(
            network.logits(network.batches(prompts, 2)[0], NodeEdit()), expected, atol=2e-3, rtol=0
        )


def test_gpt2_does_ioi_with_the_reference_heads_and_not_without():
    name = "openai-community/gpt2"
    network = LanguageModel(AutoModelForCausalLM.from_pretrained(name), AutoTokenizer.from_pretrained(name), "cpu")
    study, known = Study(network, ioi(network.tokenizer, 2, 16)), reference_heads(name, "ioi")
    heads = torch.tensor([kind == "head" and (layer, index) in known for kind, layer, index in study.nodes.addresses])
    masks = (None, heads | study.nodes.of_kind("neuron"), ~heads)
    full, alone, without = (masked_metrics(study, kept)["logit_difference"] for kept in masks)
    assert full > 2 and alone > 0.6 * full and without < 0.4 * full
