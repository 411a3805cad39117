"""Opening a saved model of any kind."""

from typing import Any

from genoml_fast.io.files import FilePath, format_error
from genoml_fast.model_files import reading_model


def load(path: FilePath) -> Any:
    """The model that `save` wrote to `path`. Nothing in the file is run as code."""
    with reading_model(path) as saved:
        if saved.kind == "svm":
            from genoml_fast.svm.machine import Machine
            from genoml_fast.svm.restoring import as_estimator

            return as_estimator(Machine.from_saved(saved))
        if saved.kind == "hmm":
            from genoml_fast.hmm.model import HMM

            return HMM.from_saved(saved)
        if saved.kind == "states":
            from genoml_fast.segmentation.model import StateModel

            return StateModel.from_saved(saved)
        if saved.kind == "signature":
            from genoml_fast.expression.signature import Signature

            return Signature.from_saved(saved)
        if saved.kind == "genes":
            from genoml_fast.genes.model import GeneModel

            return GeneModel.from_saved(saved)
        if saved.kind == "convolutional":
            from genoml_fast.neural.convolutional import from_saved

            return from_saved(saved)
        raise format_error(path, f"this version opens no model of the kind {saved.kind!r}")
