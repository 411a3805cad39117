"""Positives and negatives from files, and their folds."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from genoml_fast.errors import InputError, quoted, warn
from genoml_fast.io.files import FilePath, format_error, open_input, open_output, rereadable
from genoml_fast.io.regions import Regions, read_regions
from genoml_fast.io.rows import MISSING, read_rows
from genoml_fast.sequences.alphabet import as_bytes
from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.genome import open_genome
from genoml_fast.sequences.matching import draw_matches
from genoml_fast.sequences.shuffling import shuffle
from genoml_fast.sequences.source import fit_regions, read_from_genome, read_sequences

# As bedtools getfasta names a sequence.
_PLACE = re.compile(r"(?:.*::)?(.+):(\d+)-(\d+)(?:\(([-+.]?)\))?")


class TrainingSet(NamedTuple):
    positives: Sequences
    negatives: Sequences

    def labels(self) -> np.ndarray:
        return np.repeat([1, 0], [len(self.positives), len(self.negatives)])

    def write_negatives(self, path: FilePath) -> None:
        records = zip(self.negatives.names, self.negatives.stranded_letters(), strict=True)
        with open_output(path) as file:
            file.writelines(b">%b\n%b\n" % (name.encode(), as_bytes(own)) for name, own in records)

    def chromosomes(self) -> list[str]:
        chroms = []
        for part in self:
            for index, name in enumerate(part.names):
                if (chrom := _chromosome(part, index)) is None:
                    problem = f"{quoted(name)} names no chromosome, as chr1:100-300 would"
                    raise InputError(f"{part.origin}: {problem}")
                chroms.append(chrom)
        if len(set(chroms)) < 2:
            raise InputError(f"folds by chromosome need two, but all sequences are on {chroms[0]}")
        return chroms

    def folds(self, path: FilePath) -> list[str]:
        """From rows of a sequence's name or a chromosome, and its fold."""
        given: dict[str, str] = {}
        for number, row in read_rows(path):
            fields = list(filter(None, row))
            if len(fields) == 2 and fields[1].lower() in MISSING:
                raise format_error(path, f"the fold of {quoted(fields[0])} is missing", number)
            if len(fields) == 2 and given.setdefault(*fields) != fields[1]:
                raise format_error(path, f"{quoted(fields[0])} is given two folds", number)
        folds = []
        for part in self:
            for index, name in enumerate(part.names):
                chrom = _chromosome(part, index) or name
                if name not in given and chrom not in given:
                    problem = f"no row of two fields gives the fold of {quoted(name)}"
                    raise format_error(path, f"{problem} or of its chromosome")
                folds.append(given.get(name) or given[chrom])
        return folds


def read_training_set(
    positives: FilePath,
    negatives: FilePath | None,
    genome: FilePath | None,
    *,
    alphabet: str,
    shuffled: bool,
    ratio: int,
    seed: int,
    clip: bool,
) -> TrainingSet:
    """Each file is FASTA or, given a genome, may be BED."""
    if negatives is not None and (shuffled or ratio != 1):
        raise InputError("--shuffle and --ratio make negatives, so they do not go with NEG")
    if negatives is None and genome is None and not shuffled:
        raise InputError("give NEG, or --genome to draw matched negatives, or --shuffle")
    parts = [_read(path, genome, clip) for path in (positives, negatives) if path is not None]
    is_drawing = negatives is None and not shuffled
    if genome is not None:
        places = [part for part in parts if isinstance(part, Regions)]
        if is_drawing and isinstance(parts[0], Sequences):
            places = [_places(parts[0])]
        with open_genome(genome, {chrom for part in places for chrom in part.chroms}) as opened:
            parts = [fit_regions(p, opened) if isinstance(p, Regions) else p for p in parts]
            if is_drawing:
                models = (
                    parts[0] if isinstance(parts[0], Regions) else fit_regions(places[0], opened)
                )
                parts.append(draw_matches(models, opened, ratio, seed))
            parts = [read_from_genome(opened, p) if isinstance(p, Regions) else p for p in parts]
    found = [part for part in parts if isinstance(part, Sequences)]
    if shuffled:
        own = found[0]
        copies = Sequences(own.stranded_letters() * ratio, own.names * ratio)
        found.append(shuffle(copies, alphabet=alphabet, random_state=seed))
        found[1].chroms, found[1].origin = own.chroms and own.chroms * ratio, "the shuffles"
    for part, role in zip(found, ("positives", "negatives"), strict=True):
        if not len(part):
            raise InputError(f"{part.origin}: there are no {role}")
    if shared := set(found[0].letters).intersection(found[1].letters):
        warn(f"{len(shared):,} sequences are among both the positives and the negatives")
    return TrainingSet(*found)


def _read(path: FilePath, genome: FilePath | None, clip: bool) -> Sequences | Regions:
    if genome is None:
        return read_sequences(path)
    with rereadable(path) as readable:
        with open_input(readable) as file:
            is_fasta = re.search(rb"(^|[\r\n]|\xbf)\s*>", file.stream.read(4096))
        return read_sequences(readable) if is_fasta else read_regions(readable, clip=clip)


def _chromosome(sequences: Sequences, index: int) -> str | None:
    if sequences.chroms:
        return sequences.chroms[index]
    chrom, colon, _ = sequences.names[index].rpartition("::")[2].partition(":")
    return chrom if colon else None


def _places(sequences: Sequences) -> Regions:
    rows = []
    for name in sequences.names:
        if not (place := _PLACE.fullmatch(name)):
            raise InputError(
                f"{sequences.origin}: the place of {quoted(name)} is needed; name sequences like "
                "chr1:100-300, or give BED and --genome"
            )
        rows.append((*place.group(1, 2, 3), name, ".", "."))
    return replace(read_regions(rows), origin=str(sequences.origin))
