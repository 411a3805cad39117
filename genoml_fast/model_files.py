"""The one model file: a zip of NumPy arrays and a JSON description, with no pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genoml_fast.errors import FormatError
from genoml_fast.io.files import FilePath, check_path, format_error, open_input, open_output

FORMAT_VERSION = 1
ZIP_MAGIC = b"PK\x03\x04"

_LARGEST = 1e150  # so that products stay finite

Arrays = Mapping[str, NDArray[Any]]


class SavedModel(NamedTuple):
    kind: str
    description: dict[str, Any]
    arrays: Arrays


def check_array(array: NDArray[Any], kinds: str, shape: tuple[int, ...]) -> NDArray[Any]:
    """Inside `reading_model`: require one of NumPy's kinds of type, a shape, and finite values."""
    if array.dtype.kind not in kinds or array.shape != shape:
        raise ValueError("its arrays do not fit each other")
    if array.dtype.kind == "f" and not (abs(array) < _LARGEST).all():
        raise ValueError("a number is out of range")
    return array


def write_model(model: SavedModel, path: FilePath) -> None:
    check_path(path, "the model")
    header = {"format": FORMAT_VERSION, "kind": model.kind, **model.description}
    text = json.dumps(header, default=lambda value: value.tolist())  # NumPy's numbers
    write_arrays({"description": np.frombuffer(text.encode(), np.uint8), **model.arrays}, path)


def write_arrays(arrays: Arrays, path: FilePath) -> None:
    """An .npz file whose bytes depend on the arrays alone, not on the time."""
    with open_output(path) as file:
        target = io.BytesIO()  # zipfile goes back to fill in sizes, which a stream cannot
        with zipfile.ZipFile(target, "w") as archive:
            for name, array in arrays.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
        file.write(target.getbuffer())


@contextmanager
def reading_model(
    path: FilePath, kind: str | None = None, called: str = ""
) -> Iterator[SavedModel]:
    """Whatever goes wrong inside the block is reported as damage to the file."""
    check_path(path, "a model")
    with open_input(path) as file:
        content = file.stream.read()
    if not content.startswith(ZIP_MAGIC):
        hint = "; read LS-GKM's with svm.read_lsgkm" if b"svm_type" in content[:100] else ""
        raise format_error(path, f"expected a model that genoml-fast saved{hint}")
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            arrays = dict(archive)
        description = json.loads(arrays.pop("description").tobytes())
        if (version := description.pop("format")) > FORMAT_VERSION:
            raise format_error(path, f"the model has format {version}; upgrade genoml-fast")
        saved = SavedModel(description.pop("kind"), description, arrays)
        if kind not in (None, saved.kind):
            raise format_error(path, f"expected {called}, not a model of the kind {saved.kind!r}")
        yield saved
    except FormatError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        ArithmeticError,
        EOFError,
        NotImplementedError,
        RuntimeError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise format_error(path, f"the model is damaged or truncated ({error})") from None
