"""The options of a scan: checked in one place for Python and the command line."""

from __future__ import annotations

import math
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, TypedDict

from genoml_fast.errors import InputError, check_choice
from genoml_fast.io.files import FilePath
from genoml_fast.motifs.background import BackgroundLike
from genoml_fast.motifs.priors import Priors
from genoml_fast.motifs.psfm import DEFAULT_PSEUDOCOUNT

DEFAULT_PVALUE = 1e-4


class ScoringKeywords(TypedDict, total=False):
    """The keywords that say what a site is."""

    bits: float | None
    fraction: float | None
    background: BackgroundLike
    pseudocount: float
    strands: str | None
    unknown: str
    mask_lowercase: bool
    n_jobs: int | None


class Keywords(ScoringKeywords, total=False):
    priors: Priors | FilePath | None
    expected_sites: float | None
    merge: bool
    best_only: bool
    qvalues: bool
    matches: bool
    executor: Executor | None


@dataclass(frozen=True, kw_only=True)
class Options:
    """`Scanner` describes each of these."""

    pvalue: float | None = None
    bits: float | None = None
    fraction: float | None = None
    background: BackgroundLike = "uniform"
    pseudocount: float = DEFAULT_PSEUDOCOUNT
    strands: str | None = None
    unknown: str = "skip"
    mask_lowercase: bool = False
    priors: Priors | FilePath | None = None
    expected_sites: float | None = None
    merge: bool = False
    best_only: bool = False
    qvalues: bool = False
    matches: bool = False
    n_jobs: int | None = None
    executor: Executor | None = None

    @classmethod
    def of(
        cls, pvalue: float | None, keywords: Mapping[str, Any], known: type = Keywords
    ) -> Options:
        for name in keywords.keys() - known.__annotations__:
            raise TypeError(
                f"{name!r} is not among the options: {', '.join(known.__annotations__)}"
            )
        return cls(pvalue=pvalue, **keywords)

    def __post_init__(self) -> None:
        check_choice("unknown", self.unknown, ("skip", "average"))
        kind, value = self.threshold
        if math.isnan(value) or (kind != "bits" and not 0 < value <= 1):
            limits = "a number" if kind == "bits" else "above 0 and at most 1"
            raise InputError(f"{kind} must be {limits}, not {value}")
        if self.priors is not None and kind == "fraction":
            raise InputError("with priors, give the threshold as a p-value or in bits")
        if self.expected_sites is not None and isinstance(self.priors, Priors | None):
            raise InputError("expected sites go with priors that are given as a track's path")
        if self.merge and self.best_only:
            raise InputError("choose either to merge hits or to keep only the best")

    @property
    def threshold(self) -> tuple[str, float]:
        """Its kind and its value."""
        given = {"pvalue": self.pvalue, "bits": self.bits, "fraction": self.fraction}
        chosen = [(kind, float(value)) for kind, value in given.items() if value is not None]
        if len(chosen) > 1:
            raise InputError(f"give one threshold, not {' and '.join(kind for kind, _ in chosen)}")
        return chosen[0] if chosen else ("pvalue", DEFAULT_PVALUE)

    @property
    def estimates_background(self) -> bool:
        return isinstance(self.background, str) and self.background == "sequences"

    @property
    def learns_from_sequences(self) -> bool:
        """Whether the sequences must be read before the motifs can be compiled."""
        return self.estimates_background or not isinstance(self.priors, Priors | None)
