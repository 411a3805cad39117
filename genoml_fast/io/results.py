"""Replacing a folder's results, so that none is stale and nothing of the user's is lost."""

import json
import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from genoml_fast.errors import warn
from genoml_fast.io.files import format_error


class Results:
    """A hidden list, `name`, says which files are ours and unchanged. `header` is kept in it."""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._list = folder, folder / name
        try:
            self.header: dict[str, Any] = (
                json.loads(self._list.read_bytes()) if self._list.exists() else {}
            )
            self._checks = {Path(n).name: c for n, c in self.header.pop("files", {}).items()}
        except (ValueError, AttributeError, TypeError):
            raise format_error(self._list, "this list is damaged; remove it") from None
        self.keeps_old = False

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """A place to write to, whose files move into the folder at the end."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", ".", self._folder) as staging:
            yield Path(staging)
            new = {path.name: _check_of(path) for path in Path(staging).iterdir()}
            kept = self._checks if self.keeps_old else {}
            for name in new.keys() | (self._checks.keys() - kept.keys()):
                if not (path := self._folder / name).is_file():
                    continue
                if _check_of(path) in (self._checks.get(name), new.get(name)):
                    path.unlink()
                elif name in new:
                    _set_aside(path)
            for name in new:
                os.replace(Path(staging, name), self._folder / name)
            listed = Path(staging, "list")
            listed.write_text(json.dumps(self.header | {"files": kept | new}))
            os.replace(listed, self._list)


def _check_of(path: Path) -> int:
    check = 0
    with open(path, "rb") as file:
        while chunk := file.read(1 << 20):
            check = zlib.crc32(chunk, check)
    return check


def _set_aside(path: Path) -> None:
    names = (path.with_suffix(f".old{number}{path.suffix}") for number in count(1))
    free = next(name for name in names if not name.exists())
    path.rename(free)
    warn(f"{path} was edited or is not ours, so it is kept as {free.name}")
