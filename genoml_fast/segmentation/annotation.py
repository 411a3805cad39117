"""The states along each sample's genome, their files, and how samples differ."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_choice
from genoml_fast.io.columns import Column, Columns, Labels, columns_of, stack_frames, to_frame
from genoml_fast.io.files import FilePath
from genoml_fast.io.layout import Field, Settings, TextLayout
from genoml_fast.io.table_writer import write_table
from genoml_fast.io.track_writer import Headless
from genoml_fast.segmentation.states import Legend

if TYPE_CHECKING:
    import polars as pl

Integers = NDArray[np.int64]


class Segments(NamedTuple):
    """Of one chromosome, in order and not overlapping."""

    starts: Integers
    ends: Integers
    states: NDArray[np.uint16]

    @staticmethod
    def of(states: NDArray[Any], bin_size: int) -> Segments:
        edges = (
            np.flatnonzero(np.r_[True, states[1:] != states[:-1], True])
            if len(states)
            else np.zeros(1, int)
        )
        places = edges * bin_size
        return Segments(places[:-1], places[1:], states[edges[:-1]].astype(np.uint16))

    def states_at(self, positions: Integers) -> Integers:
        """-1 where there is no segment."""
        rows = np.searchsorted(self.starts, positions, "right") - 1
        is_inside = (rows >= 0) & (positions < self.ends[rows])
        return np.where(is_inside, self.states[rows].astype(np.int64), -1)


@dataclass(frozen=True, eq=False, repr=False)
class Annotation:
    """Make it with a model's `annotate`, or with `read_segments`."""

    by_sample: dict[str, dict[str, Segments]]
    legend: Legend
    bin_size: int

    @property
    def samples(self) -> list[str]:
        return list(self.by_sample)

    def __repr__(self) -> str:
        return f"<Annotation: {len(self.by_sample)} samples, {len(self.legend.names)} states>"

    def sample(self, name: str | None) -> dict[str, Segments]:
        if name is None and len(self.by_sample) == 1:
            return next(iter(self.by_sample.values()))
        check_choice("sample", name, self.by_sample)
        return self.by_sample[str(name)]

    def segments(self, sample: str | None = None) -> pl.DataFrame:
        """chrom, start, end and state."""
        return stack_frames(map(to_frame, self._chunks(sample, self.legend.names)))

    def bases(self, sample: str | None = None) -> Floats:
        """In each state."""
        totals = np.zeros(len(self.legend.names))
        for starts, ends, states in self.sample(sample).values():
            totals += np.bincount(states, ends - starts, len(totals))
        return totals

    def write_bed(self, path: FilePath, sample: str | None = None, *, dense: bool = False) -> int:
        """ChromHMM's segments file, or with `dense` its coloured one for a genome browser."""
        names = self.legend.names
        if not dense:
            return write_table(self._chunks(sample, names), path, Headless(), {}, 1)
        if names == [f"E{state + 1}" for state in range(len(names))]:
            names = [name[1:] for name in names]
        colors = Labels([",".join(map(str, own)) for own in self.legend.colors])
        title = f"{sample or self.samples[0]}_{len(names)}"
        return write_table(self._chunks(sample, names), path, _Dense(title, colors), {}, 1)

    def shared_bases(self, first: str, second: str) -> Floats:
        """States in one sample x states in the other."""
        count, others = len(self.legend.names), self.sample(second)
        table = np.zeros(count * count)
        for chrom, own in self.sample(first).items():
            if chrom in others:
                edges = np.unique(np.concatenate([*own[:2], *others[chrom][:2]]))
                before, after = (side.states_at(edges[:-1]) for side in (own, others[chrom]))
                both = (before >= 0) & (after >= 0)
                table += np.bincount(
                    (before * count + after)[both], np.diff(edges)[both], len(table)
                )
        return table.reshape(count, count)

    def changes(self, first: str | None = None, second: str | None = None) -> pl.DataFrame:
        """For two samples, or each pair: the bases in each pair of states, and their share.

        Where the states are the same, jaccard is the bases in both over those in either. Between
        replicates, that is how well the state recurs.
        """
        if (first is None) != (second is None):
            raise InputError("name both samples, or neither")
        return to_frame(self.change_columns([(first, second)] if first and second else None))

    def change_columns(self, pairs: Iterable[tuple[str, str]] | None = None) -> Columns:
        if pairs is None and len(self.by_sample) < 2:
            raise InputError("state changes need two samples")
        rows, names = [], self.legend.names
        for first, second in pairs or combinations(self.by_sample, 2):
            table = self.shared_bases(first, second)
            totals, agreement = table.sum(axis=1), jaccard(table)
            for (i, j), bases in np.ndenumerate(table):
                row = {
                    "sample": first,
                    "other_sample": second,
                    "state": names[i],
                    "other_state": names[j],
                }
                share, same = bases / max(1, totals[i]), agreement[i] if i == j else np.nan
                rows.append(row | {"bases": int(bases), "share": share, "jaccard": same})
        return columns_of(rows)

    def _chunks(self, sample: str | None, names: list[str]) -> Iterator[Columns]:
        labels = Labels(names)
        for chrom, (starts, ends, states) in self.sample(sample).items():
            yield {
                "chrom": Column(np.zeros(len(starts), np.uint32), Labels([chrom])),
                "start": Column(starts),
                "end": Column(ends),
                "state": Column(states.astype(np.uint32), labels),
            }


def jaccard(shared: Floats) -> Floats:
    either = shared.sum(axis=0) + shared.sum(axis=1) - shared.diagonal()
    return np.asarray(shared.diagonal() / np.where(either, either, np.nan))


@dataclass(frozen=True)
class _Dense(TextLayout):
    title: str
    colors: Labels

    def header(self, names: list[str], settings: Settings) -> str:
        title = re.sub(r'[\s"\\]', "_", self.title)
        described = f'name="{title}" description="{title} (chromatin states)"'
        return f'track {described} visibility=1 itemRgb="On"\n'

    def fields(self, columns: Columns) -> list[Field]:
        chrom, start, end, state = columns.values()
        colour = Field(Column(state.values, self.colors), "\n")
        return [
            *map(Field, (chrom, start, end)),
            Field(state, "\t0\t.\t"),
            Field(start),
            Field(end),
            colour,
        ]
