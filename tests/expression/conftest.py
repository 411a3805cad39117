import numpy as np
import pytest

from genoml_fast.expression import Expression, read_expression


@pytest.fixture(scope="session")
def lab(data):
    folder = data / "expression"
    everyone = read_expression(folder / "all_expression.tsv.gz", folder / "all_phenotype.tsv.gz")
    return everyone.where("BT", ["B", "B1", "B2", "B3", "B4"]).where("mol.biol", ["BCR/ABL", "NEG"])


@pytest.fixture
def study():
    """Thirty samples of two or three classes, which the first five or ten genes tell apart."""
    rng, thirds = np.random.RandomState(0), np.arange(30) % 3
    X = rng.normal(8, 1, (30, 80)).round(3)
    X[:, :5] += 3 * (thirds == 1)[:, None]
    X[:, 5:10] += 3 * (thirds == 2)[:, None]
    notes = {
        "status": ["case" if own == 1 else "control" for own in thirds],
        "kind": ["abc"[own] for own in thirds],
        "patient": [f"p{at // 6 * 3 + at % 3}" for at in range(30)],
    }
    return Expression(X, [f"{at:03}" for at in range(30)], [f"g{at}" for at in range(80)], notes)
