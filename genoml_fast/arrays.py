"""Names for the kinds of array that most areas pass around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]
"""Indices."""
Mask = NDArray[np.bool_]
