"""Runs the folded solution at the end of a chapter, so that `make test` checks it.

A solution is Markdown, since a code cell cannot be folded on a code host."""

import io
import json
import re
from contextlib import redirect_stdout
from pathlib import Path

SOLUTION = re.compile(r"<summary>Solution</summary>.*?```python\n(.*?)```", re.DOTALL)


def run_solution(chapter: str, names: dict) -> None:
    "Run a chapter's one solution on a copy of its `names`. It prints nothing, which would give the answer away."
    cells = json.loads(Path(__file__).with_name(chapter).read_bytes())["cells"]
    prose = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    (code,) = SOLUTION.findall(prose)
    with redirect_stdout(io.StringIO()):
        exec(compile(code, f"<solution of {chapter}>", "exec"), dict(names))
