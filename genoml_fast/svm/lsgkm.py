"""LS-GKM's model files."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, quoted
from genoml_fast.io.files import (
    FilePath,
    check_path,
    first_bytes,
    format_error,
    is_regular,
    last_bytes,
    open_output,
    read_lines,
)
from genoml_fast.kernels.inputs import LSGKM_LONGEST, Letters, as_lsgkm_reads
from genoml_fast.kernels.words import CENTRED_TYPES, RBF_TYPES, GappedKmer
from genoml_fast.model_files import ZIP_MAGIC
from genoml_fast.sequences.alphabet import as_bytes
from genoml_fast.svm.examples import SequenceExamples
from genoml_fast.svm.machine import Machine

Value = TypeVar("Value")

# By number. The last is from the Kundaje laboratory's fork.
_KERNEL_NAMES = (
    "gkm_cnt",
    "gkm_estfull",
    "gkm_esttrunc",
    "gkmrbf",
    "wgkm",
    "wgkmrbf",
    "gkm_cnt_rbf",
)
_ESTIMATORS = {"c_svc": "SVC", "epsilon_svr": "SVR"}
_LONGEST_WORD = 12
_MOST_HEADER_LINES = 100


class _Header:
    def __init__(self, path: FilePath, lines: Iterator[tuple[int, str]]) -> None:
        self._path = path
        self._fields: dict[str, tuple[int, str]] = {}
        for number, line in lines:
            key, *values = line.lower().split() or [""]
            if key == "sv":
                return
            if key in self._fields and key:
                raise format_error(path, f"the header has {key} twice", number)
            self._fields[key] = number, " ".join(values)
            if len(self._fields) > _MOST_HEADER_LINES:
                break
        problem = "is truncated before its line SV" if "svm_type" in self._fields else ""
        raise format_error(path, f"the model {problem}" if problem else "expected an LS-GKM model")

    def get(self, key: str, parse: Callable[[str], Value], default: Value | None = None) -> Value:
        if key.lower() not in self._fields:
            if default is None:
                raise format_error(self._path, f"the model's header lacks {key}")
            return default
        number, text = self._fields[key.lower()]
        try:
            return parse(text)
        except (ValueError, KeyError):
            raise format_error(self._path, f"{key} cannot be {quoted(text)}", number) from None


def read_machine(path: FilePath, compatible: bool = False) -> Machine:
    check_path(path, "an LS-GKM model")
    if first_bytes(path, len(ZIP_MAGIC)) == ZIP_MAGIC:
        raise format_error(path, "this is a model of genoml-fast's own; open it with load")
    lines = read_lines(path)
    header = _Header(path, lines)
    estimator = header.get("svm_type", _ESTIMATORS.__getitem__)
    if header.get("nr_class", int) != 2:
        raise format_error(path, "only LS-GKM models with two classes are read")
    kernel, rho = _kernel(path, header, compatible), header.get("rho", _finite)
    coefficients, letters = _support_vectors(path, lines, kernel.l)
    # LS-GKM ends every line. Without the last end, a shortened sequence could pass for whole.
    if is_regular(path) and first_bytes(path, 8) == b"svm_type" and last_bytes(path, 1).isalpha():
        raise format_error(
            path, "the last line has no end; the file is truncated, or needs a newline"
        )
    if len(letters) != (expected := header.get("total_sv", int)):
        problem = f"the header promises {expected} support vectors, but there are {len(letters)}"
        raise format_error(path, f"{problem}; is the file truncated?")

    is_classifier = estimator == "SVC"
    order = np.argsort((coefficients > 0) & is_classifier, kind="stable")
    counts = np.bincount(coefficients > 0, minlength=2) if is_classifier else [len(letters)]
    return Machine(
        estimator,
        SequenceExamples(kernel, [as_bytes(letters[row]) for row in order]),
        order.astype(np.int32),
        coefficients[None, order],
        np.array([-rho]),
        np.array(counts, np.int32),
        iterations=np.zeros(1, np.int64),
        classes=np.array([-1, 1]) if is_classifier else None,
    )


def write_machine(machine: Machine, path: FilePath) -> None:
    check_path(path, "the model")
    model = machine.sequence_model
    kernel = model.kernel
    check_kernel(kernel)
    assert isinstance(kernel, GappedKmer)
    if machine.estimator not in _ESTIMATORS.values():
        raise InputError("an LS-GKM model is a classifier or a regression")
    letters = checked_letters(model.support.letters())
    coefficients, is_classifier = model.coefficients[0], machine.classes is not None
    header: dict[str, object] = {
        "svm_type": "c_svc" if is_classifier else "epsilon_svr",
        "kernel_type": _KERNEL_NAMES[kernel.kernel_type],
        "L": kernel.l,
        "k": kernel.k,
        "d": kernel.d,
    }
    if not kernel.both_strands:
        header["norc"] = 1  # the fork refuses the line, so it is left out when it can be
    if kernel.rbf_gamma():
        header["gamma"] = kernel.gamma
    if kernel.kernel_type in CENTRED_TYPES:
        header |= {"M": kernel.M, "H": kernel.H}
    header |= {"nr_class": 2, "total_sv": len(letters), "rho": -model.bias}
    if is_classifier:
        header |= {"label": "1 -1", "nr_sv": f"{machine.counts[1]} {machine.counts[0]}"}
    with open_output(path) as file:
        file.write(
            "".join([*(f"{key} {value}\n" for key, value in header.items()), "SV\n"]).encode()
        )
        for row in np.argsort((coefficients < 0) & is_classifier, kind="stable"):
            file.write(b"%r %b\n" % (float(coefficients[row]), letters[row]))


def checked_letters(sequences: list[bytes]) -> list[bytes]:
    letters = [own.upper().replace(b"U", b"T") for own in sequences]
    if letters != as_lsgkm_reads(list(letters)):
        raise InputError(
            f"LS-GKM would score differently: a training sequence has N or over {LSGKM_LONGEST:,} "
            "letters. Leave those out, or train in the compatible mode"
        )
    return letters


def check_kernel(kernel: object) -> None:
    if not isinstance(kernel, GappedKmer) or not kernel.normalize or kernel.alphabet == "protein":
        raise InputError("an LS-GKM model needs a normalised GappedKmer kernel on DNA")
    if kernel.l > _LONGEST_WORD:
        raise InputError(f"LS-GKM takes words of up to {_LONGEST_WORD} letters, not {kernel.l}")


def _kernel(path: FilePath, header: _Header, compatible: bool) -> GappedKmer:
    kind = header.get("kernel_type", _KERNEL_NAMES.index)
    is_rbf, is_weighted = kind in RBF_TYPES, kind in CENTRED_TYPES
    lengths = [header.get(key, int) for key in ("L", "k", "d")]
    gamma = header.get("gamma", _finite) if is_rbf else 1.0
    peak, half_life = (
        (header.get("M", int), header.get("H", _finite)) if is_weighted else (50, 50.0)
    )
    both_strands = header.get("norc", ("0", "1").index, 0) == 0
    try:
        return GappedKmer(
            *lengths,
            kernel_type=kind,
            gamma=gamma,
            M=peak,
            H=half_life,
            both_strands=both_strands,
            compatible=compatible,
        )
    except InputError as error:
        raise format_error(path, str(error)) from None


def _support_vectors(
    path: FilePath, lines: Iterator[tuple[int, str]], word_length: int
) -> tuple[Floats, Letters]:
    coefficients: list[float] = []
    letters: Letters = []
    for number, line in lines:
        if fields := line.split():
            try:
                coefficient, sequence = fields
                coefficients.append(_finite(coefficient))
            except ValueError:
                problem = f"expected a coefficient and a sequence, but found {quoted(line)}"
                raise format_error(path, problem, number) from None
            if len(sequence) < word_length or not (sequence.isascii() and sequence.isalpha()):
                problem = f"expected at least {word_length} bases, but found {quoted(sequence)}"
                raise format_error(path, problem, number)
            letters.append(sequence)
    return np.array(coefficients), as_lsgkm_reads(letters)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number
