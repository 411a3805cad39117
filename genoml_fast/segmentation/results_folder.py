"""Which of a folder's results belong to a model."""

import json
import zlib
from pathlib import Path

from genoml_fast.errors import InputError
from genoml_fast.io.results import Results
from genoml_fast.segmentation.model import StateModel


class ResultsFolder(Results):
    """The results for one number of states."""

    def __init__(self, folder: Path, model: StateModel, is_trained: bool) -> None:
        super().__init__(folder, f".results_{len(model.names)}.json")
        old, hmm = self.header, model.hmm
        described = [hmm.transmat_.tolist(), hmm.means_.tolist(), model.names, model.colors]
        identity = zlib.crc32(json.dumps(described).encode())
        # More samples under the folder's own model are added to it.
        self.has_model = self.keeps_old = not is_trained and old.get("model") == identity
        has_other = (folder / f"model_{len(model.names)}.npz").exists() and not self.has_model
        if has_other and not is_trained and old.get("is_trained", True):
            raise InputError(f"{folder} holds another model of as many states; choose a new folder")
        is_trained = is_trained or (self.has_model and old.get("is_trained", True))
        self.header = {"model": identity, "is_trained": is_trained}
