"""What variants do to a model's score."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, warn
from genoml_fast.io.columns import Column, Columns
from genoml_fast.io.files import FilePath, name_of
from genoml_fast.kernels.inputs import Letters, Needs
from genoml_fast.sequences.alleles import Alleles, describe_variants, read_alleles
from genoml_fast.sequences.alphabet import encoding_of
from genoml_fast.sequences.source import SequencesLike, resolve
from genoml_fast.svm.scanning import checked_window
from genoml_fast.svm.scorer import Integers, Scorer

VARIANTS_AT_ONCE = 1 << 14
_EFFECTS = ("difference", "delta_svm")

WordWeights = Callable[[_native.Text, Integers, Integers, int, int], Floats]
"""As `Scorer.window_sums`, for windows that are single words."""


class Effects(NamedTuple):
    """How to score alleles, and the letters that this needs on either side of them."""

    flank: int
    columns: Callable[[Alleles], dict[str, Floats]]


def model_effects(model: Scorer, window: int | None, threads: int) -> Effects:
    if model.needs.alphabet == "protein":
        raise InputError("variants are scored with a model of DNA or RNA, not of protein")
    width = checked_window(model, window)

    def columns(alleles: Alleles) -> dict[str, Floats]:
        scores = _window_scores(model, alleles, width, threads)
        own = {"ref_score": scores[::2], "alt_score": scores[1::2]}
        own["difference"] = scores[1::2] - scores[::2]
        if model.is_of_words:
            own["delta_svm"] = delta_svm(alleles, model.window_sums, model.needs, threads)
        return {name: np.ascontiguousarray(values) for name, values in own.items()}

    return Effects(max(width // 2, model.needs.word_length), columns)


def delta_svm(alleles: Alleles, weights: WordWeights, needs: Needs, threads: int) -> Floats:
    """The weights of the words over the alternative allele, less those over the reference."""
    length = needs.word_length
    text = _native.Text(needs.read(_with_flanks(alleles, length - 1, length - 1), None))
    firsts = np.zeros(len(text), np.int64)
    rows, offsets = _native.find_known_windows(
        text, encoding_of("dna"), firsts, length, 1, 0, text.length
    )
    sums = np.bincount(rows, weights(text, rows, offsets, length, threads), len(text)).astype(float)
    sums[np.bincount(rows, minlength=len(text)) == 0] = np.nan
    return np.diff(sums)[::2].copy()


def effect_columns(
    effects: Effects,
    genome: SequencesLike,
    vcf: FilePath,
    background: FilePath | None,
    skip_mismatches: bool,
) -> Iterator[Columns]:
    """At least one chunk."""
    genome = resolve(genome)

    def scored(path: FilePath) -> Iterator[tuple[Alleles, dict[str, Floats]]]:
        unscored = 0
        for alleles in read_alleles(
            path, genome, effects.flank, VARIANTS_AT_ONCE, skip_mismatches=skip_mismatches
        ):
            with alleles.sequences.checking("dna"):
                _native.count_letters(_native.Text(alleles.sequences.letters), encoding_of("dna"))
            values = effects.columns(alleles)
            unscored += int(np.isnan(sum(values.values())).sum())
            yield alleles, values
        if unscored:
            warn(f"{name_of(path)}: {unscored} variants have a NaN, for too few known letters")

    sizes: dict[str, Floats] = {}
    if background is not None:
        chunks = [values for _, values in scored(background)]
        for name in filter(_EFFECTS.__contains__, chunks[0]):
            own = abs(np.concatenate([values[name] for values in chunks]))
            sizes[name] = np.sort(own[~np.isnan(own)])
            if not len(sizes[name]):
                raise InputError(f"{name_of(background)}: no background variant could be scored")

    for alleles, values in scored(vcf):
        for name, known in sizes.items():
            shares = np.searchsorted(known, abs(values[name]), "right") / len(known)
            values[f"{name}_quantile"] = np.where(np.isnan(values[name]), np.nan, shares)
        rows = np.arange(len(alleles.variants), dtype=np.uint32)
        yield describe_variants(alleles.variants, rows) | {
            name: Column(own) for name, own in values.items()
        }


def _with_flanks(alleles: Alleles, before: int, after: int, most: int | None = None) -> Letters:
    """Where each allele differs, with so many letters beside that, or as many as there are."""
    return [
        letters[max(0, begin - before) : end + after if most is None else begin - before + most]
        for letters, (begin, end) in zip(
            alleles.sequences.letters, alleles.spans.reshape(-1, 2).tolist(), strict=True
        )
    ]


def _window_scores(model: Scorer, alleles: Alleles, width: int, threads: int) -> Floats:
    """Both alleles get the same flanks, unless the kernel needs them to have one length."""
    needs = model.needs
    letters = _with_flanks(
        alleles, width // 2, (width - 1) // 2, width if needs.one_length else None
    )
    text = _native.Text(needs.read(letters))
    words = _native.count_known_windows(text, encoding_of("dna"), needs.word_length, threads)
    usable = np.flatnonzero((words > 0) & ((text.lengths() == width) | (not needs.one_length)))
    scores = np.full(len(text), np.nan)
    scores[usable] = model.sums(text.take(usable), threads)[:, 0] + model.bias
    return scores
