"""Chains in the core's form (see csrc/hmm/observations.h), and models laid out to match."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError
from genoml_fast.executors import Workers
from genoml_fast.hmm.chains import LazyChains, Matrix
from genoml_fast.hmm.families import Discrete, Emission
from genoml_fast.hmm.gaussian import Gaussian, Spread
from genoml_fast.hmm.shares import Layout, Share, SpreadShares

MOST_CODES = 65_535

_SAMPLED_PAIRS = 3000
_SUMS_AT_ONCE = 1 << 18


class Distributions(NamedTuple):
    """A model's parameters."""

    start: Floats
    transitions: Floats
    emissions: list[Emission]

    def take(self, states: NDArray[np.intp]) -> Distributions:
        transitions = self.transitions[np.ix_(states, states)]
        return Distributions(
            self.start[states], transitions, [e.take(states) for e in self.emissions]
        )


class Statistics(NamedTuple):
    starts: Floats
    transitions: Floats
    tracks: list[Floats]  # values x states, or a Gaussian's sums


class Coded(NamedTuple):
    tracks: list[int]
    codes: NDArray[np.uint16]  # of all the chains together
    rows: Floats
    counts: NDArray[np.int64]


def code_tracks(chains: LazyChains, tracks: list[int], bins: int) -> Iterator[Coded | int]:
    """As few columns as keep their tables small. A track with too many values is its index."""
    most = _native.most_codes(len(tracks), bins)
    coder, codes, filled = _native.RowCoder(range(len(tracks)), most), np.empty(bins, np.uint16), 0
    for matrix in chains.blocks(tracks):
        if (own := coder.code(matrix)) is None:
            if len(tracks) == 1:
                yield tracks[0]
                return
            del codes
            for half in tracks[: len(tracks) // 2], tracks[len(tracks) // 2 :]:
                yield from code_tracks(chains, half, bins)
            return
        codes[filled : (filled := filled + len(own))] = own
    yield Coded(tracks, codes, coder.rows(), coder.counts())


class Observations:
    """`allowed` has, for each chain, bins x states: which states a bin may be in."""

    def __init__(
        self,
        chains: LazyChains,
        families: Sequence[type[Emission]],
        allowed: Callable[[], Iterable[Matrix]] | None = None,
    ) -> None:
        self.chains, self.names, self.lengths = chains, chains.track_names(), chains.lengths()
        self.bins, self.families = sum(self.lengths), families
        self.real_tracks = [track for track, own in enumerate(families) if own is Gaussian]
        self.values: dict[int, Floats] = {}  # each discrete track's distinct values,
        self.totals: dict[int, Floats] = {}  # and how often each occurs
        self.columns: list[Coded] = []
        self._members: list[NDArray[np.intp]] = []
        self._value_count = 0

        if discrete := [track for track, own in enumerate(families) if own is not Gaussian]:
            for column in code_tracks(chains, discrete, self.bins):
                if isinstance(column, int):
                    raise self.error(
                        column, f"has over {MOST_CODES:,} distinct values; is it real?"
                    )
                self._add_column(column)
        self.label_logs: Floats | None = None
        if allowed is not None:
            self._add_labels(allowed)
        self._reals = [
            matrix if matrix.dtype.kind == "f" else matrix.astype(np.float32)
            for matrix in (chains.matrices() if self.real_tracks else ())
        ]
        codes = [own.codes for own in self.columns]
        self._whole = Share(self.lengths, codes, self._members, self._reals, self.real_tracks)
        self._runner: Share | SpreadShares = self._whole

    def spread_over(self, workers: Workers) -> None:
        self._runner = SpreadShares(self._whole, workers)

    @cached_property
    def spreads(self) -> dict[int, Spread | None]:
        """Of each real track; None if it has no value."""
        if not (self.real_tracks and self.bins):
            return dict.fromkeys(self.real_tracks)
        firsts = np.linspace(0, max(0, self.bins - 2), min(self.bins, _SAMPLED_PAIRS)).astype(
            np.intp
        )
        pairs = np.stack([self.excerpt(np.minimum(firsts + at, self.bins - 1))[0] for at in (0, 1)])
        spreads = {}
        for track, count, mean, variance in zip(
            self.real_tracks, *self._whole.native.moments(), strict=True
        ):
            if count and not variance < 1e200:
                raise self.error(track, "has an infinite or enormous value; a missing one is NaN")
            spreads[track] = (
                Spread.of(pairs[:, :, track].T, mean, max(0.0, variance)) if count else None
            )
        return spreads

    def error(self, track: int, problem: str) -> InputError:
        return InputError(f"track {self.names[track]} {problem}")

    def fingerprint(self) -> int:
        check = zlib.crc32(np.array(self.lengths).data)
        for array in [*(own for c in self.columns for own in (c.codes, c.rows)), *self._reals]:
            check = zlib.crc32(array.view(np.uint8).ravel().data, check)
        return check

    def excerpt(self, bins: NDArray[np.intp]) -> tuple[Floats, Floats | None]:
        """Some bins' values and allowed states, counting through all the chains in order."""
        rows, allowed = np.empty((len(bins), len(self.names))), None
        for column in self.columns:
            if column.tracks:
                rows[:, column.tracks] = column.rows[column.codes[bins]]
            else:
                allowed = column.rows[column.codes[bins]]
        if self.real_tracks:
            ends = np.cumsum(self.lengths)
            chains = np.searchsorted(ends, bins, "right")
            offsets = bins - (ends - self.lengths)[chains]
            for own in np.split(np.arange(len(bins)), np.flatnonzero(np.diff(chains)) + 1):
                reals = self._reals[chains[own[0]]][offsets[own]]
                rows[own[:, None], self.real_tracks] = reals[:, self.real_tracks]
        return rows, allowed

    def run(self, model: Distributions, wanted: str, threads: int) -> tuple[Floats | None, Any]:
        """Each chain's log-likelihood and what is wanted; or None and why no path is possible."""
        likelihoods, impossible, result = self._runner.run(self._laid_out(model), wanted, threads)
        if impossible:
            return None, self._impossible(*impossible)
        return likelihoods, self._by_track(*result) if wanted == "statistics" else result

    def statistics_by_chain(
        self, model: Distributions, threads: int
    ) -> Iterator[tuple[slice, Statistics]]:
        """Blocks of chains with their statistics, whose arrays have a first axis for the chain."""
        laid_out, chains = _native.HmmModel(*self._laid_out(model)), self._whole.each_chain()
        states = len(model.start)
        step = max(1, _SUMS_AT_ONCE // (states * (states + self._value_count)))
        for first in range(0, len(self.lengths), step):
            block = []
            for chain, share in enumerate(islice(chains, step), first):
                outcome = _native.forward_backward(laid_out, share.native, "statistics", threads)
                _, impossible, sums = outcome
                if impossible:
                    raise self._impossible(chain, impossible[1])
                block.append(self._by_track(*sums))
            starts, transitions, tracks = zip(*block, strict=True)
            by_track = [np.array(own) for own in zip(*tracks, strict=True)]
            yield (
                slice(first, first + len(block)),
                Statistics(np.array(starts), np.array(transitions), by_track),
            )

    def best_paths(
        self, model: Distributions, least_lengths: list[int], threads: int
    ) -> tuple[Floats, NDArray[np.uint16]]:
        laid_out = _native.HmmModel(*self._laid_out(model))
        outcome = _native.viterbi(laid_out, self._whole.native, least_lengths, threads)
        likelihoods, impossible, paths = outcome
        if impossible:
            possible, error = self.run(model, "likelihoods", threads)
            where = self.chains.describe(*impossible)
            short = InputError(f"no path to {where} has segments of the least lengths")
            raise short if possible is not None else error
        return likelihoods, paths

    def _impossible(self, chain: int, bin: int) -> InputError:
        _ = self.spreads  # an infinite value is the likelier cause
        causes = "the labels, " if self.label_logs is not None else ""
        return InputError(
            f"no path reaches {self.chains.describe(chain, bin)}: {causes}zero probabilities or "
            "forbidden transitions rule out every state there"
        )

    def _add_column(self, column: Coded) -> None:
        members = np.full(column.rows.shape, -1)
        for index, track in enumerate(column.tracks):
            family, own = self.families[track], column.rows[:, index]
            assert issubclass(family, Discrete)
            is_known = ~np.isnan(own)
            values = np.unique(own[is_known])
            if (wrong := values[~family.accepts(values)]).size:
                problem = f"has the value {wrong[0]:g}, but {family.NAME} takes {family.ACCEPTS}"
                raise self.error(track, f"{problem}; name another emission, or use NaN if missing")
            values = family.support(values) if len(values) else values
            places = np.searchsorted(values, own[is_known])
            self.values[track] = values
            self.totals[track] = np.bincount(places, column.counts[is_known], len(values)).astype(
                float
            )
            members[is_known, index] = self._value_count + places
            self._value_count += len(values)
        self.columns.append(column)
        self._members.append(members)

    def _add_labels(self, allowed: Callable[[], Iterable[Matrix]]) -> None:
        coder, parts = None, []
        for matrix in allowed():
            coder = coder or _native.RowCoder(range(matrix.shape[1]), MOST_CODES)
            if (codes := coder.code(matrix)) is None:
                raise InputError(f"the labels allow over {MOST_CODES:,} different sets of states")
            parts.append(codes.astype(np.uint16))
        assert coder is not None
        self.columns.append(Coded([], np.concatenate(parts), coder.rows(), coder.counts()))
        self.label_logs = np.where(coder.rows(), 0, -np.inf)
        self._members.append(self._value_count + np.arange(len(self.label_logs))[:, None])

    def _laid_out(self, model: Distributions) -> Layout:
        logs, gaussians = [np.empty((0, len(model.start)))], []
        with np.errstate(divide="ignore"):
            for track, values in self.values.items():
                emission = model.emissions[track]
                assert isinstance(emission, Discrete)
                try:
                    logs.append(emission.logarithms(values))
                except InputError as error:
                    raise self.error(track, str(error)) from None
        for emission in model.emissions:
            if isinstance(emission, Gaussian):
                gaussians.append(emission.arrays())
        logs += [] if self.label_logs is None else [self.label_logs]
        return model.start, model.transitions, np.concatenate(logs), gaussians

    def _by_track(
        self, starts: Floats, transitions: Floats, values: Floats, sums: list[Floats]
    ) -> Statistics:
        states, first = len(starts), 0
        tracks = dict(zip(self.real_tracks, sums, strict=True))
        for track, own in self.values.items():
            tracks[track] = values.reshape(-1, states)[first : (first := first + len(own))]
        ordered = [tracks[track] for track in range(len(tracks))]
        return Statistics(starts, transitions.reshape(states, states), ordered)
