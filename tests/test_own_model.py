"""A practitioner's whole path: fine-tune with timm, save as a training script does, and audit with a CSV of labels."""

import json
import shutil

import pandas as pd
import pytest
import timm
import torch
from PIL import Image
from torchvision import transforms

from visionclt import bundled_photos, load_repaired

SHAPE = dict(embed_dim=48, depth=3, num_heads=3, patch_size=8)
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@pytest.fixture(params=["bundled", "real"])
def classes(request):
    "Five classes, each with its photos."
    if request.param == "bundled":
        return {folder.name: sorted(folder.iterdir())[:24] for folder in sorted(bundled_photos().iterdir())[:5]}
    root = request.getfixturevalue("shared_data") / "imagenet"
    names = [folder.name for folder in sorted((root / "val").iterdir())[::10]]
    return {f"kind {number}": sorted(root.glob(f"*/{name}/*")) for number, name in enumerate(names)}


def fine_tune(table, folder, names):
    "Train and save a model, and return its logits on the photos."
    steps = [transforms.Resize(36), transforms.CenterCrop(32), transforms.ToTensor(), transforms.Normalize(MEAN, STD)]
    photos = [Image.open(folder / "photos" / name).convert("RGB") for name in table.filename]
    pixels, labels = (
        torch.stack([*map(transforms.Compose(steps), photos)]),
        torch.tensor([*map(names.index, table.label)]),
    )
    torch.manual_seed(0)
    model = timm.create_model("vit_tiny_patch16_224", img_size=32, num_classes=5, **SHAPE)
    optimiser = torch.optim.AdamW(model.parameters(), 2e-3)
    for _ in range(40):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(pixels[::2]), labels[::2]).backward()
        optimiser.step()
    state = {"epoch": 40, "model": model.state_dict(), "optimizer": optimiser.state_dict(), "classes": names}
    torch.save(state, folder / "best.pt")
    return pixels, labels, model.eval()(pixels).detach()


def test_from_a_checkpoint_to_a_repaired_model(cli, classes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)  # the script's own precision
    (tmp_path / "photos").mkdir()
    files = [(file, name) for name, some in classes.items() for file in some]
    rows = [(shutil.copy(file, f"photos/{n}{file.suffix}")[7:], name) for n, (file, name) in enumerate(files)]
    table, names = pd.DataFrame(rows, columns=["filename", "label"]), list(classes)[::-1]
    table.to_csv("photos/labels.csv", index=False)
    pixels, labels, logits = fine_tune(table, tmp_path, names)

    def succeed(*arguments):
        status, stdout, stderr = cli(*arguments)
        assert status == 0, stderr
        return stdout

    options = dict(checkpoint="best.pt", size=32, resize=36, interpolation="bilinear")
    options |= {"mean": ",".join(map(str, MEAN)), "std": ",".join(map(str, STD))}
    options |= {f"args.{key}": value for key, value in SHAPE.items()}
    model = ",".join(["timm:vit_tiny_patch16_224", *(f"{key}={value}" for key, value in options.items())])
    sizes = ["--features", 96, "--l0", 8, "--tokens", 20_000, "--batch", 256]
    succeed("train", "--model", model, "--images", "photos", "--out", "run", *sizes)
    result = json.loads(succeed("evaluate", "run", "--images", "photos", "--json"))
    stored = json.loads((tmp_path / "run/images.json").read_text())
    held_out = table.filename.isin([stored["names"][index] for index in stored["held_out"]]).tolist()
    assert result["accuracy"] == (logits.argmax(1) == labels)[held_out].double().mean().item() > 0.5

    assert "too few" not in succeed("audit", "run", "--class", names[0], "--images", "photos", "--out", "audit")
    picked = pd.read_csv("audit/audit.csv").concept[:3]
    report = succeed("repair", "run", "--remove", *picked, "--images", "photos", "--out", "repair")
    succeed("repair", "run", "--remove", *picked, "--images", "photos", "--out", "refit", "--refit", "--extend", 5)
    succeed("explore", "run", "--out", "site")
    assert "worst part" in report and len(list((tmp_path / "site" / "photos").iterdir())) == len(table)

    shutil.rmtree("run")
    repaired, parts = load_repaired("repair", "cpu"), pd.read_csv("repair/parts.csv")
    right = (repaired(pixels).argmax(1) == labels).sum().item()
    assert isinstance(repaired, torch.nn.Module) and repaired.labels == names
    assert right == round(parts.after @ parts.photos) and not torch.allclose(repaired(pixels), logits, atol=1e-4)
    assert load_repaired("refit", "cpu")(pixels).shape == logits.shape


def test_too_few_photos_are_not_ranked(cli, tiny, tmp_path):
    stdout = cli("audit", tiny / "clt", "--class", "red", "--images", tiny / "images", "--out", tmp_path).stdout
    assert "photos of red (8) are too few" in stdout
    columns = set(pd.read_csv(tmp_path / "audit.csv"))
    assert columns >= {"weight", "coactivation"} and not columns & {"verdict", "suspicion"}
