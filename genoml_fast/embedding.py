"""Where the C API's files are."""

from pathlib import Path


def get_include() -> str:
    """The folder of genoml.h and genoml.pxd."""
    return str(Path(__file__).parent / "include")


def get_library_dir() -> str:
    """The folder of the shared library `genoml`. CMake finds its package in the folder above."""
    return str(Path(__file__).parent / "lib")
