"""What every method is given."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from genoml_fast.arrays import Floats, Mask


class Job(NamedTuple):
    centred: Floats  # samples x the genes that vary, with 0 in the gaps
    genes: list[str]  # all of them
    varies: Mask
    directed: bool
    seed: int
    threads: int
    progress: Callable[[int, int], None]

    @property
    def standardised(self) -> Floats:
        return np.asarray(self.centred / self.centred.std(axis=0))
