"""What the readers of motifs, alignments and mixtures share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from genoml_fast.errors import FormatError, quoted
from genoml_fast.io.files import FilePath, format_error
from genoml_fast.io.rows import is_number


@contextmanager
def blaming(path: FilePath, line: int | None, motif_id: str = "") -> Iterator[None]:
    """Adds the place to a ValueError that has none."""
    try:
        yield
    except FormatError:
        raise
    except ValueError as error:
        raise format_error(path, f"{f'motif {motif_id}: ' * bool(motif_id)}{error}", line) from None


def parse_numbers(path: FilePath, line: int, words: Sequence[str]) -> list[float]:
    try:
        return list(map(float, words))
    except ValueError:
        found = next(word for word in words if not is_number(word))
        raise format_error(path, f"expected a number, but found {quoted(found)}", line) from None
