"""Has jaxtyping check the shapes in visionclt's signatures. Other annotations are left to mypy.

A check costs more than a tiny model's matmul. So in each test, a function is checked on its first few calls from each
caller, and a loop's later rounds go without.
"""

import re
import sys
from collections import Counter
from functools import cache, wraps
from pathlib import Path

import jaxtyping
from beartype import beartype
from jaxtyping import install_import_hook, jaxtyped

REPO = Path(__file__).parent.parent
CHECKED_CALLS = 6
calls = Counter()  # by function and caller. conftest clears it before each test


def shape_hints(function):
    return {name: hint for name, hint in function.__annotations__.items() if "jaxtyping." in repr(hint)}


def checker(function):
    "beartype for the shapes alone. jaxtyping hands it a stand-in with the function's signature."
    function.__annotations__ = shape_hints(function)
    return beartype(function)


def check_first_calls(function):
    "The decorator for each function and class of a module that states shapes."
    if not shape_hints(function):
        return function
    if isinstance(function, type):
        return jaxtyped(typechecker=checker)(function)
    checked = cache(lambda: jaxtyped(typechecker=checker)(function))

    @wraps(function)
    def call(*args, **kwargs):
        if jaxtyping.config.jaxtyping_disable:
            return function(*args, **kwargs)
        key = function.__code__, sys._getframe(1).f_code
        calls[key] += 1
        return (checked() if calls[key] <= CHECKED_CALLS else function)(*args, **kwargs)

    return call


def shaped_modules():
    "The modules that state shapes. numba cannot compile a function that a checker has wrapped."
    for file in (REPO / "visionclt").rglob("*.py"):
        source = file.read_text(encoding="utf-8")
        if "from jaxtyping import" in source and not re.search("^(from|import) numba", source, re.MULTILINE):
            yield ".".join(file.relative_to(REPO).with_suffix("").parts)


def check_shapes():
    "Call this before visionclt is imported. The hook decorates with whatever `jaxtyping.jaxtyped` then is."
    jaxtyping.jaxtyped = lambda typechecker: check_first_calls
    install_import_hook(list(shaped_modules()), "shapes.checker")
