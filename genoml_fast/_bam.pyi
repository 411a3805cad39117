import numpy as np
from numpy.typing import NDArray

def split_records(content: bytes) -> tuple[NDArray[np.int64], int]: ...
