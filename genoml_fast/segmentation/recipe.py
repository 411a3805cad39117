"""How a mark's binned reads, peaks or signal become the values that a model sees."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from genoml_fast.errors import InputError, check_choice, check_number, warn
from genoml_fast.segmentation.binarization import Counts, Masks, call_bins, without
from genoml_fast.segmentation.sample_table import Entry
from genoml_fast.segmentation.tracks import Bits, Values

_MOST_GAPS = 0.25

Binned = dict[str, NDArray[Any]]
"""By chromosome."""


@dataclass
class Summary:
    """Of one sample's mark."""

    sample: str
    mark: str
    kind: str
    reads: int = 0
    reads_used: int = 0
    threshold: float = np.nan
    tail: float = np.nan
    called: float = np.nan
    missing: float = 0.0  # the share of bins without signal


@dataclass(frozen=True)
class Recipe:
    """A model keeps it, to treat new data alike."""

    shift: int = 100
    pvalue: float = 1e-4
    strict: bool = False
    counts: bool = False
    downsample: int | None = None
    seed: int = 0
    signal_threshold: float | None = None
    transform: str = "asinh"
    gaps: str = "missing"

    def __post_init__(self) -> None:
        check_number("shift", self.shift, 0, 1e6, whole=True)
        check_number("pvalue", self.pvalue, 1e-100, 0.5)
        check_number("seed", self.seed, 0, whole=True)
        check_choice("transform", self.transform, ("asinh", "none"))
        check_choice("gaps", self.gaps, ("missing", "zero"))
        if self.downsample is not None:
            check_number("downsample", self.downsample, 1, 1e9, whole=True)
        if self.signal_threshold is not None:
            check_number("signal_threshold", self.signal_threshold)

    def family(self, entry: Entry) -> str:
        kind = entry.files[0].holds
        if kind == "signal":
            return "gaussian" if self.signal_threshold is None else "bernoulli"
        if self.counts and entry.controls:
            raise InputError("counts take no control; list it as a mark of its own")
        return "negative_binomial" if self.counts and kind == "reads" else "bernoulli"

    def values(
        self,
        found: Binned,
        controls: Binned | None,
        bins: dict[str, int],
        masks: Masks,
        summary: Summary,
    ) -> dict[str, Values]:
        """A mark on each of its sample's chromosomes. Fills in the summary."""

        def everywhere(values: Binned, fill: Any) -> Binned:
            return {c: values[c] if c in values else np.full(bins[c], fill) for c in bins}

        missing: Binned = {}
        if summary.kind == "peaks":
            ones = everywhere(found, False)
        elif summary.kind == "signal":
            signal = everywhere(found, np.float32(0 if self.gaps == "zero" else np.nan))
            missing = {chrom: np.isnan(own) for chrom, own in signal.items()}
            summary.missing = sum(map(np.count_nonzero, missing.values())) / sum(bins.values())
            if summary.missing > _MOST_GAPS and not any(
                (own <= 0).any() for own in signal.values()
            ):
                warn(
                    f"{summary.sample} {summary.mark} has no zeros, and {summary.missing:.0%} of "
                    "its bins are missing; if the file leaves out zeros, set the gaps to zero"
                )
            if self.signal_threshold is None:
                transform = np.arcsinh if self.transform == "asinh" else np.asarray
                return {chrom: transform(own) for chrom, own in signal.items()}
            summary.threshold = float(self.signal_threshold)
            ones = {chrom: own >= self.signal_threshold for chrom, own in signal.items()}
        else:
            counts = without(everywhere(found, np.int32(0)), masks)
            summary.reads = summary.reads_used = sum(int(own.sum()) for own in counts.values())
            if self.downsample is not None and self.downsample < summary.reads:
                counts = _downsampled(counts, self.downsample, self.seed)
                summary.reads_used = self.downsample
            if self.counts:
                return {chrom: own.astype(np.float32) for chrom, own in counts.items()}
            controls = (
                None if controls is None else without(everywhere(controls, np.int32(0)), masks)
            )
            ones, threshold, summary.tail = call_bins(
                counts, controls, masks, self.pvalue, self.strict
            )
            summary.threshold = float(threshold)
        summary.called = sum(map(np.count_nonzero, ones.values())) / sum(bins.values())
        return {chrom: Bits.of(own, missing.get(chrom)) for chrom, own in ones.items()}


class RecipeKeywords(TypedDict, total=False):
    shift: int
    pvalue: float
    strict: bool
    counts: bool
    downsample: int | None
    seed: int
    signal_threshold: float | None
    transform: str
    gaps: str


def _downsampled(counts: Counts, reads: int, seed: int) -> Counts:
    random = np.random.default_rng(seed)
    shares = random.multivariate_hypergeometric([int(own.sum()) for own in counts.values()], reads)
    return {
        chrom: random.multivariate_hypergeometric(own, share).astype(np.int32)
        for (chrom, own), share in zip(counts.items(), shares, strict=True)
    }
