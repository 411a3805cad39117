"""The MEME Suite's formats: minimal, the full text of MEME, STREME and DREME, and their XML."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from genoml_fast.errors import quoted
from genoml_fast.io.files import FilePath, format_error
from genoml_fast.io.rows import is_number
from genoml_fast.motifs.background import checked_background
from genoml_fast.motifs.formats.common import finite_sites, title_of
from genoml_fast.motifs.parsing import blaming, parse_numbers
from genoml_fast.motifs.psfm import DEFAULT_SITES, PSFM
from genoml_fast.sequences.alphabet import LETTERS, alphabet_with

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_SETTING = re.compile(r"(\w+)\s*=\s*(\S+)")
_STANDARD_ALPHABET = re.compile(r'ALPHABET\s+(?:"(DNA|RNA|PROTEIN)"|.*\b(DNA|RNA|PROTEIN)-LIKE)')
_TITLE = re.compile(r"MOTIF(\s|$)", re.IGNORECASE)
_HEADING = re.compile(
    r"^Motif .* (Description|p-value|diagrams|format|matrix|regular expression)$", re.IGNORECASE
)
_CUSTOM = "only the DNA, RNA and protein alphabets are supported"


def read_meme(path: FilePath, lines: list[str]) -> list[PSFM]:
    motifs = []
    alphabet, background = None, None
    title: tuple[int, list[str]] | None = None  # of a motif whose matrix is still to come
    at = 0
    while at < len(lines):
        line = lines[at].strip()
        upper = line.upper()
        at += 1  # now the line's number
        if upper.startswith("ALPHABET"):
            named = _STANDARD_ALPHABET.match(upper)
            alphabet = (
                (named[1] or named[2]).lower() if named else alphabet_with(line[8:].strip("= \t"))
            )
            if alphabet is None:
                raise format_error(path, _CUSTOM, at)
        elif upper.startswith("BACKGROUND LETTER FREQUENCIES"):
            background = _read_background(path, lines, at)
        elif _is_title(line):
            _check_finished(path, title)
            title = at, re.split(r"\swidth\s*=", line)[0].split()[1:3]
        elif upper.startswith("LETTER-PROBABILITY MATRIX"):
            if title is None or not title[1]:
                raise format_error(path, "expected a line 'MOTIF id' before this matrix", at)
            with blaming(path, at, title[1][0]):
                motif, at = _read_matrix(path, lines, at, title[1], alphabet, background)
            motifs.append(motif)
            title = None
    _check_finished(path, title)
    return motifs


def _is_title(line: str) -> bool:
    # The full text also has headings, such as "Motif 1 Description".
    return bool(_TITLE.match(line)) and not _HEADING.search(line)


def _is_damaged_row(words: list[str]) -> bool:
    """Such a row must not end its matrix in silence."""
    return is_number(words[0]) or (len(words) > 3 and all(map(is_number, words[1:])))


def _check_finished(path: FilePath, title: tuple[int, list[str]] | None) -> None:
    if title:
        problem = "this motif has no letter-probability matrix; is the file truncated?"
        raise format_error(path, problem, title[0])


def _read_background(path: FilePath, lines: list[str], begin: int) -> NDArray[np.float64] | None:
    frequencies: dict[str, float] = {}
    for at in range(begin, len(lines)):
        words = lines[at].split()
        if words and (len(words[0]) != 1 or not words[0].isalpha()):
            break
        frequencies |= zip(words[::2], parse_numbers(path, at + 1, words[1::2]), strict=False)
    with blaming(path, begin):
        return checked_background(frequencies, alphabet_with("".join(frequencies)) or "dna")


def _read_matrix(
    path: FilePath,
    lines: list[str],
    at: int,
    title: list[str],
    alphabet: str | None,
    background: NDArray[np.float64] | None,
) -> tuple[PSFM, int]:
    """The matrix after line number `at`, and the number of its last line."""
    settings = dict(_SETTING.findall(lines[at - 1].lower()))
    width, sites = parse_numbers(path, at, [settings.get("w", "0"), settings.get("nsites", "0")])
    rows: list[list[float]] = []
    for line in map(lines.__getitem__, range(at, len(lines))):
        words = line.partition("#")[0].split()
        try:
            row = [*map(float, words)]
        except ValueError:
            if not _is_damaged_row(words):
                break
            row = parse_numbers(path, at + 1, words)
        at += 1
        if row:
            alphabet = alphabet or ("protein" if len(row) == 20 else "dna")
            if len(row) != len(LETTERS[alphabet]):
                found = quoted(" ".join(words))
                problem = f"expected {len(LETTERS[alphabet])} frequencies, but found {found}"
                raise format_error(path, problem, at)
            rows.append(row)
    if not rows or width not in (0, len(rows)):
        hint = "" if len(rows) > width else "; is the file truncated?"
        raise ValueError(f"expected {width:g} rows, but found {len(rows)}{hint}")
    motif = PSFM(
        np.array(rows),
        *title,
        alphabet=alphabet or "dna",
        sites=sites or DEFAULT_SITES,
        background=background,
        evalue=_evalue(settings.get("e", "")),
    )
    return motif, at


def _evalue(stated: str) -> float | None:
    """Files have 0 where there is none."""
    return float(stated) if is_number(stated) and float(stated) > 0 else None


def read_meme_xml(path: FilePath, text: str) -> list[PSFM]:
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise format_error(path, f"the XML is truncated or damaged ({error})") from None
    symbols = {
        letter.get("id", ""): letter.get("symbol", "")
        for letter in root.iterfind(".//alphabet/letter")
        if "equals" not in letter.attrib
    }
    alphabet = alphabet_with("".join(symbols.values()))
    if alphabet is None:
        raise format_error(path, f"expected XML from MEME, STREME or DREME; {_CUSTOM}")

    def frequencies_in(element: "Element") -> list[float]:
        # MEME has an element per letter; STREME and DREME have an attribute.
        stated = {
            value.get("letter_id", ""): value.text or "" for value in element
        } or element.attrib
        by_letter = {symbols[key]: float(value) for key, value in stated.items() if key in symbols}
        return [by_letter.get(letter, np.nan) for letter in LETTERS[alphabet]]

    with blaming(path, None):
        places = (".//background_frequencies/alphabet_array", ".//model/background")
        stated = [frequencies_in(element) for place in places for element in root.iterfind(place)]
        background = checked_background(stated[0], alphabet) if stated else None
    motifs = []
    for motif in root.iterfind(".//motifs/motif"):
        id = motif.get("name") or motif.get("seq") or motif.get("id", "motif")
        with blaming(path, None, id):
            rows = motif.findall("probabilities//alphabet_array") or motif.findall("pos")
            sites = float(motif.get("sites") or motif.get("nsites") or 0) or DEFAULT_SITES
            matrix, name = np.array(list(map(frequencies_in, rows))), motif.get("alt", "")
            read = PSFM(matrix, id, name, alphabet=alphabet, sites=sites, background=background)
            evalue = _evalue(motif.get("e_value") or motif.get("evalue", ""))
            motifs.append(replace(read, evalue=evalue))
    return motifs


def format_meme(
    motifs: Sequence[PSFM], header_of: PSFM | None = None, both_strands: bool = True
) -> str:
    """The alphabet and the background are those of `header_of`, or else of the first motif."""
    first = header_of or motifs[0]
    letters, background = first.letters, first.background
    lines = ["MEME version 4", "", f"ALPHABET= {letters}", ""]
    if first.alphabet == "dna":
        lines += ["strands: + -" if both_strands else "strands: +", ""]
    if background is not None and all(np.array_equal(m.background, background) for m in motifs):  # type: ignore[arg-type]
        pairs = (f"{letter} {share:.9g}" for letter, share in zip(letters, background, strict=True))
        lines += ["Background letter frequencies", " ".join(pairs), ""]
    for motif in motifs:
        sizes = f"alength= {len(letters)} w= {motif.width} nsites= {finite_sites(motif):.12g}"
        lines.append(f"MOTIF {title_of(motif)}")
        lines.append(f"letter-probability matrix: {sizes} E= {motif.evalue or 0:.3g}")
        lines += [" ".join(f"{value:.9f}" for value in row) for row in motif.frequencies]
        lines.append("")
    return "\n".join(lines)
