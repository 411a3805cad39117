"""Writing signal along a genome, as bedGraph or bigWig."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path

from genoml_fast.errors import InputError
from genoml_fast.io.columns import Columns, row_count
from genoml_fast.io.files import FilePath, last_bytes, name_of, open_output
from genoml_fast.io.layout import Field, TextLayout
from genoml_fast.io.tracks import BIGWIG_MAGIC

LONGEST_BIGWIG_CHROMOSOME = 2**32 - 1

_Interval = tuple[str, int, int, float]


class Headless(TextLayout):
    """Columns separated by tabs with no header, as in bedGraph and BED."""

    def fields(self, columns: Columns) -> list[Field]:
        *inner, last = columns.values()
        return [*map(Field, inner), Field(last, "\n")]


def write_bigwig(chunks: Iterable[Columns], lengths: Mapping[str, int], path: FilePath) -> int:
    """Write chunks of chrom, start, end and a value, in order, and return the number of rows."""
    import pybigtools

    if max(lengths.values(), default=0) > LONGEST_BIGWIG_CHROMOSOME:
        raise InputError(f"{name_of(path)}: bigWig takes chromosomes of up to 2^32 bases")
    rows = 0
    failures: list[BaseException] = []

    def intervals() -> Iterator[Iterable[_Interval]]:
        nonlocal rows
        try:
            for chunk in chunks:
                rows += row_count(chunk)
                (codes, labels), *numbers = chunk.values()
                assert labels is not None
                chroms = map(labels.values.__getitem__, codes.tolist())
                yield zip(chroms, *(column.values.tolist() for column in numbers), strict=True)
        except GeneratorExit:
            raise
        except BaseException as failure:  # pybigtools would print it and carry on
            failures.append(failure)

    remaining = chain.from_iterable(intervals())
    first = next(remaining, None)
    # pybigtools writes only to a path with its own extension.
    with open_output(path) as file, tempfile.TemporaryDirectory() as folder:
        track = Path(folder, "track.bw")
        if first is not None:
            # On a full disk, pybigtools panics.
            try:
                pybigtools.open(str(track), "w").write(dict(lengths), chain([first], remaining))
            except (KeyboardInterrupt, SystemExit):
                raise
            except BaseException as failure:
                failures.append(failure if isinstance(failure, Exception) else _unwritten(folder))
        if failures:
            raise failures[0]
        if first is None:
            raise InputError(f"{name_of(path)}: there are no values, and a bigWig cannot be empty")
        if last_bytes(track, 4) not in BIGWIG_MAGIC:
            raise _unwritten(folder)
        with open(track, "rb") as written:
            shutil.copyfileobj(written, file)
    return rows


def _unwritten(folder: str) -> OSError:
    return OSError(f"the bigWig could not be built in {Path(folder).parent}; is that disk full?")
