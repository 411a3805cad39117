"""Neural networks: convolutional ones for sequences, and one that selects genes as it learns.

Names load on first use, because only the convolutional ones need PyTorch. `__init__.pyi` lists
them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
