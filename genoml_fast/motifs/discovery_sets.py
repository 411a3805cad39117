"""Dividing sequences and controls into those that are searched and those that are held out."""

from typing import NamedTuple

import numpy as np

from genoml_fast import _native
from genoml_fast.errors import InputError, quoted, warn
from genoml_fast.memory import check_fits
from genoml_fast.motifs.comparison import KnownRuns
from genoml_fast.motifs.discovery_options import DiscoveryOptions
from genoml_fast.sequences.alphabet import as_bytes, encoding_of, reverse_complement
from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.shuffling import shuffle, shuffle_letters

FEWEST_SEQUENCES = 4
LONGEST_SEQUENCE = 100_000
MOST_SEARCHED_LETTERS = 2_000_000
_BYTES_PER_LETTER = 20  # of a sequence and its control, as text, codes and surprises


class Contrast(NamedTuple):
    sequences: _native.SiteSet
    controls: _native.SiteSet


class Part(NamedTuple):
    sequences: KnownRuns
    controls: KnownRuns


def divide(
    primary: Sequences,
    control: Sequences | None,
    options: DiscoveryOptions,
    rng: np.random.Generator,
) -> tuple[Part, Part]:
    """What is searched and what is held out, each in a random order."""
    primary = _independent(primary, "sequences", options)
    own_parts = _split(primary, options.held_out, rng)
    if control is None:
        control_parts = [_shuffled(part, options, rng) for part in own_parts]
    else:
        control_parts = _split(_independent(control, "controls", options), options.held_out, rng)
    encoding = encoding_of(options.alphabet, options.mask_lowercase)
    searched, held_out = (
        Part(KnownRuns(own, encoding), KnownRuns(controls, encoding))
        for own, controls in zip(own_parts, control_parts, strict=True)
    )
    return searched, held_out


def contrast_of(searched: Part, options: DiscoveryOptions) -> Contrast:
    """The whole sequences, and controls with about as much room, so that chance favours neither."""
    own, width = searched.sequences, options.min_width
    controls = searched.controls.joined_to_match(own, width)
    matched = controls.cut_to_match(own, width)
    return Contrast(
        site_set(own.sequences, options),
        site_set(matched if len(matched) else controls.sequences, options),
    )


def _independent(sequences: Sequences, what: str, options: DiscoveryOptions) -> Sequences:
    """Without copies and overlaps, which would put one site on both sides, or count it twice."""
    _check(sequences, what, options)
    letters, overlapping = sequences.stranded_letters(), _overlapping(sequences)
    distinct: dict[bytes, str | bytes] = {}
    for index, own in enumerate(letters):
        if index not in overlapping:
            key = as_bytes(own).upper()
            either = min(key, reverse_complement(key)) if options.both_strands else key
            distinct.setdefault(either, own)
    if len(distinct) < FEWEST_SEQUENCES:
        raise InputError(
            f"discovery needs at least {FEWEST_SEQUENCES} distinct {what}, not {len(distinct)}"
        )
    if dropped := len(letters) - len(distinct):
        warn(f"left out {dropped:,} of {len(letters):,} {what} that repeat or overlap another")
    return Sequences(list(distinct.values()))


def _check(sequences: Sequences, what: str, options: DiscoveryOptions) -> None:
    lengths = sequences.lengths
    if lengths.max(initial=0) > LONGEST_SEQUENCE:
        raise InputError(
            f"sequence {quoted(sequences.names[lengths.argmax()])} has {lengths.max():,} letters, "
            f"and discovery takes at most {LONGEST_SEQUENCE:,}; give regions of it, such as peaks"
        )
    check_fits(_BYTES_PER_LETTER * lengths.sum(), "discovery", f"give fewer {what}")
    encoding = encoding_of(options.alphabet, options.mask_lowercase)
    with sequences.checking(options.alphabet, "; for proteins, set the alphabet"):
        _native.count_letters(_native.Text(sequences.letters), encoding)
    if len(sequences) and KnownRuns(sequences, encoding).longest < options.min_width:
        if lengths.max() < options.min_width:
            cause = f"the longest has {lengths.max()}; are the regions too short, such as summits?"
        elif options.mask_lowercase:
            cause = "lower case is masked; are they all in lower case?"
        else:
            cause = "are they masked with N or X?"
        raise InputError(
            f"none of the {what} has {options.min_width} known letters in a row: {cause}"
        )


def _overlapping(sequences: Sequences) -> set[int]:
    """The regions that begin inside one that is kept."""
    if sequences.chroms is None or sequences.starts is None:
        return set()
    starts, lengths = sequences.starts.tolist(), sequences.lengths.tolist()
    ends: dict[str, int] = {}
    overlapping = set()
    for index in np.argsort(starts, kind="stable").tolist():
        chrom = sequences.chroms[index]
        if starts[index] < ends.get(chrom, 0):
            overlapping.add(index)
        else:
            ends[chrom] = starts[index] + lengths[index]
    return overlapping


def _split(sequences: Sequences, held_out: float, rng: np.random.Generator) -> list[Sequences]:
    order = rng.permutation(len(sequences))
    affordable = np.searchsorted(sequences.lengths[order].cumsum(), MOST_SEARCHED_LETTERS, "right")
    searched = min(round((1 - held_out) * len(order)), int(affordable), len(order) - 1)
    parts = np.split(order, [max(1, searched)])
    return [Sequences([sequences.letters[index] for index in part]) for part in parts]


def _shuffled(part: Sequences, options: DiscoveryOptions, rng: np.random.Generator) -> Sequences:
    if options.alphabet == "protein":
        # With 20 letters, a short sequence's pairs leave few other orders, so motifs would stay.
        return shuffle_letters(part, encoding_of("protein", options.mask_lowercase), rng)
    return shuffle(
        part,
        alphabet=options.alphabet,
        mask_lowercase=options.mask_lowercase,
        random_state=rng,
        n_jobs=options.n_jobs,
    )


def site_set(part: Sequences, options: DiscoveryOptions) -> _native.SiteSet:
    encoding = encoding_of(options.alphabet, options.mask_lowercase)
    return _native.SiteSet(_native.Text(part.letters), encoding, options.both_strands)
