"""Cuts a text into matrices, each with its labels and the lines of text above it.

JASPAR, TRANSFAC, HOMER, HOCOMOCO, CIS-BP, UniPROBE and many more differ only in their titles and
in how they label rows and columns, so one reader serves them all.
"""

import re
from dataclasses import dataclass, field

from genoml_fast.errors import quoted
from genoml_fast.io.files import FilePath, format_error
from genoml_fast.io.rows import MISSING, is_number
from genoml_fast.motifs.parsing import parse_numbers
from genoml_fast.sequences.alphabet import alphabet_with

_PUNCTUATION = re.compile(r"[\[\]|;]|[,:](?=\s|$)")
_POSITION_HEADS = ("pos", "position", "po", "p0", "base")


@dataclass
class Block:
    titles: list[str] = field(default_factory=list)
    line: int = 0  # where the matrix begins
    column_letters: str = ""
    row_letters: str = ""
    rows: list[list[float]] = field(default_factory=list)
    gaps: int = 0  # rows that follow an empty line
    is_transfac: bool = False


def read_blocks(path: FilePath, lines: list[str]) -> list[Block]:
    """The last block holds whatever follows the last matrix, and has no rows."""
    blocks = [Block()]
    after_gap = False
    for number, line in enumerate(map(str.strip, lines), 1):
        words = _words(line.lstrip("#"))
        if line.startswith("Ent=") or (line.startswith("#") and not _column_letters(words)):
            words = []
        if not words:
            after_gap = True
            continue
        block = blocks[-1]
        is_open = bool(block.rows or block.column_letters)
        letter = words[0].upper() if _is_letter(words[0]) and _is_row(words[1:], True) else ""
        if line.startswith(">") or not (letter or _is_row(words, is_open)):
            _add_heading(blocks, line, words, number)
        elif words[0].lower() in _POSITION_HEADS:  # numbers the columns of the rows to come
            blocks += [Block()] if block.rows else []
        else:
            if block.rows and (letter in block.row_letters if letter else block.row_letters):
                blocks.append(block := Block())
            if (
                letter
                and not block.row_letters
                and len(block.rows) == 1
                and counts_up(block.rows[0])
            ):
                block.rows.clear()  # it numbered the positions
            if block.rows and letter and not block.row_letters:
                raise format_error(path, "this row has a letter, but those above have none", number)
            if line.count("[") != line.count("]"):
                raise format_error(path, "a bracket is not closed; is the file truncated?", number)
            _add_row(path, block, words[1:] if letter else words, number)
            block.row_letters += letter
            block.gaps += after_gap and len(block.rows) > 1
        after_gap = False
    return [*blocks, Block()] if blocks[-1].rows else blocks


def _words(line: str) -> list[str]:
    # Beside another separator, a comma inside a number is left for the number to be refused.
    words = _PUNCTUATION.sub(" ", line.replace('"', "")).split()
    return words[0].replace(",", " ").split() if len(words) == 1 else words


def _is_letter(word: str) -> bool:
    return len(word) == 1 and word.isalpha()


def _is_row(words: list[str], may_be_single: bool) -> bool:
    """True also for a damaged or cut row, which must not pass for a title."""
    numbers = sum(
        word[0] in "0123456789+-." and is_number(word.replace(",", ".")) for word in words
    )
    if len(words) > 1 and all(word.lower() in MISSING or is_number(word) for word in words):
        return True
    if numbers == len(words):
        return numbers > 1 or (numbers == 1 and may_be_single)
    return numbers >= 3 and numbers >= len(words) - 1


def counts_up(numbers: list[float]) -> bool:
    return any(numbers == list(range(first, first + len(numbers))) for first in (0, 1))


def _column_letters(words: list[str]) -> str:
    """The letters in the order of a header row; nothing for any other row."""
    letters = words[1:] if words and words[0].lower() in _POSITION_HEADS else words
    is_header = all(map(_is_letter, letters)) and alphabet_with("".join(letters))
    return "".join(letters).upper() if is_header else ""


def _add_heading(blocks: list[Block], line: str, words: list[str], number: int) -> None:
    if blocks[-1].rows:
        blocks.append(Block())
    block = blocks[-1]
    if letters := _column_letters(words):
        block.column_letters = letters
        block.is_transfac = words[0].upper() in ("P0", "PO")
    else:
        block.titles.append(line)
    block.line = number


def _add_row(path: FilePath, block: Block, words: list[str], number: int) -> None:
    if len(words) > 5 and _is_letter(words[-1]):  # TRANSFAC's consensus
        words = words[:-1]
    if block.rows and len(words) != len(block.rows[0]):
        problem = f"expected {len(block.rows[0])} numbers as above, but found {len(words)}"
        raise format_error(path, f"{problem} in {quoted(' '.join(words))}", number)
    block.line = block.line if block.rows else number
    block.rows.append(parse_numbers(path, number, words))
