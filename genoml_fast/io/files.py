"""Opening files: compression, standard streams, and output that appears whole or not at all."""

import io
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from xopen import xopen

from genoml_fast.errors import FormatError, InputError
from genoml_fast.io import bgzf

FilePath = str | os.PathLike[str]

_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")


@dataclass(frozen=True)
class _Copy(os.PathLike[str]):
    """A stream saved to a file, which messages still call by the stream's name."""

    path: str
    name: str

    def __fspath__(self) -> str:
        return self.path


def check_path(path: object, purpose: str) -> None:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the path of {purpose}, but got {type(path).__name__}")


def name_of(path: FilePath) -> str:
    if isinstance(path, _Copy):
        return path.name
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


def format_error(path: FilePath, problem: str, line: int | None = None) -> FormatError:
    return FormatError(f"{name_of(path)}{f', line {line}' if line else ''}: {problem}")


def without_compression(path: FilePath) -> Path:
    """The path whose suffix tells the format: `hits.bed` for `hits.bed.gz`."""
    path = Path(path)
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path


def is_regular(path: FilePath) -> bool:
    return os.fspath(path) != "-" and os.path.isfile(path)


def first_bytes(path: FilePath, count: int) -> bytes:
    """How a file begins on disk. Nothing for a stream, since looking would consume it."""
    if not is_regular(path):
        return b""
    with open(path, "rb") as file:
        return file.read(count)


def last_bytes(path: FilePath, count: int) -> bytes:
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - count))
        return file.read()


def is_bgzip(path: FilePath) -> bool:
    return bgzf.is_header(first_bytes(path, bgzf.HEADER_SIZE))


def _open_raw(path: FilePath) -> BinaryIO:
    if os.fspath(path) == "-":
        return open(sys.stdin.fileno(), "rb", closefd=False)
    return open(path, "rb")


class Input:
    """The decompressed bytes of a file, and how far through the file they are."""

    def __init__(self, stream: BinaryIO, descriptor: int) -> None:
        self.stream = stream
        self._descriptor = descriptor
        status = os.fstat(descriptor)
        self._size = status.st_size if stat.S_ISREG(status.st_mode) else 0

    def fraction_read(self) -> float | None:
        return os.lseek(self._descriptor, 0, os.SEEK_CUR) / self._size if self._size else None


@contextmanager
def open_input(path: FilePath) -> Iterator[Input]:
    # Opening by descriptor hides the name from xopen, which then goes by the content.
    with _open_raw(path) as raw, open(raw.fileno(), "rb", closefd=False) as nameless:
        if is_bgzip(path) and last_bytes(path, len(bgzf.END)) != bgzf.END:
            raise format_error(path, "the file is truncated (bgzip's end marker is missing)")
        try:
            with xopen(nameless, "rb", threads=0) as stream:
                yield Input(stream, raw.fileno())
        except UnicodeDecodeError:
            raise format_error(
                path, "expected text in UTF-8, not binary, UTF-16 or Latin-1"
            ) from None
        except EOFError:
            raise format_error(path, "the compressed file is truncated") from None
        except Exception as error:
            # Each decompressor has an error class of its own, with no common base.
            if isinstance(error, ValueError | TypeError | LookupError | MemoryError | Warning):
                raise
            raise format_error(path, f"the file is damaged or unreadable ({error})") from error


@contextmanager
def open_text(path: FilePath) -> Iterator[TextIO]:
    """Its lines end in a newline, whichever system wrote them."""
    with open_input(path) as file, io.TextIOWrapper(file.stream, "utf-8-sig") as text:
        yield text


def plain_spaces(text: str) -> str:
    return text.replace("\xa0", " ")  # as pasted from a web page


def read_lines(path: FilePath) -> Iterator[tuple[int, str]]:
    """Numbered lines without their ends."""
    with open_text(path) as text:
        for number, line in enumerate(text, 1):
            yield number, plain_spaces(line.rstrip("\n"))


@contextmanager
def rereadable(path: FilePath) -> Iterator[FilePath]:
    """The path itself, or for a stream a temporary copy."""
    if is_regular(path):
        yield path
        return
    with _open_raw(path) as stream, tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.flush()
        yield _Copy(copy.name, name_of(path))


@contextmanager
def open_output(path: FilePath) -> Iterator[BinaryIO]:
    """A binary file, compressed as its name says, that takes its name only once it is complete."""
    if os.fspath(path) == "-":
        sys.stdout.flush()
        with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
            yield stream
        return
    try:
        with ExitStack() as stack:
            is_special = os.path.exists(path) and not _is_replaceable(path)
            file: BinaryIO = stack.enter_context(
                _appending(path) if is_special else _replacing(Path(os.path.realpath(path)))
            )
            if (suffix := Path(path).suffix.lower()) == ".gz":
                file = cast(BinaryIO, stack.enter_context(bgzf.Writer(file)))
            elif suffix in _COMPRESSIONS:
                file = stack.enter_context(xopen(file, "wb", 1, 0, format=suffix[1:]))
            yield file
    except OSError as error:
        if error.errno and (error.filename is None or str(error.filename).endswith(".partial")):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise


def check_writable(path: FilePath) -> None:
    """Fail now, rather than after long work, if `open_output` would."""
    if os.fspath(path) == "-" or (os.path.exists(path) and not os.path.isdir(path)):
        return
    with suppress(InterruptedError), open_output(path):
        raise InterruptedError  # so that nothing is left


def _appending(path: FilePath) -> BinaryIO:
    return open(path, "ab")


def _is_replaceable(path: FilePath) -> bool:
    # /dev/stdout may lead to a file that the shell has open, and perhaps appends to.
    return os.path.isfile(path) and not os.path.abspath(path).startswith(("/dev/std", "/dev/fd/"))


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    partial = target.with_name(f".{target.name[:40]}.{os.urandom(4).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
