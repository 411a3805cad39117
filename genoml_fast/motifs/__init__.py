"""Position-specific frequency matrices: making them, and scanning sequences with them.

Names load on first use, so that a scan does not wait for the rest. `__init__.pyi` lists them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
