"""ChromHMM's model files, and its order of states."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, quoted
from genoml_fast.hmm.families import Bernoulli
from genoml_fast.hmm.model import HMM
from genoml_fast.io.files import FilePath, check_path, first_bytes, format_error, open_output
from genoml_fast.io.rows import MOST_TITLE_LINES, read_rows
from genoml_fast.model_files import ZIP_MAGIC

_MOST_MARKS = 100_000


def read_chromhmm(path: FilePath, **settings: Any) -> HMM:
    """A `model_N.txt` as an HMM whose tracks have the marks' names. Its state 1 becomes state 0."""
    check_path(path, "a ChromHMM model")
    if first_bytes(path, len(ZIP_MAGIC)) == ZIP_MAGIC:
        raise format_error(path, "this is a model of genoml-fast's own; open it with load")
    rows = ((number, list(filter(None, fields))) for number, fields in read_rows(path))
    states = marks = 0
    for number, fields in rows:
        if len(fields) >= 2 and fields[0].isdecimal() and fields[1].isdecimal():
            states, marks = int(fields[0]), int(fields[1])
        if states or number > MOST_TITLE_LINES:
            break
    if not (0 < states <= _native.MAX_STATES and 0 < marks <= _MOST_MARKS):
        raise format_error(
            path, "expected a ChromHMM model, which begins with its states and marks"
        )

    shapes = {
        "probinit": (states,),
        "transitionprobs": (states, states),
        "emissionprobs": (states, marks, 2),
    }
    tables = {kind: np.full(shape, np.nan) for kind, shape in shapes.items()}
    names: dict[int, str] = {}
    for number, (kind, *fields) in rows:
        try:
            table, probability = tables[kind.lower()], float(fields.pop())
            if table.ndim == 3:
                name = fields.pop(2)
                if names.setdefault(int(fields[1]), name) != name:
                    raise ValueError
            # States count from 1, and marks and values from 0.
            place = tuple(int(text) - (table.ndim < 3 or at == 0) for at, text in enumerate(fields))
            if len(place) != table.ndim or min(place) < 0 or not 0 <= probability <= 1:
                raise ValueError
            table[place] = probability
        except (ValueError, LookupError):
            raise format_error(
                path, f"this is no probability of the model: {quoted(kind)}", number
            ) from None
    for kind, table in tables.items():
        if missing := np.count_nonzero(np.isnan(table)):
            raise format_error(path, f"{missing} of its {kind} are missing; is the file truncated?")
    start, transitions, emissions = tables.values()
    if (abs(emissions.sum(axis=2) - 1) > 1e-6).any():
        raise format_error(
            path, "a mark's two probabilities do not sum to 1; is the file truncated?"
        )
    try:
        tracks = list(map(Bernoulli, emissions[:, :, 1].T))
        return HMM.from_parameters(
            start, transitions, tracks, [names[i] for i in range(marks)], **settings
        )
    except InputError as error:
        raise format_error(path, str(error)) from None


def write_chromhmm(model: HMM, path: FilePath) -> None:
    """Write a model of Bernoulli tracks as a file that ChromHMM reads."""
    check_path(path, "the model")
    start, transitions, emissions = model.distributions()
    if not all(isinstance(own, Bernoulli) for own in emissions):
        raise InputError("a ChromHMM model has only Bernoulli tracks")
    names = [" ".join(name.split()) for name in model.track_names_]
    fit = getattr(model, "log_likelihood_", 0.0), getattr(model, "n_iter_", 0)
    rows: list[tuple[object, ...]] = [(len(start), len(names), "E", *fit)]
    rows += [("probinit", state + 1, own) for state, own in enumerate(start)]
    rows += [("transitionprobs", i + 1, j + 1, own) for (i, j), own in np.ndenumerate(transitions)]
    for (state, mark), own in np.ndenumerate(model.means_):
        rows += [
            ("emissionprobs", state + 1, mark, names[mark], *pair)
            for pair in ((0, 1 - own), (1, own))
        ]
    with open_output(path) as file:
        file.write("".join("\t".join(map(str, row)) + "\n" for row in rows).encode())


def correlations(first: Floats, second: Floats) -> Floats:
    """Pearson's r between each row of one and each of the other; 0 for a constant row."""
    centred = [rows - rows.mean(axis=1, keepdims=True) for rows in (first, second)]
    left, right = (
        rows / np.maximum(np.linalg.norm(rows, axis=1), 1e-300)[:, None] for rows in centred
    )
    products: Floats = np.einsum("if,jf->ij", left, right)
    return products.clip(-1, 1)


def similarity_order(rows: Floats) -> NDArray[np.intp]:
    """The shortest of the paths that always go on to the most correlated row not yet visited."""
    distances, everyone = np.sqrt(1 - correlations(rows, rows)), np.arange(len(rows))
    paths, lengths, barred = [everyone], np.zeros(len(rows)), np.diag(np.full(len(rows), np.inf))
    for _ in everyone[1:]:
        paths.append((distances[paths[-1]] + barred).argmin(axis=1))
        lengths += distances[paths[-2], paths[-1]]
        barred[everyone, paths[-1]] = np.inf
    return np.array(paths)[:, lengths.round(12).argmin()]
