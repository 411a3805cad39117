"""A model from whichever kind of file holds it, without scikit-learn."""

import re

from genoml_fast.errors import InputError, warn
from genoml_fast.io.files import FilePath, format_error, open_input, rereadable
from genoml_fast.model_files import ZIP_MAGIC, reading_model
from genoml_fast.svm import lsgkm
from genoml_fast.svm.examples import SequenceExamples
from genoml_fast.svm.machine import Machine
from genoml_fast.svm.variants import Effects, model_effects
from genoml_fast.svm.weight_files import read_kmer_weights

_LSGKM_KEY = re.compile(rb"svm_type|kernel_type", re.IGNORECASE)
_WEIGHT_ROW = re.compile(rb"""\b[ACGTU]+["\s,;]+[-+]?[\d.]""", re.IGNORECASE)


def open_machine(path: FilePath, compatible: bool) -> Machine:
    with rereadable(path) as readable:
        beginning = _beginning(readable)
        if _LSGKM_KEY.search(beginning) and not beginning.startswith(ZIP_MAGIC):
            return lsgkm.read_machine(readable, compatible)
        if not beginning.startswith(ZIP_MAGIC):
            hint = "; are the files swapped?" if beginning.startswith(b">") else ""
            if not hint and _WEIGHT_ROW.search(beginning):
                hint = "; these are k-mer weights, which only svm variants takes"
            raise format_error(readable, f"expected a model from genoml-fast or LS-GKM{hint}")
        if compatible:
            raise InputError("--compatible is for LS-GKM's files; ours keep the mode of training")
        with reading_model(readable, "svm", "an SVM") as saved:
            machine = Machine.from_saved(saved)
    if not isinstance(machine.support, SequenceExamples):
        raise format_error(path, "this model was trained on vectors; use it from Python")
    if (
        machine.classes is not None
        and machine.classes.dtype.kind == "U"
        and len(machine.classes) == 2
    ):
        warn(f"a positive score means the class {str(machine.classes[1])!r}")
    return machine


def open_effects(path: FilePath, compatible: bool, window: int | None, threads: int) -> Effects:
    """From a model, or from a file of k-mer weights."""
    with rereadable(path) as readable:
        beginning = _beginning(readable)
        is_model = beginning.startswith((ZIP_MAGIC, b">")) or _LSGKM_KEY.search(beginning)
        if is_model or not _WEIGHT_ROW.search(beginning):
            return model_effects(open_machine(readable, compatible).sequence_model, window, threads)
        if compatible or window is not None:
            raise InputError("--window and --compatible need a model, not k-mer weights")
        return read_kmer_weights(readable).effects(threads)


def _beginning(path: FilePath) -> bytes:
    with open_input(path) as file:
        return file.stream.read(4096)
