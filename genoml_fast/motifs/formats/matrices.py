"""Turns the blocks of a matrix file into motifs: their names, orientation and kind of values."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast.io.files import FilePath, format_error
from genoml_fast.io.rows import is_number
from genoml_fast.motifs.formats.blocks import Block, counts_up, read_blocks
from genoml_fast.motifs.formats.common import finite_sites, title_of
from genoml_fast.motifs.parsing import blaming
from genoml_fast.motifs.psfm import PSFM, ROUNDING_TOLERANCE
from genoml_fast.sequences.alphabet import LETTERS, alphabet_with

# UniPROBE's full files have these before the frequencies.
_OTHER_MATRIX = re.compile("(enrichment score|energy|reverse complement) matrix", re.IGNORECASE)
_NOT_A_NAME = re.compile(r"(XX|//)$|probability matrix|\d+\s", re.IGNORECASE)
_TAGGED = re.compile(r"(AC|ID|NA|DE|Motif|Gene|TF Name|Protein)[:,;\s]+(\S+)")
_ID_TAGS = ("AC", "ID", "Motif", "NA", "DE", "Gene", "Protein")
_NAME_TAGS = ("NA", "ID", "TF Name", "Gene", "Protein")


class MatrixOptions(NamedTuple):
    orientation: str | None
    log_base: float | None


def read_matrices(
    path: FilePath, lines: list[str], default_id: str, options: MatrixOptions
) -> list[PSFM]:
    *blocks, rest = read_blocks(path, lines)
    if not blocks:
        return []
    _check_ending(path, blocks, rest)
    # A bare 4 x 4 matrix lies as the others in its file do.
    shown = {_orientation(block) for block in blocks} - {None}
    fallback = options.orientation or (shown.pop() if len(shown) == 1 else None)

    motifs: list[PSFM] = []
    wanted = sum(not _is_other_matrix(block) for block in blocks)
    titles: list[str] = []
    for block in blocks:
        titles += block.titles
        if _is_other_matrix(block):
            continue
        id, name = _id_and_name([title for title in titles if not _OTHER_MATRIX.match(title)])
        id = id or (f"{default_id}_{len(motifs) + 1}" if wanted > 1 else default_id)
        with blaming(path, block.line, id):
            matrix, alphabet = _positions_by_letters(block, _orientation(block) or fallback)
            motifs.append(_to_motif(matrix, id, name, alphabet, options.log_base))
        titles = []
    return motifs


def _check_ending(path: FilePath, blocks: list[Block], rest: Block) -> None:
    for block in [*blocks, rest]:
        if sum(title.startswith(">") for title in block.titles) > bool(block.rows):
            raise format_error(path, "a title has no matrix; is the file truncated?", block.line)
    is_record = blocks[-1].is_transfac and any(map(_TAGGED.match, blocks[-1].titles))
    unclosed = is_record and not {"//", "XX"} & set(rest.titles)
    begins_another = any(title.startswith(("AC ", "ID ")) for title in rest.titles)
    if unclosed or begins_another or rest.column_letters:
        raise format_error(path, "the last motif is not complete; is the file truncated?")


def _is_other_matrix(block: Block) -> bool:
    return bool(block.titles and _OTHER_MATRIX.match(block.titles[-1]))


def _homer_name(title: str) -> str | None:
    """HOMER's title is a consensus, a name and a score threshold."""
    fields = title.split("\t") if title.count("\t") >= 2 else title.split()
    is_homer = len(fields) >= 3 and re.fullmatch(">[A-Za-z]+", fields[0]) and is_number(fields[2])
    return fields[1] if is_homer else None


def _id_and_name(titles: list[str]) -> tuple[str, str]:
    if marked := [title for title in titles if title.startswith(">")]:
        if homer := _homer_name(marked[-1]):
            return homer, re.split("[(/]", homer)[0]
        id, name, *_ = [*re.split(r"[\s;]+|,(?=\S*$)", marked[-1][1:].strip()), ""]
        return id, name.strip(",")
    tags = {found[1]: found[2] for found in map(_TAGGED.match, titles) if found}
    if tags:
        id, name = (
            next((tags[t] for t in order if t in tags), "") for order in (_ID_TAGS, _NAME_TAGS)
        )
        return id, name
    plain = [title for title in titles if not _NOT_A_NAME.match(title)]
    return plain[-1].split()[0].strip(",;") if plain else "", ""


def _is_numbered(block: Block) -> bool:
    return counts_up([row[0] for row in block.rows])


def _orientation(block: Block) -> str | None:
    """Whether the rows are "positions" or "letters"; None if the block does not show it."""
    if block.row_letters:
        return "letters"
    if block.column_letters or len(block.rows) != 4 or any(map(_homer_name, block.titles)):
        return "positions"
    columns = len(block.rows[0])
    return None if columns == 4 or (columns == 5 and _is_numbered(block)) else "letters"


def _positions_by_letters(block: Block, orientation: str | None) -> tuple[NDArray[np.float64], str]:
    if orientation is None:
        raise ValueError(
            "a bare matrix of this shape does not show whether its rows are positions or letters; "
            "label them A, C, G, T or give the orientation"
        )
    matrix = np.array(block.rows)
    letters = block.row_letters or block.column_letters or "ACGT"
    if orientation == "letters":
        matrix = matrix.T
    elif matrix.shape[1] == len(letters) + 1 and _is_numbered(block):
        matrix = matrix[:, 1:]
    elif not (block.titles or block.column_letters) and 0 < block.gaps < len(matrix) - 1:
        raise ValueError("an empty line may or may not end the motif; give each one a '>' title")

    alphabet = alphabet_with(letters)
    if alphabet is None:
        raise ValueError(f"expected a row for each letter, but found only {', '.join(letters)}")
    if matrix.shape[1] != len(letters):
        hint = "; dinucleotide models are not supported" if matrix.shape[1] == 16 else ""
        shape = f"{len(block.rows)} rows of {len(block.rows[0])}"
        raise ValueError(f"expected {len(letters)} rows or columns, but found {shape}{hint}")
    return matrix[:, [letters.index(letter) for letter in LETTERS[alphabet]]], alphabet


def _to_motif(
    matrix: NDArray[np.float64], id: str, name: str, alphabet: str, log_base: float | None
) -> PSFM:
    if log_base is not None or matrix.min() < 0:
        base = log_base or _proven_base(matrix)
        return PSFM.from_log_odds(matrix, id, name, base=base, alphabet=alphabet)
    are_whole = (matrix == matrix.round()).all()
    add_to_one = np.abs(matrix.sum(axis=1) - 1) <= ROUNDING_TOLERANCE
    # Frequencies with a slip in one row are refused as such, not taken for counts.
    if add_to_one.all() or (not are_whole and (matrix.max() <= 1 or add_to_one.mean() >= 0.5)):
        return PSFM(matrix, id, name, alphabet=alphabet)
    return PSFM.from_counts(matrix, id, name, alphabet=alphabet)


def _proven_base(scores: NDArray[np.float64]) -> float:
    """Odds against a uniform background average 1 at every position, in the right base only."""
    with np.errstate(over="ignore"):
        bases = [b for b in (math.e, 2, 10) if np.allclose((b**scores).mean(axis=1), 1, atol=0.01)]
    if len(bases) != 1:
        raise ValueError(
            "negative entries mean log-odds, but their base is unclear; give the log base"
        )
    return bases[0]


def format_jaspar(motifs: Sequence[PSFM]) -> str:
    lines = []
    for motif in motifs:
        lines.append(f">{title_of(motif)}")
        counts = motif.frequencies * finite_sites(motif)
        # Six printed decimals of a frequency leave a whole count slightly off.
        if np.allclose(counts, counts.round(), rtol=0, atol=min(0.01, 1e-6 * finite_sites(motif))):
            counts = counts.round()
        for letter, row in zip(motif.letters, counts.T, strict=True):
            lines.append(f"{letter}  [ {' '.join(f'{count:6.10g}' for count in row)} ]")
    return "\n".join(lines) + "\n"
