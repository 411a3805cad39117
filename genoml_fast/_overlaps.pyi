import numpy as np
from numpy.typing import NDArray

def group_hits(
    sequence: NDArray[np.uint32],
    motif: NDArray[np.uint32],
    start: NDArray[np.int64],
    end: NDArray[np.int64],
    score: NDArray[np.float64],
    motif_count: int,
    whole_sequence: bool,
) -> NDArray[np.int64]: ...
def count_hits(
    sequence: NDArray[np.uint32], motif: NDArray[np.uint32], counts: NDArray[np.int32]
) -> None: ...
