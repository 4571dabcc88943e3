"""The examples of the README and the guide, with a tiny model in place of the real one."""

import re
import shlex
import shutil
from pathlib import Path

from visionclt.testing.models import tiny_images, tiny_model

REPO = Path(__file__).parent.parent
PAGES = [REPO / "README.md", *sorted((REPO / "nbs" / "guide").glob("*.md"))]
SMALL = {"train": "--features 64 --l0 6 --tokens 4000", "smartcirc": "--steps 2 --size 4", "reproduce": "--dry-run"}
SMALL["repair"] = "--steps 10 --force"  # these few photos can prove no repair


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_every_example_runs(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, photos = tiny_model("model", ["zebra", "horse"]), tiny_images("photos", 20, ["zebra", "horse"])
    shutil.copy(photos / "zebra" / "000.png", "zebra.jpg")
    lines = [line for block in blocks(PAGES[0], "sh") for line in block.splitlines() if line.startswith("visionclt ")]
    assert len(lines) >= 6
    for line in lines:
        _, name, *rest = shlex.split(re.sub(r"--model \S+", f"--model {model}", line), comments=True)
        status, _, stderr = cli(name, *rest, *SMALL.get(name, "").split())
        assert status == 0, (line, stderr)
    for page in PAGES:
        exec("\n".join(blocks(page, "python")), {})
