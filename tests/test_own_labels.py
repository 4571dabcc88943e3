"""The names of a head's rows, multi-label heads, and what a command says before the long work."""

import json
import os
import subprocess
import sys
from argparse import Namespace

import pytest
import timm
import torch
import transformers as hf
from PIL import Image

from visionclt import InputError, audit_class, class_circuit, evaluate, explain, load_backbone, load_run, train
from visionclt.audit.cues import predicts
from visionclt.data.labels import unnamed_labels
from visionclt.testing.models import randomise, tiny_images, tiny_model

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore::DeprecationWarning", "ignore:The run trained on")
SMALL = dict(features=16, l0=3, tokens=600)
FLAGS = [word for name, value in SMALL.items() for word in (f"--{name}", value)]
SHAPE = dict(embed_dim=32, depth=2, num_heads=4, patch_size=8)


def colour_model(root, order, each=4):
    "A timm ViT whose rows are `order`, and a folder of photos for each. It gets them all right."
    model = randomise(timm.create_model("vit_tiny_patch16_224", img_size=32, num_classes=len(order), **SHAPE))
    colours = [[40 + 80 * (row // 3**channel % 3) for channel in range(3)] for row in range(len(order))]
    for name, colour in zip(order, colours, strict=True):
        (root / name).mkdir(parents=True)
        for number in range(each):
            Image.new("RGB", (32 + number, 32), tuple(colour)).save(root / name / f"{number}.png")
    pixels = (torch.tensor(colours) / 127.5 - 1)[:, :, None, None].expand(-1, -1, 32, 32)
    with torch.no_grad():
        embeddings = model.forward_head(model.forward_features(pixels), pre_logits=True)
        model.head.weight.copy_(8 * embeddings.pinverse().T)
        model.head.bias.zero_()
    return model


def named(model, file, **beside):
    torch.save({"state_dict": model.state_dict(), **beside}, file)
    return f"timm:vit_tiny_patch16_224,checkpoint={file},size=32," + ",".join(f"args.{k}={v}" for k, v in SHAPE.items())


ORDERS = {
    "numbers as text": sorted(map(str, range(12))),
    "numbers by value": list(map(str, range(12))),
    "numbers from one": ["1", "2", "3"],
    "names as text": ["Other", "grade1", "grade10", "grade2"],
    "names as timm sorts them": ["grade1", "grade2", "grade10", "Other"],
}


@pytest.mark.parametrize("folder_given", [False, True])
@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
def test_the_models_answers_name_its_rows(tmp_path, order, folder_given):
    photos = tmp_path / "photos"
    name = named(colour_model(photos, order), tmp_path / "best.pt") + (f",labels={photos}" if folder_given else "")
    train(model=name, images=photos, out=tmp_path / "run", **SMALL)
    assert load_run(tmp_path / "run").labels == order
    assert evaluate(tmp_path / "run", images=photos)["accuracy"] == 1


def test_a_live_models_run_keeps_the_settled_names(tmp_path):
    model = colour_model(tmp_path / "photos", order := ORDERS["numbers as text"])
    train(model=model, images=tmp_path / "photos", out=tmp_path / "run", **SMALL)
    assert load_run(tmp_path / "run", model=model).labels == order
    assert load_run(tmp_path / "run", model=load_backbone(model, labels=list("abcdefghijkl"))).labels[0] == "a"


def test_what_a_checkpoint_records_orders_a_folder_of_labels(tmp_path):
    model = colour_model(tmp_path / "photos", order := ORDERS["names as timm sorts them"])
    for beside, expected in [({"args": Namespace(class_map="")}, order), ({"classes": order[::-1]}, order[::-1])]:
        assert (
            load_backbone(named(model, tmp_path / "best.pt", **beside), labels=tmp_path / "photos").head.labels
            == expected
        )


def test_a_run_that_could_not_settle_its_rows_says_so(tmp_path, refused):
    photos = tmp_path / "photos"
    name = named(colour_model(photos, order := ORDERS["numbers as text"]), tmp_path / "best.pt")
    run = train(model=name, images=photos / "0", out=tmp_path / "run", **SMALL)
    with pytest.raises(InputError, match="class N in row N"):
        evaluate(run, images=photos)
    advice = refused("audit", run.path, "--images", photos, "--out", tmp_path / "audit").split()[-1]
    assert train(model=f"{name},{advice}", images=photos / "0", out=run.path, **SMALL).labels == order


def test_text_keys_keep_their_rows(tmp_path):
    names = [f"dish {letter}" for letter in "lkjihgfedcba"]
    model = hf.AutoModelForImageClassification.from_pretrained(tiny_model(tmp_path, unnamed_labels(12)))
    model.config.label2id = {name: str(row) for row, name in enumerate(names)}
    assert load_backbone(model).head.labels == names
    model.config.label2id = None
    model.config.id2label = {str(row): name for row, name in enumerate(names)}
    assert load_backbone(model).head.labels == names


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    "A run of a multi-label model whose logits are all far below zero, and that model."
    folder = tmp_path_factory.mktemp("findings")
    model = hf.AutoModelForImageClassification.from_pretrained(tiny_model(folder / "model"))
    model.config.problem_type = "multi_label_classification"
    model.classifier.bias.data -= 6
    model.save_pretrained(folder / "model")
    backbone = load_backbone(folder / "model", dtype=torch.float32)
    return train(model=backbone, images=tiny_images(folder / "photos"), out=folder / "run", **SMALL), model


@torch.no_grad()
def test_a_multi_label_model_is_explained_against_zero(findings, tmp_path):
    run, model = findings
    photo = run.path.parent / "photos" / "red" / "000.png"
    logits = model(run.backbone.preprocess(photo)[None]).logits[0]
    circuit = explain(run, photo, out=tmp_path / "why", nodes=4)
    assert logits.softmax(0)[0] > 0.9 > 0.5 > logits[0].sigmoid()
    assert f"red ({logits[0].sigmoid():.0%})" in circuit.caption and "against zero" in circuit.title
    assert circuit.details["value"] == pytest.approx(logits[0].item(), abs=1e-3)
    assert class_circuit(run, classes="red", images=photo.parent.parent, out=tmp_path / "red").nodes
    assert evaluate(run, images=photo.parent.parent)["accuracy"] < 0.5


def test_a_multi_label_model_is_audited_on_one_finding_and_not_retrained(findings, tmp_path, refused):
    run, _ = findings
    photos = tiny_images(tmp_path / "photos", 20, ["red", "no finding"])
    audit = audit_class(run, images=photos, out=tmp_path / "audit")
    assert [(each.name, each.target.rival) for each in audit.by_class] == [("red", "zero")]
    assert len(audit.tested.sample.labels) == 40
    logits = torch.tensor([[-1.0, -5.0], [1.0, 5.0]])
    assert predicts(logits, (0,), audit.tested.multi_label).tolist() == [False, True]
    repair = ["repair", run.path, "--images", run.path.parent / "photos", "--out", tmp_path / "repair"]
    assert "multi-label" in refused(*repair, "--audit", tmp_path / "audit")
    assert "multi-label" in refused(*repair, "--remove", "L1/2", "--refit")


def test_train_and_audit_say_what_they_understood(cli, tiny, tmp_path):
    model = f"{tiny / 'model'},resize=40"
    said = cli("train", "--model", model, "--images", tiny / "images", "--out", tmp_path / "run", *FLAGS).stderr
    assert "3 layers of width 32, and 4 classes: red, green" in said and "shorter edge resized to 40" in said
    assert "32 in 4 classes: blue (8), green (8), red (8), yellow (8)" in said
    assert "accuracy 100% on 32 of the photos, where chance is 25%" in said
    audit = cli("audit", tmp_path / "run", "--class", "red", "--images", tiny / "images", "--out", tmp_path / "audit")
    assert audit.stderr.splitlines()[1:4:2] == said.splitlines()[1:4:2]


@pytest.mark.parametrize(
    "option, advice",
    [("labels=green,blue,yellow,red", "add labels=red,green,blue,yellow "), ("mean=90", "near chance")],
)
def test_a_model_that_gets_its_photos_wrong_is_refused_unless_told(cli, refused, tiny, tmp_path, option, advice):
    line = ["train", "--images", tiny / "images", "--out", tmp_path / "run", *FLAGS, "--model"]
    said = refused(*line, f"{tiny / 'model'},{option}")
    assert advice in said and "check=false" in said
    assert cli(*line, f"{tiny / 'model'},{option},check=false").status == 0


def test_rows_whose_order_the_answers_do_not_show_are_refused(tmp_path, refused):
    model = colour_model(photos := tmp_path / "photos", ORDERS["names as timm sorts them"], each=1)
    name = f"{named(model, tmp_path / 'best.pt')},labels={photos}"
    assert "which row is which class" in refused("train", "--model", name, "--images", photos, "--out", tmp_path / "a")


def test_too_few_photos_are_blamed_on_the_limit_only_if_it_is_the_cause(tiny, tmp_path, refused):
    line = ["repair", tiny / "clt", "--remove", "L1/2", "--refit", "--out", tmp_path / "out", "--images"]
    assert "--limit lets only 4 photos be read" in refused(*line, tiny / "images", "--limit", 4)
    assert "Give more" in refused(*line, tiny_images(tmp_path / "few", 1))


def test_output_is_redirected_to_a_code_page_that_lacks_a_name(tmp_path):
    model, photos = tiny_model(tmp_path / "model", ["猫", "犬"]), tiny_images(tmp_path / "photos", 4, ["猫", "犬"])
    run = train(model=model, images=photos, out=tmp_path / "run", **SMALL)
    line = [
        sys.executable,
        "-m",
        "visionclt",
        "explain",
        run.path,
        photos / "猫" / "000.png",
        "--out",
        tmp_path / "why",
    ]
    done = subprocess.run(line, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0 and f"The model says {json.dumps('猫')[1:-1]}".encode() in done.stdout, done.stderr
