"""PyTorch, which is optional, and its number of threads."""

from collections.abc import Iterator
from contextlib import contextmanager

try:
    import torch
    from torch import Tensor, nn
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(
        f"convolutional networks need {missing.name}; install genoml-fast with its extra: "
        "pip install '.[neural]'"
    ) from None

__all__ = ["Tensor", "nn", "torch", "using_threads"]


@contextmanager
def using_threads(threads: int) -> Iterator[None]:
    """PyTorch has one setting for the process, so the user's is put back."""
    previous = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(previous)
