import numpy as np
from numpy.typing import NDArray

def class_moments(
    X: NDArray[np.float64], labels: NDArray[np.intp], classes: int
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]: ...
def move_codes(
    X: NDArray[np.float64],
    labels: NDArray[np.intp],
    codes: NDArray[np.float64],
    code_labels: NDArray[np.intp],
    shown: NDArray[np.intp],
    step_rates: NDArray[np.float64],
    code_rates: NDArray[np.float64],
    method: str,
    window: float,
    epsilon: float,
) -> None: ...
