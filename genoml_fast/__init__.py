"""A fast machine-learning core for genomics.

Names load on first use, so that a program pays only for what it calls. `__init__.pyi` lists them.
"""

from importlib.util import find_spec

import lazy_loader

if find_spec("genoml_fast._native") is None:
    raise ImportError(
        f"genoml_fast was imported from {__path__[0]}, which holds no compiled core. Run Python "
        "from another folder, or build in place with `pip install -e .`"
    )

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
