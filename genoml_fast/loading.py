"""Opening a saved model of any kind."""

from typing import Any

from genoml_fast.io.files import FilePath, format_error
from genoml_fast.model_files import reading_model


def load(path: FilePath) -> Any:
    """The model that `save` wrote to `path`. Nothing in the file is run as code."""
    with reading_model(path) as saved:
        if saved.kind != "svm":
            raise format_error(
                path, f"the model is of the kind {saved.kind!r}; upgrade genoml-fast"
            )
        from genoml_fast.svm.estimators import as_estimator
        from genoml_fast.svm.machine import Machine

        return as_estimator(Machine.from_saved(saved))
