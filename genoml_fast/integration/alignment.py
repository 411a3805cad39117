"""Several sources brought to one list of genes."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from genoml_fast.arrays import Floats, Mask, Rows
from genoml_fast.errors import InputError, check_choice, quoted, warn
from genoml_fast.expression.dataset import Expression
from genoml_fast.expression.names import likely_cause
from genoml_fast.integration.graphs import read_graph
from genoml_fast.integration.kernels import correlation_kernel, diffusion_kernel, unit_profiles
from genoml_fast.integration.sources import (
    ABSENT,
    Features,
    GeneKernel,
    Genes,
    Graph,
    Source,
    as_names,
    as_pairs,
)
from genoml_fast.integration.vectors import shortest_paths
from genoml_fast.labels import named
from genoml_fast.memory import check_fits

_PAIRS_AT_ONCE = 4096
_LEAST_RANGE = 0.05  # of a correlation kernel, below which every gene looks alike


class Aligned(Genes):
    """Sources on the same `genes`, as vectors, as kernels or as evidence about pairs."""

    def __init__(self, sources: dict[str, Source], genes: Iterable[str]) -> None:
        super().__init__(genes)
        self.sources = sources
        self._kernels: dict[str, GeneKernel] = {}

    @property
    def present(self) -> Mask:
        """Genes x sources."""
        return np.stack([own.find(self.genes) != ABSENT for own in self.sources.values()], axis=1)

    @property
    def coverage(self) -> pl.DataFrame:
        """How many of the genes each source has and lacks, and how many others it has."""
        counts = self.present.sum(axis=0)
        sizes = np.array([len(source) for source in self.sources.values()])
        columns = {"present": counts, "missing": len(self) - counts, "unused": sizes - counts}
        return pl.DataFrame({"source": list(self.sources), **columns})

    def missing(self, source: str) -> list[str]:
        check_choice("source", source, self.sources)
        places = self.sources[source].find(self.genes)
        return [gene for gene, place in zip(self.genes, places, strict=True) if place == ABSENT]

    def labels(self, positives: Iterable[str]) -> Mask:
        """Whether each gene is one of `positives`."""
        if isinstance(positives, Mapping):
            positives = [gene for gene, is_positive in positives.items() if is_positive]
        names = as_names(positives)
        is_positive = np.isin(self.genes, names)
        if not is_positive.any():
            raise InputError(f"none of {named(names)} is among the genes, {named(self.genes, 3)}")
        if absent := sorted(set(names) - set(self.genes)):
            warn(
                f"{len(absent)} of the positives are not among the genes: "
                f"{named(absent)}{likely_cause(absent, self.genes)}"
            )
        return is_positive

    def features(self) -> Features:
        """The sources side by side, with NaN for absent genes. A graph gives its shortest paths."""
        parts = {name: _as_features(source) for name, source in self.sources.items()}
        columns = [f"{name}:{column}" for name, part in parts.items() for column in part.columns]
        check_fits(16 * len(self) * len(columns), "the table of features", "keep fewer genes")
        blocks = []
        for part in parts.values():
            places = part.find(self.genes)
            blocks.append(part.values[places])
            blocks[-1][places == ABSENT] = np.nan
        return Features(self.genes, np.hstack(blocks), columns)

    def kernels(
        self, rows: Iterable[str] | None = None, columns: Iterable[str] | None = None
    ) -> Floats:
        """Rows x columns x sources. `rows` are by default all genes, and `columns` the rows.

        A graph gives its normalised diffusion kernel, and features their correlation kernel. A
        gene that a source lacks is taken to be that source's average gene.
        """
        rows = self.genes if rows is None else as_names(rows)
        columns = rows if columns is None else as_names(columns)
        self.places([*rows, *columns])  # a mistyped name is not an absent gene
        size = 8 * len(rows) * len(columns) * (len(self.sources) + 1)
        check_fits(size, "stacking the kernels", "keep fewer genes")
        stack = np.empty((len(self.sources), len(rows), len(columns)))
        for layer, name in zip(stack, self.sources, strict=True):
            layer[:] = _filled_in(self._kernel(name), rows, columns)
        return stack.transpose(1, 2, 0)

    def evidence(self, pairs: Any) -> pl.DataFrame:
        """Each source's value for each pair of names, or NaN if it lacks one of the two.

        That is a graph's weight (0 without an edge), the correlation of features, or a kernel.
        """
        pairs = as_pairs(pairs)
        names, ends = np.unique(pairs.astype(str), return_inverse=True)
        self.places(names)
        columns = {}
        for name, source in self.sources.items():
            places = source.find(names)[ends.reshape(pairs.shape)]
            is_known = (places != ABSENT).all(axis=1)
            columns[name] = np.full(len(pairs), np.nan)
            if is_known.any():
                columns[name][is_known] = _between(source, *places[is_known].T)
        return pl.DataFrame(columns)

    def _kernel(self, name: str) -> GeneKernel:
        if name not in self._kernels:
            source = self.sources[name]
            if isinstance(source, Graph):
                source = diffusion_kernel(source).normalized()
            elif isinstance(source, Features):
                width, source = len(source.columns), correlation_kernel(source)
                if width < 3 or np.ptp(source.values) < _LEAST_RANGE:
                    raise InputError(
                        f"the features of {name!r} are too few, or on scales too unlike, for "
                        "correlations between genes; use rbf_kernel(features) as the source"
                    )
            self._kernels[name] = source
        return self._kernels[name]


def align(sources: Mapping[str, Any], genes: str | Iterable[str] = "union") -> Aligned:
    """Match named sources by gene name, for their "union", their "intersection" or listed genes.

    A source is a `Graph`, `Features` or `GeneKernel`, a networkx graph, an `Expression`, or a
    pandas frame of features with the genes as its index. Absent genes are warned of.
    """
    if not isinstance(sources, Mapping) or not sources:
        raise InputError("sources must be a dict from a name to each source")
    converted = {name: _as_source(name, source) for name, source in sources.items()}
    if isinstance(genes, str):
        check_choice("genes, if not a list,", genes, ("union", "intersection"))
        _check_names_agree(converted)
        combine = set.union if genes == "union" else set.intersection
        genes = sorted(combine(*(set(source.genes) for source in converted.values())))
        if not genes:
            raise InputError('no gene is in every source; use genes="union"')
    aligned = Aligned(converted, genes)
    gaps = []
    for name, source in converted.items():
        if len(missing := aligned.missing(name)) == len(aligned):
            raise _other_names(name, source, aligned.genes)
        if missing:
            gaps.append(f"{quoted(str(name))} lacks {len(missing):,} ({named(missing, 2)})")
    if gaps:
        warn(f"of {len(aligned):,} genes, {'; '.join(gaps)}")
    return aligned


def _check_names_agree(sources: dict[str, Source]) -> None:
    for name, source in sources.items():
        others = [gene for key, own in sources.items() if key != name for gene in own.genes]
        if others and set(source.genes).isdisjoint(others):
            raise _other_names(name, source, others)


def _other_names(name: str, source: Source, others: list[str]) -> InputError:
    return InputError(
        f"the source {name!r} shares no gene with the rest: it has {named(source.genes, 2)}, and "
        f"they have {named(others, 2)}; use one kind of identifier, with a frame's genes as its "
        "rows"
    )


def _as_source(name: str, source: Any) -> Source:
    if isinstance(source, Graph | Features | GeneKernel):
        return source
    if isinstance(source, Expression):
        return Features(source.genes, source.X.T, source.sample_names)
    if hasattr(source, "is_directed"):
        return read_graph(source)
    if hasattr(source, "iloc") and source.ndim == 2 and type(source.index).__name__ != "RangeIndex":
        if set(source.index) == set(source.columns):
            return GeneKernel(source.index, source)
        return Features(source.index, source, source.columns)
    raise InputError(
        f"the source {name!r} is a {type(source).__name__}, which does not name its genes; use "
        "read_graph, read_annotations, Features(genes, values) or GeneKernel(genes, values)"
    )


def _as_features(source: Source) -> Features:
    if isinstance(source, GeneKernel):
        return Features(source.genes, source.values, source.genes)
    return shortest_paths(source) if isinstance(source, Graph) else source


def _filled_in(kernel: GeneKernel, rows: list[str], columns: list[str]) -> Floats:
    """An absent gene is the mean in feature space, plus a direction of its own.

    That direction gives it the usual length, and the matrix stays positive semidefinite.
    """
    row_places, column_places = kernel.find(rows), kernel.find(columns)
    block = kernel.values[np.ix_(row_places, column_places)]
    absent_rows = np.flatnonzero(row_places == ABSENT)
    absent_columns = np.flatnonzero(column_places == ABSENT)
    means = kernel.values.mean(axis=0)
    block[absent_rows] = means[column_places]
    block[:, absent_columns] = means[row_places, None]
    is_same = np.array(rows)[absent_rows, None] == np.array(columns)[absent_columns]
    between_absent = np.where(is_same, kernel.values.diagonal().mean(), means.mean())
    block[np.ix_(absent_rows, absent_columns)] = between_absent
    return block


def _between(source: Source, first: Rows, second: Rows) -> Floats:
    if isinstance(source, Graph):
        return np.asarray(source.adjacency[first, second])
    if isinstance(source, GeneKernel):
        return source.values[first, second]
    profiles, correlations = unit_profiles(source), np.empty(len(first))
    profiles[~profiles.any(axis=1)] = np.nan  # a constant or empty profile says nothing
    for begin in range(0, len(first), _PAIRS_AT_ONCE):
        part = slice(begin, begin + _PAIRS_AT_ONCE)
        correlations[part] = (profiles[first[part]] * profiles[second[part]]).sum(axis=1)
    return correlations
