"""A track's distribution in each state, and the families with a few values."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError

MOST_CATEGORIES = 65_535


class Scale(NamedTuple):
    """A form of a parameter in which any number is valid, so that it can be extrapolated."""

    to: Any
    back: Any


def normalised(weights: Floats, otherwise: Floats | None = None) -> Floats:
    """Rows that sum to 1. A row of zeros becomes that of `otherwise`, or uniform."""
    totals = weights.sum(axis=-1, keepdims=True)
    fallback = 1 / weights.shape[-1] if otherwise is None else otherwise
    return np.where(totals > 0, weights / np.where(totals > 0, totals, 1), fallback)


def share_gradient(counts: Floats, shares: Floats) -> Floats:
    """Of the log-likelihood of counts, by the logarithms of weights that `shares` normalises."""
    gradient: Floats = counts - counts.sum(axis=-1, keepdims=True) * shares
    return gradient


def share_information(shares: Floats) -> Floats:
    """The variance of `share_gradient` for one draw."""
    return shares * np.maximum(1 - shares, 0)


PLAIN = Scale(np.asarray, np.asarray)
POSITIVE = Scale(lambda x: np.log(np.maximum(x, 1e-300)), lambda x: np.exp(x.clip(-690, 690)))
SHARES = Scale(np.sqrt, lambda roots: normalised(roots**2))
SHARE = Scale(lambda share: np.arcsin(np.sqrt(share)), lambda angle: np.sin(angle) ** 2)


@dataclass(eq=False)
class Emission(ABC):
    """Each parameter is an array whose first axis is the state."""

    NAME: ClassVar[str]
    SCALES: ClassVar[tuple[Scale, ...]]

    def __post_init__(self) -> None:
        for field in fields(self):
            setattr(
                self, field.name, np.array(getattr(self, field.name), float, order="C", ndmin=1)
            )

    def arrays(self) -> list[Floats]:
        return [getattr(self, field.name) for field in fields(self)]

    def take(self, states: NDArray[np.intp]) -> Self:
        return type(self)(*(array[states] for array in self.arrays()))

    @abstractmethod
    def is_valid(self) -> bool: ...

    @abstractmethod
    def expected_values(self) -> Floats: ...

    @abstractmethod
    def sample(self, states: NDArray[Any], random: np.random.Generator) -> NDArray[Any]: ...

    @abstractmethod
    def information(self) -> Floats:
        """States x parameters: the variance of `gradient` for one value."""

    def free_parameters(self) -> int:
        return sum(array.size for array in self.arrays())


class Discrete(Emission):
    """Known by the distinct values of a track, and each one's expected count in each state."""

    ACCEPTS: ClassVar[str] = "whole numbers from 0"

    @classmethod
    def accepts(cls, values: Floats) -> NDArray[np.bool_]:
        is_whole: NDArray[np.bool_] = (
            (values >= 0) & (values == np.floor(values)) & (values < 2**53)
        )
        return is_whole

    @classmethod
    def support(cls, seen: Floats) -> Floats:
        """The values that the prior covers, so that one not seen yet is not ruled out."""
        return seen if seen[-1] > 0 else np.arange(2.0)

    @abstractmethod
    def logarithms(self, values: Floats) -> Floats:
        """Values x states."""

    @classmethod
    @abstractmethod
    def estimate(cls, values: Floats, counts: Floats, previous: Self | None) -> Self:
        """From values x states, with some count in every state."""

    @abstractmethod
    def gradient(self, values: Floats, counts: Floats) -> Floats:
        """Of the log-likelihood: chains x states x parameters, from chains x values x states."""


@dataclass(eq=False)
class Bernoulli(Discrete):
    """The probability of a 1."""

    NAME, SCALES, ACCEPTS = "bernoulli", (SHARE,), "0 and 1"
    probabilities: Floats

    @classmethod
    def accepts(cls, values: Floats) -> NDArray[np.bool_]:
        return np.isin(values, (0, 1))

    @classmethod
    def support(cls, seen: Floats) -> Floats:
        return np.arange(2.0)

    def is_valid(self) -> bool:
        own = self.probabilities
        return own.ndim == 1 and bool(((own >= 0) & (own <= 1)).all())

    def logarithms(self, values: Floats) -> Floats:
        return np.where(values[:, None], np.log(self.probabilities), np.log1p(-self.probabilities))

    @classmethod
    def estimate(cls, values: Floats, counts: Floats, previous: Self | None) -> Self:
        return cls(np.minimum(counts[1] / counts.sum(axis=0), np.nextafter(1, 0)))

    def expected_values(self) -> Floats:
        return self.probabilities

    def sample(self, states: NDArray[Any], random: np.random.Generator) -> NDArray[Any]:
        return np.asarray(random.random(len(states)) < self.probabilities[states])

    def gradient(self, values: Floats, counts: Floats) -> Floats:
        return summed_slopes(counts, values[:, None] - self.probabilities)

    def information(self) -> Floats:
        return share_information(self.probabilities)[:, None]


@dataclass(eq=False)
class Categorical(Discrete):
    """States x the values 0, 1, ..."""

    NAME, SCALES = "categorical", (SHARES,)
    ACCEPTS = f"whole numbers from 0 to {MOST_CATEGORIES - 1:,}"
    probabilities: Floats

    @classmethod
    def accepts(cls, values: Floats) -> NDArray[np.bool_]:
        return super().accepts(values) & (values < MOST_CATEGORIES)

    @classmethod
    def support(cls, seen: Floats) -> Floats:
        return np.arange(seen[-1] + 1)

    def is_valid(self) -> bool:
        return self.probabilities.ndim == 2 and are_shares(self.probabilities)

    def logarithms(self, values: Floats) -> Floats:
        if values.max(initial=0) >= (known := self.probabilities.shape[1]):
            raise InputError(
                f"has the category {values.max():.0f}, but the model's end at {known - 1}"
            )
        return np.log(self.probabilities.T).take(values.astype(int), axis=0)

    @classmethod
    def estimate(cls, values: Floats, counts: Floats, previous: Self | None) -> Self:
        size = previous.probabilities.shape[1] if previous else int(values.max()) + 1
        table = np.full((counts.shape[1], size), counts.min())
        table[:, values.astype(int)] = counts.T
        return cls(normalised(table))

    def expected_values(self) -> Floats:
        return self.probabilities @ np.arange(self.probabilities.shape[1], dtype=float)

    def sample(self, states: NDArray[Any], random: np.random.Generator) -> NDArray[Any]:
        return choose(self.probabilities, states, random)

    def gradient(self, values: Floats, counts: Floats) -> Floats:
        table = np.zeros((len(counts), *self.probabilities.shape))
        table[:, :, values.astype(int)] = counts.transpose(0, 2, 1)
        return share_gradient(table, self.probabilities)

    def information(self) -> Floats:
        return share_information(self.probabilities)

    def free_parameters(self) -> int:
        return self.probabilities.size - len(self.probabilities)


def summed_slopes(counts: Floats, *slopes: Floats) -> Floats:
    """A `gradient`, from each parameter's slopes as values x states."""
    return np.stack([np.einsum("cvs,vs->cs", counts, own) for own in slopes], axis=2)


def are_shares(rows: Floats) -> bool:
    return bool((rows >= 0).all() and (abs(rows.sum(axis=-1) - 1) < 1e-4).all())


def choose(shares: Floats, states: NDArray[Any], random: np.random.Generator) -> NDArray[np.intp]:
    """A column of `shares` for each of `states`."""
    chosen = np.empty(len(states), np.intp)
    for state, row in enumerate(normalised(shares)):
        own = states == state
        chosen[own] = random.choice(len(row), np.count_nonzero(own), p=row)
    return chosen
