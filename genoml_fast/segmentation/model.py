"""A model of chromatin states: an HMM with its marks, bin size, names and colours."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_number, some_of, warn
from genoml_fast.hmm.chains import read_chains
from genoml_fast.hmm.chromhmm import read_chromhmm, similarity_order, write_chromhmm
from genoml_fast.hmm.fitting import FitProgress
from genoml_fast.hmm.model import HMM
from genoml_fast.io.columns import Column, Columns, text_column, to_frame
from genoml_fast.io.files import FilePath, first_bytes, format_error
from genoml_fast.io.regions import RegionsLike
from genoml_fast.model_files import ZIP_MAGIC, SavedModel, reading_model, write_model
from genoml_fast.segmentation.annotation import Annotation, Segments
from genoml_fast.segmentation.labels import Labels
from genoml_fast.segmentation.recipe import Recipe
from genoml_fast.segmentation.states import Colour, Legend, checked_legend, suggest
from genoml_fast.segmentation.tracks import Chain, Tracks

if TYPE_CHECKING:
    import polars as pl

_BINS_AT_ONCE = 1 << 23


@dataclass(frozen=True, eq=False, repr=False)
class StateModel:
    """States count from 1, as in ChromHMM; state 1 is state 0 of `hmm`."""

    hmm: HMM
    bin_size: int | None  # a ChromHMM file does not state it
    names: list[str]
    colors: list[Colour]
    recipe: dict[str, Any] = field(default_factory=dict)  # how the training data were binned

    @staticmethod
    def of(hmm: HMM, bin_size: int | None, recipe: Mapping[str, Any] | None = None) -> StateModel:
        """With ChromHMM's names, E1, E2 and so on."""
        names = [f"E{state + 1}" for state in range(len(hmm.startprob_))]
        colors = suggest(levels_of(hmm), hmm.track_names_).colors
        return StateModel(hmm, bin_size, names, colors, dict(recipe or {}))

    @property
    def marks(self) -> list[str]:
        return self.hmm.track_names_

    def __repr__(self) -> str:
        sizes = f"{len(self.names)} states, {len(self.marks)} marks"
        return f"<StateModel: {sizes}, bins of {self.bin_size}>"

    def suggest_names(self) -> list[str]:
        """A guess at each state's role from its marks, with its number before it."""
        roles = suggest(levels_of(self.hmm), self.marks).names
        return [f"{state}_{role}" for state, role in enumerate(roles, 1)]

    def relabel(
        self,
        *,
        order: Sequence[int | str] | None = None,
        names: Sequence[str] | Mapping[int | str, str] | None = None,
        colors: Sequence[Any] | Mapping[int | str, Any] | None = None,
    ) -> StateModel:
        """A copy with other names, colours or order, which all that is made from it follows.

        `order` and the keys of a mapping are this model's states, by number or name. A list is in
        the new order. Names that are only a state's number follow its place.
        """
        count = len(self.names)
        states = list(range(count)) if order is None else [self.index(own) for own in order]
        if absent := [name for state, name in enumerate(self.names) if state not in states]:
            raise InputError(f"the new order lacks {some_of(absent)}")
        hmm = self.hmm.reordered(states)
        numbered = [
            f"E{new + 1}" if self.names[old] == f"E{old + 1}" else self.names[old]
            for new, old in enumerate(states)
        ]

        def updated(current: list[Any], given: Any) -> Sequence[Any]:
            if not isinstance(given, Mapping):
                return current if given is None else list(given)
            by_state = {self.index(key): own for key, own in given.items()}
            return [by_state.get(old, own) for old, own in zip(states, current, strict=True)]

        kept = [self.colors[old] for old in states]
        legend = checked_legend(updated(numbered, names), updated(kept, colors), count)
        return replace(self, hmm=hmm, names=legend.names, colors=legend.colors)

    def index(self, state: int | str) -> int:
        """The HMM's index for a state's name or number."""
        if state in self.names:
            return self.names.index(str(state))
        if str(state).isdecimal() and 1 <= int(state) <= len(self.names):
            return int(state) - 1
        raise InputError(f"there is no state {state!r}; they are {some_of(self.names, 4)}")

    def annotate(
        self,
        tracks: Tracks,
        *,
        algorithm: str | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> Annotation:
        """Each bin's state: its likeliest ("posterior") or on the best path ("viterbi").

        The default is "posterior", as in ChromHMM, unless the model has a `min_length`.
        """
        algorithm = algorithm or ("viterbi" if np.max(self.hmm.min_length) > 1 else "posterior")
        segments: dict[str, dict[str, Segments]] = {}
        tracks, done = self._matching(tracks), 0
        for batch in self._batches(tracks):
            for chain, states in zip(
                batch.chains, self.hmm.predict(batch, algorithm=algorithm), strict=True
            ):
                segments.setdefault(chain.sample, {})[chain.chrom] = Segments.of(
                    states, tracks.bin_size
                )
            if progress:
                progress(done := done + sum(batch.lengths()), sum(tracks.lengths()))
        return Annotation(segments, Legend(self.names, self.colors), tracks.bin_size)

    def posteriors(self, tracks: Tracks) -> Iterator[tuple[str, str, Floats]]:
        """For each sample and chromosome in turn: their names, and bins x states."""
        for batch in self._batches(self._matching(tracks), 1):
            yield batch.chains[0].sample, batch.chains[0].chrom, self.hmm.predict_proba(batch)[0]

    def emissions(self) -> pl.DataFrame:
        """Each mark's probability, or mean, in each state."""
        return to_frame(self.columns_for(self.marks, self.hmm.means_))

    def transitions(self) -> pl.DataFrame:
        """From each row's state to each column's."""
        return to_frame(self.columns_for(self.names, self.hmm.transmat_))

    def columns_for(self, headings: Sequence[str], values: Floats) -> Columns:
        first = "state" if "state" not in headings else "_state"
        return {first: text_column(self.names)} | dict(
            zip(headings, map(Column, values.T.copy()), strict=True)
        )

    def save(self, path: FilePath) -> None:
        """Write a file that `read_model` and `genoml_fast.load` open."""
        saved = self.hmm.to_saved()
        own = {name: getattr(self, name) for name in ("bin_size", "names", "colors", "recipe")}
        write_model(SavedModel("states", saved.description | own, saved.arrays), path)

    def write_chromhmm(self, path: FilePath) -> None:
        """Write ChromHMM's model file, which has no names, colours or bin size."""
        write_chromhmm(self.hmm, path)

    @staticmethod
    def from_saved(saved: SavedModel) -> StateModel:
        hmm, own = HMM.from_saved(saved), saved.description
        legend = checked_legend(own["names"], own["colors"], len(hmm.startprob_))
        if own["bin_size"] is not None:
            check_number("bin_size", own["bin_size"], 1, 1e9, whole=True)
        Recipe(**own["recipe"])
        return StateModel(hmm, own["bin_size"], *legend, own["recipe"])

    def _matching(self, tracks: Tracks) -> Tracks:
        if not isinstance(tracks, Tracks):
            raise InputError("expected Tracks, as read_tracks returns")
        if self.bin_size not in (None, tracks.bin_size) and not tracks.is_bin_size_assumed:
            raise InputError(
                f"the model has bins of {self.bin_size}, but the data have {tracks.bin_size}"
            )
        if set(self.marks).isdisjoint(tracks.marks):
            stacked = tracks.stacked()
            tracks = tracks if set(self.marks).isdisjoint(stacked.marks) else stacked
        for mark, emission in zip(self.marks, self.hmm.emissions_, strict=True):
            if (given := tracks.emissions.get(mark, emission.NAME)) != emission.NAME:
                hint = "; give a signal threshold" * (
                    (emission.NAME, given) == ("bernoulli", "gaussian")
                )
                raise InputError(
                    f"{mark} is {emission.NAME} in the model, but {given} in the data{hint}"
                )
        for name in sorted(self.recipe.keys() & tracks.recipe.keys() - {"seed"}):
            if self.recipe[name] == tracks.recipe[name]:
                continue
            problem = (
                f"the model's data had {name}={self.recipe[name]}, and these {tracks.recipe[name]}"
            )
            if name == "transform" and "gaussian" in tracks.emissions.values():
                raise InputError(f"{problem}; read them with **model.recipe")
            warn(problem)
        return replace(tracks, bin_size=self.bin_size or tracks.bin_size)

    def _batches(self, tracks: Tracks, most_bins: int = _BINS_AT_ONCE) -> Iterator[Tracks]:
        read_chains(tracks, self.marks, by_name=True)  # warns once of marks that either lacks
        families = {
            mark: own.NAME for mark, own in zip(self.marks, self.hmm.emissions_, strict=True)
        }
        chains: list[Chain] = []
        bins = 0
        for chain in tracks.chains:
            chains.append(chain)
            if (bins := bins + chain.bins) >= most_bins or chain is tracks.chains[-1]:
                yield replace(tracks, chains=chains, emissions=families)
                chains, bins = [], 0


def levels_of(hmm: HMM) -> Floats:
    """States x marks from 0 to 1: probabilities, or means scaled to their range."""
    means = hmm.means_
    scaled = (means - means.min(axis=0)) / np.maximum(np.ptp(means, axis=0), 1e-300)
    return np.where([own.NAME == "bernoulli" for own in hmm.emissions_], means, scaled)


def train(
    tracks: Tracks,
    n_states: int,
    *,
    labels: RegionsLike | None = None,
    checkpoint: FilePath | None = None,
    progress: FitProgress | None = None,
    executor: Executor | None = None,
    **settings: Any,
) -> StateModel:
    """Fit one model to all samples. `settings` are those of `HMM`.

    `labels` are regions whose names give the states allowed there, such as 3, 1-4 or 1,5. Without
    labels or settings for single states, the states are put in order of similarity.
    """
    if not isinstance(tracks, Tracks):
        raise InputError("expected Tracks, as read_tracks returns")
    hmm = HMM(n_states, list(tracks.emissions.values()), **settings)
    hmm.fit(
        tracks,
        None if labels is None else Labels(labels, tracks, n_states),
        checkpoint=checkpoint,
        progress=progress,
        executor=executor,
    )
    by_state = (hmm.forbidden, hmm.min_length, hmm.start_prior, hmm.transition_prior)
    if labels is None and not any(map(np.ndim, by_state)):  # type: ignore[arg-type]
        hmm = hmm.reordered(similarity_order(levels_of(hmm)))
    return StateModel.of(hmm, tracks.bin_size, tracks.recipe)


def read_model(path: FilePath, bin_size: int | None = None) -> StateModel:
    """A file from `save`, or a ChromHMM model, which does not state its `bin_size`."""
    if first_bytes(path, len(ZIP_MAGIC)) != ZIP_MAGIC:
        return StateModel.of(read_chromhmm(path), bin_size)
    with reading_model(path) as saved:
        if saved.kind != "states":
            raise format_error(
                path, f"expected a model of states, but this is of the kind {saved.kind!r}"
            )
        model = StateModel.from_saved(saved)
    if bin_size not in (None, model.bin_size) and model.bin_size:
        raise InputError(f"{path}: the model has bins of {model.bin_size}, not {bin_size}")
    return replace(model, bin_size=model.bin_size or bin_size)
