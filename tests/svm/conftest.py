import numpy as np
import plain_kernels as plain
import pytest

import genoml_fast as gf


@pytest.fixture
def planted(rng):
    """Sequences, of which those labelled 1 hold a motif."""

    def make(count=60, length=40, motif="TGACTCAG"):
        letters = rng.choice(list(plain.DNA), (count, length))
        labels = np.arange(count) % 2
        for row in np.flatnonzero(labels):
            start = rng.integers(length - len(motif) + 1)
            letters[row, start : start + len(motif)] = list(motif)
        return ["".join(row) for row in letters], labels

    return make


@pytest.fixture(scope="session")
def labelled(data):
    def read(prefix):
        parts = [
            list(gf.read_sequences(data / f"sequences/{prefix}_{s}.fa.gz")) for s in ("pos", "neg")
        ]
        return parts[0] + parts[1], np.repeat([1, 0], list(map(len, parts)))

    return read
