"""Replacing a folder's results, so that none is stale and nothing of the user's is lost."""

import json
import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from genoml_fast.errors import InputError, warn
from genoml_fast.io.files import format_error
from genoml_fast.segmentation.model import StateModel


class ResultsFolder:
    """The results for one number of states. A hidden list says which files are ours, unchanged."""

    def __init__(self, folder: Path, model: StateModel, is_trained: bool) -> None:
        self._folder, self._list = folder, folder / f".results_{len(model.names)}.json"
        try:
            old = json.loads(self._list.read_bytes()) if self._list.exists() else {}
            self._checks: dict[str, int] = {
                Path(n).name: c for n, c in old.get("files", {}).items()
            }
        except (ValueError, AttributeError):
            raise format_error(self._list, "this list is damaged; remove it") from None
        hmm = model.hmm
        described = [hmm.transmat_.tolist(), hmm.means_.tolist(), model.names, model.colors]
        identity = zlib.crc32(json.dumps(described).encode())
        # More samples under the folder's own model are added to it.
        self.has_model = not is_trained and old.get("model") == identity
        has_other = (folder / f"model_{len(model.names)}.npz").exists() and not self.has_model
        if has_other and not is_trained and old.get("is_trained", True):
            raise InputError(f"{folder} holds another model of as many states; choose a new folder")
        is_trained = is_trained or (self.has_model and old.get("is_trained", True))
        self._header = {"model": identity, "is_trained": is_trained}

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """A place to write to, whose files move into the folder at the end."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", ".", self._folder) as staging:
            yield Path(staging)
            new = {path.name: _check_of(path) for path in Path(staging).iterdir()}
            kept = self._checks if self.has_model else {}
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
            listed.write_text(json.dumps(self._header | {"files": kept | new}))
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
