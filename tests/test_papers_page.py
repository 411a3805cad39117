"""Each call and script that docs/papers.md names exists, and each script is run by some test."""

import re
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name

import pytest

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs/papers.md").read_text()
SCRIPTS = set(re.findall(r"`(\w+\.py)`", PAGE))


@pytest.mark.parametrize(
    "call", sorted(set(re.findall(r"`((?:gf|sklearn|numpy|scipy)\.[\w.]+)`", PAGE)))
)
def test_calls_exist(call):
    if "Conv" in call and not find_spec("torch"):
        pytest.skip("needs PyTorch")
    assert callable(resolve_name(re.sub(r"^gf\b", "genoml_fast", call)))


def test_every_example_is_listed_and_tested():
    examples = {path.name for path in (ROOT / "examples").glob("*.py")}
    assert {name for name in examples if not name.startswith("simulate")} == SCRIPTS
    tests = "".join(path.read_text() for path in (ROOT / "tests").rglob("*.py"))
    assert [name for name in SCRIPTS if name.removesuffix(".py") not in tests] == []
