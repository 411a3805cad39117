from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

def split_intervals(
    lines: str, has_strands: bool
) -> tuple[
    list[bytes], NDArray[np.int64], NDArray[np.float32], Iterator[tuple[int, bytes]], int
]: ...
