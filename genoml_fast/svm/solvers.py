"""The dual problem (see csrc/svm/dual.h), and the choice of how to solve it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_choice, check_number
from genoml_fast.kernels.base import Kernel
from genoml_fast.kernels.fisher import Fisher
from genoml_fast.kernels.words import WordKernel
from genoml_fast.memory import usable_bytes
from genoml_fast.parallel import thread_count

SOLVERS = ("auto", "smo", "gradient")

_MOST_PRODUCTS = 100_000
_SMO_COST_PER_ENTRY = 2  # nanoseconds, as are the other costs
_COST_OF_STREAMING = 6  # rows come without symmetry, and more than once
_COSTLY_ENTRY = 300


@dataclass(frozen=True)
class SolverSettings:
    tol: float = 1e-3
    max_iter: int = -1
    cache_size: float | None = None
    shrinking: bool = True
    solver: str = "auto"
    n_jobs: int | None = None
    threads: int = field(init=False)

    def __post_init__(self) -> None:
        check_number("tol", self.tol, 0, above=True)
        check_number("max_iter", self.max_iter, -1, 2**62, whole=True)
        check_choice("solver", self.solver, SOLVERS)
        if self.cache_size is not None:
            check_number("cache_size", self.cache_size, 0, above=True)
        object.__setattr__(self, "threads", thread_count(self.n_jobs))

    @property
    def cache_bytes(self) -> int:
        if self.cache_size is None:
            return usable_bytes() // 4
        return int(min(self.cache_size * 2**20, usable_bytes() // 2))

    def most_iterations(self, default: int) -> int:
        return default if self.max_iter == -1 else self.max_iter


class Dual(NamedTuple):
    items: NDArray[Any]
    targets: Floats
    lower: Floats
    upper: Floats
    total: float = 0.0


class Solution(NamedTuple):
    coefficients: Floats
    residuals: Floats
    bias: float
    iterations: int
    converged: bool


Solver = Callable[[Dual, Floats], Solution]
"""Solves a problem from some starting coefficients. It keeps what several problems can share."""


def smo_solver(source: _native.KernelSource, settings: SolverSettings, cache_bytes: int) -> Solver:
    if settings.solver == "gradient":
        raise InputError(_NO_GRADIENTS)

    def solve(dual: Dual, start: Floats) -> Solution:
        most = settings.most_iterations(max(10**7, 100 * len(start)))
        return Solution(
            *_native.solve_by_smo(
                _native.Dual(*dual),
                source,
                start,
                settings.tol,
                most,
                cache_bytes,
                settings.shrinking,
                settings.threads,
            )
        )

    return solve


def matrix_solver(matrix: Floats, settings: SolverSettings) -> Solver:
    # Rows are as quick to read from the matrix as from a cache.
    source = _native.KernelSource.from_matrix(matrix)
    return smo_solver(source, settings, min(settings.cache_bytes // 8, 8 << 20))


_NO_GRADIENTS = (
    'solver="gradient" needs a linear Spectrum, Mismatch or GappedKmer kernel on DNA or RNA, with '
    "words of up to 12 letters"
)


class SequenceSolver:
    """By products without the Gram matrix, by SMO on the matrix, or by SMO on cached rows."""

    def __init__(
        self, kernel: Kernel, text: _native.Text, settings: SolverSettings, problems: int
    ) -> None:
        self._kernel, self._text, self._settings = kernel, text, settings
        matrix_bytes = 8 * len(text) ** 2 * kernel.matrices_needed()
        self._matrix_fits = matrix_bytes <= settings.cache_bytes * 7 // 8
        self._products_left = self._affordable_products(problems)

    def __call__(self, dual: Dual, start: Floats) -> Solution:
        settings = self._settings
        if self._products_left > 0:
            most = settings.most_iterations(_MOST_PRODUCTS)
            solution = Solution(
                *_native.solve_by_gradients(
                    _native.Dual(*dual),
                    self._convolution,
                    start,
                    settings.tol,
                    int(min(most, self._products_left)),
                    settings.threads,
                )
            )
            self._products_left -= solution.iterations
            is_final = settings.solver == "gradient" or solution.iterations == settings.max_iter
            if solution.converged or is_final:
                return solution
            # The problem is so ill-conditioned that the matrix would have been cheaper.
            self._products_left, start = 0, solution.coefficients
        return self._smo(dual, start)

    def _affordable_products(self, problems: int) -> float:
        """As many as would cost what SMO does, or none if that is not likely to be enough."""
        kernel, text, solver = self._kernel, self._text, self._settings.solver
        if solver == "smo" or not isinstance(kernel, WordKernel) or kernel.rbf_gamma():
            return 0
        if not _native.has_table(native := kernel.native()):
            return 0
        if solver == "gradient":
            return np.inf
        gram_cost = native.gram_cost(text, text)
        if not self._matrix_fits:
            gram_cost *= _COST_OF_STREAMING * problems
        smo_cost = gram_cost + _SMO_COST_PER_ENTRY * len(text) ** 2 * problems
        products = np.ceil(smo_cost / _native.convolution_cost(native, text))
        usually_needed = 10 + len(text) ** 0.5
        return float(products) if products >= usually_needed * problems else 0

    @cached_property
    def _convolution(self) -> _native.Convolution:
        assert isinstance(self._kernel, WordKernel)
        return _native.Convolution(self._kernel.native(), self._text, self._settings.threads)

    @cached_property
    def _smo(self) -> Solver:
        kernel, text, settings = self._kernel, self._text, self._settings
        if settings.solver == "gradient":
            raise InputError(_NO_GRADIENTS)
        if isinstance(kernel, Fisher):
            linear = _native.VectorKernel(_native.VectorFunction.__members__["linear"], 1, 0, 1)
            vectors = _native.Vectors(kernel.vectors(text, settings.threads))
            source = _native.KernelSource.from_vectors(linear, vectors)
            return smo_solver(source, settings, settings.cache_bytes)
        if self._matrix_fits:
            return matrix_solver(kernel.gram(text, text, settings.threads), settings)
        blocks = kernel.blocks(text, settings.threads)
        source = _native.KernelSource.from_function(blocks, len(text), _COSTLY_ENTRY)
        return smo_solver(source, settings, settings.cache_bytes)
