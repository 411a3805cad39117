"""Marks along chromosomes, in bins."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genoml_fast.errors import InputError, check_number, some_of
from genoml_fast.hmm.chains import BLOCK_BINS, LazyChains, Matrix, as_matrix
from genoml_fast.io.columns import Columns, columns_of, to_frame
from genoml_fast.io.regions import Regions, RegionsLike, read_regions
from genoml_fast.sequences.genome import lacks_sequence

if TYPE_CHECKING:
    import polars as pl


class Bits(NamedTuple):
    """A binary mark at a bit a bin, which is what lets many genomes fit in memory."""

    ones: NDArray[np.uint8]
    missing: NDArray[np.uint8] | None = None

    @staticmethod
    def of(ones: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> Bits:
        has_missing = missing is not None and missing.any()
        return Bits(
            np.packbits(ones), np.packbits(missing) if missing is not None and has_missing else None
        )


Values = Bits | NDArray[np.float32]


@dataclass(frozen=True)
class Chain:
    """One sample's chromosome. A mark that it lacks is missing in every bin."""

    sample: str
    chrom: str
    bins: int
    marks: dict[str, Values]
    first_bin: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class Tracks(LazyChains):
    """Make them with `read_tracks` or `from_arrays`. An `HMM` takes them as X."""

    chains: list[Chain]
    emissions: dict[str, str]  # each mark's family, in the order of the columns
    bin_size: int
    notes: list[dict[str, Any]] = field(default_factory=list)  # on each sample's marks
    recipe: dict[str, Any] = field(default_factory=dict)  # how they were made from a table
    is_bin_size_assumed: bool = False

    @staticmethod
    def from_arrays(
        arrays: Mapping[tuple[str, str], ArrayLike],
        marks: Iterable[str],
        bin_size: int,
        emission: str = "bernoulli",
    ) -> Tracks:
        """From (sample, chromosome) to bins x marks, with NaN where missing."""
        check_number("bin_size", bin_size, 1, whole=True)
        names, chains = list(marks), []
        for (sample, chrom), array in arrays.items():
            matrix = as_matrix(array)
            if matrix.shape[1] != len(set(names)):
                raise InputError(
                    f"{sample} {chrom} has {matrix.shape[1]} columns for {len(set(names))} marks"
                )
            own: dict[str, Values] = {}
            for name, column in zip(names, matrix.T, strict=True):
                if (
                    emission == "bernoulli"
                    and not (np.isin(column, (0, 1)) | np.isnan(column)).all()
                ):
                    raise InputError(f"{name} has values other than 0, 1 and NaN; pass emission=")
                is_binary = emission == "bernoulli"
                own[name] = (
                    Bits.of(column == 1, np.isnan(column))
                    if is_binary
                    else column.astype(np.float32)
                )
            chains.append(Chain(sample, chrom, len(matrix), own))
        return Tracks(chains, dict.fromkeys(names, emission), bin_size)

    @property
    def marks(self) -> list[str]:
        return list(self.emissions)

    @property
    def samples(self) -> list[str]:
        return list(dict.fromkeys(chain.sample for chain in self.chains))

    def __repr__(self) -> str:
        return (
            f"<Tracks: {len(self.samples)} samples, {len(self.emissions)} marks, "
            f"{sum(self.lengths()):,} bins of {self.bin_size}>"
        )

    def __getitem__(self, place: tuple[str, str]) -> NDArray[np.float32]:
        """A sample's chromosome, as bins x marks."""
        for chain in self.chains:
            if (chain.sample, chain.chrom) == place:
                return self._matrix(chain).astype(np.float32)
        raise KeyError(place)

    def summary(self) -> pl.DataFrame:
        """For each sample and mark of a table: its depth, threshold and share of bins called."""
        return to_frame(self.summary_columns())

    def summary_columns(self) -> Columns:
        if not self.notes:
            raise InputError("only tracks that were read through a sample table have a summary")
        return columns_of(self.notes)

    def stacked(self) -> Tracks:
        """One sample, "genome", whose marks are each sample's, named sample_mark."""
        merged: dict[str, Chain] = {}
        emissions: dict[str, str] = {}
        sources: dict[str, tuple[str, str]] = {}
        for chain in self.chains:
            own = merged.setdefault(chain.chrom, Chain("genome", chain.chrom, chain.bins, {}))
            for mark, values in chain.marks.items():
                name = f"{chain.sample}_{mark}"
                if sources.setdefault(name, (chain.sample, mark)) != (chain.sample, mark):
                    raise InputError(f"two marks would both be called {name}; rename one")
                own.marks[name], emissions[name] = values, self.emissions[mark]
        return replace(
            self, chains=list(merged.values()), emissions=dict(sorted(emissions.items()))
        )

    def without(self, blacklist: RegionsLike) -> Tracks:
        """The same, with every bin that the regions touch missing."""
        regions = read_regions(blacklist)
        check_chromosomes(regions, [chain.chrom for chain in self.chains])
        spans, chains = spans_by_chromosome(regions), []
        for chain in self.chains:
            if chain.chrom in spans:
                masked = bins_touched(spans[chain.chrom], chain.bins, self.bin_size)
                chain = replace(
                    chain, marks={name: _mask(own, masked) for name, own in chain.marks.items()}
                )
            chains.append(chain)
        return replace(self, chains=chains)

    def pieces(self, bins: int) -> list[Chain]:
        """The chains cut into pieces of so many bins, a multiple of 8, which share their memory."""
        return [
            replace(
                chain,
                bins=min(bins, chain.bins - begin),
                marks={name: _cut(own, begin, bins) for name, own in chain.marks.items()},
                first_bin=chain.first_bin + begin,
            )
            for chain in self.chains
            for begin in range(0, chain.bins, bins)
        ]

    def track_names(self) -> list[str]:
        return self.marks

    def lengths(self) -> list[int]:
        return [chain.bins for chain in self.chains]

    def matrices(self) -> Iterator[Matrix]:
        return map(self._matrix, self.chains)

    def describe(self, chain: int, bin: int) -> str:
        own = self.chains[chain]
        start = (own.first_bin + bin) * self.bin_size
        return f"{own.chrom}:{start}-{start + self.bin_size} of {own.sample}"

    def blocks(self, tracks: list[int]) -> Iterator[Matrix]:
        marks = [self.marks[track] for track in tracks]
        return (block for chain in self.chains for block in _blocks(chain, marks))

    def _matrix(self, chain: Chain) -> Matrix:
        blocks = _blocks(chain, self.marks)
        first = next(blocks)
        matrix = np.empty((chain.bins, first.shape[1]), first.dtype)
        for index, block in enumerate(itertools.chain([first], blocks)):
            matrix[index * BLOCK_BINS :][:BLOCK_BINS] = block
        return matrix


def _blocks(chain: Chain, marks: list[str]) -> Iterator[Matrix]:
    """At least one."""
    columns = [chain.marks.get(mark) for mark in marks]
    is_whole = all(isinstance(own, Bits) and own.missing is None for own in columns)
    for begin in range(0, max(1, chain.bins), BLOCK_BINS):
        count = min(BLOCK_BINS, chain.bins - begin)
        rows = np.empty((len(columns), count), np.uint8 if is_whole else np.float32)
        for row, column in zip(rows, columns, strict=True):
            own = np.nan if column is None else _cut(column, begin, BLOCK_BINS)
            row[:] = np.unpackbits(own.ones, count=count) if isinstance(own, Bits) else own
            if isinstance(own, Bits) and own.missing is not None:
                row[np.unpackbits(own.missing, count=count).view(bool)] = np.nan
        yield np.ascontiguousarray(rows.T)


def rows_by_chromosome(regions: Regions) -> dict[str, NDArray[np.intp]]:
    ranks = {chrom: rank for rank, chrom in enumerate(dict.fromkeys(regions.chroms))}
    codes = np.fromiter(map(ranks.__getitem__, regions.chroms), np.min_scalar_type(len(ranks)))
    rows = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
    return dict(zip(ranks, rows, strict=False))


def spans_by_chromosome(regions: Regions) -> dict[str, NDArray[np.int64]]:
    """Starts, ends and whether the strand is minus, as three rows."""
    spans = np.array([regions.starts, regions.ends, regions.minus], np.int64)
    return {chrom: spans[:, rows] for chrom, rows in rows_by_chromosome(regions).items()}


def bins_touched(spans: NDArray[np.int64], bins: int, bin_size: int) -> NDArray[np.bool_]:
    starts, ends = spans[:2, spans[1] > spans[0]]
    firsts, lasts = (np.minimum(own, bins) for own in (starts // bin_size, -(-ends // bin_size)))
    changes = np.bincount(firsts, minlength=bins + 1) - np.bincount(lasts, minlength=bins + 1)
    return np.cumsum(changes[:bins]) > 0


def check_chromosomes(regions: Regions, known: Iterable[str]) -> None:
    check_names(regions.origin, regions.chroms, known)


def check_names(origin: str, chroms: Iterable[str], known: Iterable[str]) -> None:
    """A file must share a chromosome with the rest, and not spell more of them another way."""
    own, names = dict.fromkeys(chroms), dict.fromkeys(known)
    shared = sum(chrom in names for chrom in own)
    respelt = [
        c for c in own if c not in names and (c.removeprefix("chr") in names or f"chr{c}" in names)
    ]
    if own and (not shared or len(respelt) > shared):
        cause = lacks_sequence("the genome", (respelt or list(own))[0], names)
        raise InputError(f"{origin} has {some_of(list(map(repr, own)))}: {cause}")


def _mask(values: Values, masked: NDArray[np.bool_]) -> Values:
    if not isinstance(values, Bits):
        return np.where(masked, np.float32(np.nan), values)
    missing = np.packbits(masked)
    return Bits(values.ones, missing if values.missing is None else missing | values.missing)


def _cut(values: Values, begin: int, bins: int) -> Values:
    if not isinstance(values, Bits):
        return values[begin : begin + bins]
    own = slice(begin // 8, (begin + bins) // 8)
    return Bits(values.ones[own], None if values.missing is None else values.missing[own])
