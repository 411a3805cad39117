import numpy as np
from numpy.typing import NDArray

def split_numbers(
    line: bytes, separator: int, is_text: NDArray[np.uint8], numbers: NDArray[np.float64]
) -> list[str] | None: ...
