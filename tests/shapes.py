"""Has jaxtyping check the shapes in visionclt's signatures. Other annotations are left to mypy."""

import re
from pathlib import Path

from beartype import beartype
from jaxtyping import install_import_hook

REPO = Path(__file__).parent.parent


def checker(function):
    "beartype for the shapes alone. jaxtyping hands it a stand-in with the function's signature."
    function.__annotations__ = {
        name: hint for name, hint in function.__annotations__.items() if "jaxtyping." in repr(hint)
    }
    return beartype(function)


def shaped_modules():
    "The modules that state shapes. numba cannot compile a function that a checker has wrapped."
    for file in (REPO / "visionclt").rglob("*.py"):
        source = file.read_text(encoding="utf-8")
        if "from jaxtyping import" in source and not re.search("^(from|import) numba", source, re.MULTILINE):
            yield ".".join(file.relative_to(REPO).with_suffix("").parts)


def check_shapes():
    "Call this before visionclt is imported."
    install_import_hook(list(shaped_modules()), "shapes.checker")
