"""Prints the API reference, from the package's signatures and docstrings."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from genoml_fast.hmm import Emission

PAGES = (page for page in Path(__file__).parent.rglob("*.md") if page.name != "api.md")
MANUAL = "".join(page.read_text() for page in PAGES)
MODULES = ["", ".kernels", ".svm", ".hmm", ".segmentation", ".expression"]
MODULES += [
    ".preprocessing",
    ".evaluation",
    ".clustering",
    ".genes",
    ".integration",
    ".networks",
    ".neural",
    ".plot",
    ".errors",
]
# Classes that are returned or subclassed, so that their constructors are not for users.
RETURNED = {"Annotation", "Emission", "Kernel", "KmerWeights", "Regions", "StateModel", "Tracks"}
RETURNED |= {"Classification", "Comparison", "GeneModel", "Signature"}


def signature(name: str, function: Any) -> str:
    parameters = [
        own.replace(annotation=own.empty)
        for own in inspect.signature(function).parameters.values()
        if own.name not in ("self", "cls")
    ]
    return f"{name}{inspect.Signature(parameters)}"


def summary(item: Any) -> str:
    return " ".join((item.__doc__ or "").split("\n\n")[0].split())


def members(kind: type) -> Iterator[str]:
    """Those that the manual uses, which is what makes a method public."""
    for name in sorted(dir(kind)):
        owner = next(own for own in kind.__mro__ if name in vars(own))
        member = vars(owner)[name]
        is_shared = owner is not kind and owner.__name__ in RETURNED
        is_own = owner.__module__.startswith("genoml") and not is_shared
        if name.startswith("_") or not is_own or not re.search(rf"[.`]{name}[(`.\[\n,]", MANUAL):
            continue
        if isinstance(member, property | cached_property):
            yield f"- `.{name}` {summary(member)}".rstrip()
        elif inspect.isroutine(member):
            method = getattr(kind, name)
            yield f"- `.{signature(name, method)}` {summary(method)}".rstrip()


print(
    "# API reference\n\nWritten from the docstrings by `make docs`. `help(name)` has them in full,"
    "\nwith the keyword options of `Scanner`. Learned attributes are on each engine's page."
)
for suffix in MODULES:
    module = import_module(f"genoml_fast{suffix}")
    print(f"\n## `{module.__name__}`")
    for name in sorted(getattr(module, "__all__", vars(module))):
        item = getattr(module, name)
        is_own = getattr(item, "__module__", "").startswith(module.__name__)
        is_error = inspect.isclass(item) and issubclass(item, Exception)
        if (
            name.startswith("_")
            or not is_own
            or not item.__doc__
            or is_error != (suffix == ".errors")
        ):
            continue
        print(f"\n### `{name}`\n")
        if name not in RETURNED and not is_error:
            print(f"`{signature(name, item)}`\n")
        print(summary(item))
        if (
            inspect.isclass(item)
            and not issubclass(item, Emission)
            and (lines := list(members(item)))
        ):
            print("", *lines, sep="\n")
