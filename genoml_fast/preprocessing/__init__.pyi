from .imputers import KNNImputer as KNNImputer
from .imputers import missingness_indicators as missingness_indicators
from .sphering import Sphering as Sphering
