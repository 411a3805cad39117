"""Dirichlet mixture priors on a position's frequencies (Libbrecht and Noble 2015, section 4.2)."""

from __future__ import annotations

import os
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_number
from genoml_fast.io.files import FilePath
from genoml_fast.memory import check_fits
from genoml_fast.motifs.background import BackgroundLike, resolve_background
from genoml_fast.motifs.column_counts import counts_to_fit
from genoml_fast.motifs.dirichlet_likelihood import fit_components, posterior_of_components
from genoml_fast.motifs.mixture_files import read_components, write_components
from genoml_fast.motifs.parsing import blaming
from genoml_fast.sequences.alphabet import letters_of

LARGEST_VALUE = 1e12  # of a count or an alpha; beyond it, differences of log-gammas lose all digits
_LEAST_ALPHA = 1e-12
_ALPHABET_OF_SIZE = {4: "dna", 20: "protein"}
# Letters that stand in for each other: purines and pyrimidines, and residues of like chemistry.
_GROUPS = {4: ("AG", "CT"), 20: ("ILMV", "FWY", "DE", "KR", "AST", "DEKNQRS", "ACFILMVWY")}


@dataclass(frozen=True, eq=False, repr=False)
class DirichletMixture:
    """A prior on the letter frequencies of a position: each component is one kind of position.

    Attributes:
        weights: The share of each component. They add up to 1.
        alphas: Components x letters pseudocounts.
        alphabet: "dna", "rna" or "protein"; told from the number of letters unless given.
    """

    weights: Floats
    alphas: Floats
    _: KW_ONLY
    alphabet: str = ""

    def __post_init__(self) -> None:
        weights, alphas = _numbers(self.weights, "weights"), _numbers(self.alphas, "alphas")
        if weights.ndim != 1 or alphas.ndim != 2 or len(weights) != len(alphas):
            raise InputError("a mixture needs a weight and a row of alphas for each component")
        alphabet = _alphabet_for(alphas.shape[1], self.alphabet)
        if abs(weights.sum() - 1) > 0.02:
            raise InputError(f"the weights add up to {weights.sum():.4g}, not 1")
        if alphas.min() < _LEAST_ALPHA:
            raise InputError(f"alphas must be at least {_LEAST_ALPHA:g}, not {alphas.min():g}")
        weights /= weights.sum()
        weights.flags.writeable = alphas.flags.writeable = False
        vars(self).update(weights=weights, alphas=alphas, alphabet=alphabet)

    @classmethod
    def flat(
        cls, pseudocount: float, alphabet: str = "dna", background: BackgroundLike = "uniform"
    ) -> DirichletMixture:
        """One component: `pseudocount` sites in all, drawn from the background."""
        check_number("the pseudocount", pseudocount, 0, above=True)
        shares = resolve_background(background, alphabet, [None])
        return cls(np.ones(1), pseudocount * shares[None], alphabet=alphabet)

    @classmethod
    def generic(cls, alphabet: str = "dna") -> DirichletMixture:
        """A prior set by hand: a position keeps one letter, keeps to a group, or is free.

        Each of the three kinds has a third of the weight.
        """
        is_protein = alphabet == "protein"
        shares = resolve_background("fimo" if is_protein else "uniform", alphabet, [None])
        letters = letters_of("protein" if is_protein else "dna")
        weights, alphas = [1 / 3], [10 * shares]
        for groups in (letters, _GROUPS[len(letters)]):
            inside = shares * [[letter in group for letter in letters] for group in groups]
            totals = inside.sum(axis=1, keepdims=True)
            weights += list(totals[:, 0] / totals.sum() / 3)
            alphas += list(shares + 4 * inside / totals)
        return cls(np.array(weights), np.array(alphas), alphabet=alphabet)

    @classmethod
    def fit(
        cls,
        columns: Any,
        n_components: int = 9,
        *,
        max_iter: int = 500,
        tol: float = 1e-5,
        random_state: int | np.random.Generator | None = 0,
    ) -> DirichletMixture:
        """The mixture of greatest likelihood that EM reaches from a random start.

        Args:
            columns: Columns x letters counts; or an `Alignment`, a file of them, or a list of
                either, whose weighted counts are used.
            tol: Stop when a round gains less log-likelihood than this, per column.
        """
        check_number("n_components", n_components, 1, 1000, whole=True)
        check_number("max_iter", max_iter, 1, whole=True)
        check_number("tol", tol, 0)
        given, alphabet = counts_to_fit(columns)
        counts = _numbers(given, "counts")
        if counts.ndim != 2:
            raise InputError(f"expected counts as columns x letters, not {counts.shape}")
        alphabet = _alphabet_for(counts.shape[1], alphabet)
        counts = counts[counts.any(axis=1)]
        if len(counts) < n_components:
            raise InputError(f"{len(counts)} columns are too few for {n_components} components")
        # A round holds a few arrays of columns x letters, and of columns x components.
        size = 4 * counts.itemsize * len(counts) * (counts.shape[1] + n_components)
        check_fits(size, "fitting the mixture", "give fewer columns or components")
        rng = np.random.default_rng(random_state)
        return cls(*fit_components(counts, n_components, max_iter, tol, rng), alphabet=alphabet)

    def __repr__(self) -> str:
        return f"<DirichletMixture: {len(self.weights)} components, {self.alphabet}>"

    @property
    def letters(self) -> str:
        """The order of the columns."""
        return letters_of(self.alphabet)

    @property
    def mean(self) -> Floats:
        """The frequencies expected before any count."""
        return self.posterior_mean(np.zeros(len(self.letters)))

    def posterior_mean(self, counts: ArrayLike) -> Floats:
        """The expected frequencies, given counts whose last axis is the letters."""
        checked = self._checked(counts)
        shares = self.responsibilities(checked)
        shares /= checked.sum(axis=-1, keepdims=True) + self.alphas.sum(axis=1)
        return np.asarray(shares @ self.alphas + shares.sum(axis=-1, keepdims=True) * checked)

    def responsibilities(self, counts: ArrayLike) -> Floats:
        """The probability of each component, given the counts."""
        return posterior_of_components(self.weights, self.alphas, self._checked(counts))[0]

    def log_likelihood(self, counts: ArrayLike) -> Floats:
        """The natural logarithm of the probability of one column of letters with these counts."""
        return posterior_of_components(self.weights, self.alphas, self._checked(counts))[1]

    def write(self, path: FilePath, format: str | None = None) -> None:
        """Write "tsv" or "easel"; by default, a table for `.tsv` and else Easel's format."""
        write_components(np.column_stack([self.weights, self.alphas]), self.letters, path, format)

    def _checked(self, counts: ArrayLike) -> Floats:
        checked = _numbers(counts, "counts")
        if checked.shape[-1:] != (len(self.letters),):
            raise InputError(f"expected counts of {self.letters}, not the shape {checked.shape}")
        return checked


PriorLike = DirichletMixture | FilePath


def read_dirichlet(path: FilePath) -> DirichletMixture:
    """Read a mixture, telling its format from the content.

    A table has a row per component, and columns headed `weight` and by the letters, in any order.
    Easel's format has the numbers of letters and of components, then each weight and its alphas.
    """
    table, alphabet = read_components(path)
    with blaming(path, None):
        return DirichletMixture(table[:, 0], table[:, 1:], alphabet=alphabet)


def as_prior(prior: PriorLike | None, alphabet: str) -> DirichletMixture:
    """Without one, the generic mixture. DNA and RNA can share a prior."""
    if prior is None:
        return DirichletMixture.generic(alphabet)
    mixture = read_dirichlet(prior) if isinstance(prior, str | os.PathLike) else prior
    if not isinstance(mixture, DirichletMixture):
        raise InputError(f"a prior is a DirichletMixture or a path, not {type(prior).__name__}")
    if len(mixture.letters) != len(letters_of(alphabet)):
        raise InputError(f"the prior is for {mixture.alphabet}, but the alphabet is {alphabet}")
    return mixture


def _numbers(values: Any, what: str) -> Floats:
    try:
        array = np.array(values, float) if np.isrealobj(values) else np.array(np.nan)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be an array of numbers") from None
    if not ((array >= 0) & (array <= LARGEST_VALUE)).all():
        raise InputError(f"{what} must be numbers from 0 to {LARGEST_VALUE:g}")
    return array


def _alphabet_for(size: int, stated: str) -> str:
    alphabet = stated or _ALPHABET_OF_SIZE.get(size)
    if alphabet is None or len(letters_of(alphabet)) != size:
        raise InputError(f"expected 4 letters for DNA or RNA and 20 for protein, but found {size}")
    return alphabet
