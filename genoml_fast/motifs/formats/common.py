"""What the motif formats share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from genoml_fast.errors import FormatError, quoted
from genoml_fast.io.files import FilePath, format_error
from genoml_fast.io.rows import is_number
from genoml_fast.motifs.psfm import PSFM

FOUND_SEQUENCES = "expected motifs, but found sequences; are the files swapped?"
_MANY_SITES = 1e9  # written for smoothed motifs: a pseudocount then changes nothing that matters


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


def title_of(motif: PSFM) -> str:
    """The id and the name, each as one word."""
    words = dict.fromkeys("_".join(text.split()) or "motif" for text in (motif.id, motif.name))
    return " ".join(words)


def finite_sites(motif: PSFM) -> float:
    return min(motif.sites, _MANY_SITES)
