"""Support vector machines on sequences, vectors and precomputed kernels.

Names load on first use, because the estimators bring in scikit-learn. `__init__.pyi` lists them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
