"""The layers, after DeepBind (one convolution) and Basset (several, with pooling between).

Both strands pass through the same layers and are pooled together, so a sequence and its reverse
complement get one score. Activations past a sequence's end are set to 0 after each layer, so its
score does not depend on the sequences that it is batched with.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from genoml_fast import _native
from genoml_fast.errors import InputError, check_number
from genoml_fast.memory import check_fits
from genoml_fast.model_files import Arrays, check_array
from genoml_fast.neural.backend import Tensor, nn, torch
from genoml_fast.neural.batches import Batch, rows_by_length
from genoml_fast.sequences.alphabet import letters_of

_POOL_WIDTH = 4
_LATER_FILTER_WIDTH = 5


@dataclass(frozen=True)
class Architecture:
    alphabet: str
    both_strands: bool
    n_filters: int
    filter_width: int
    n_layers: int
    recurrent_units: int
    hidden_units: int
    n_outputs: int

    def __post_init__(self) -> None:
        letters_of(self.alphabet)
        if not isinstance(self.both_strands, bool):
            raise InputError(f"both_strands must be True or False, not {self.both_strands!r}")
        if self.both_strands and self.alphabet == "protein":
            raise InputError("a protein has one strand; leave both_strands out")
        for name in ("n_filters", "filter_width", "n_outputs"):
            check_number(name, getattr(self, name), 1, 1e5, whole=True)
        for name in ("recurrent_units", "hidden_units"):
            check_number(name, getattr(self, name), 0, 1e5, whole=True)
        check_number("n_layers", self.n_layers, 1, 10, whole=True)


class Network(nn.Module):
    """It has no weights until `initialise` or `load_arrays` gives it some."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        letters, width = len(letters_of(architecture.alphabet)), int(architecture.filter_width)
        channels, units = int(architecture.n_filters), int(architecture.recurrent_units)
        # On a real device, layers would draw their weights from PyTorch's global generator.
        with torch.device("meta"):
            self.first = nn.Conv1d(letters, channels, width)
            self.later = nn.ModuleList(
                nn.Conv1d(channels, channels, _LATER_FILTER_WIDTH, padding="same")
                for _ in range(architecture.n_layers - 1)
            )
            self.recurrent = None
            if units:
                self.recurrent = nn.LSTM(channels, units, batch_first=True, bidirectional=True)
                channels = 2 * units
            features = 2 * channels  # each one's maximum and mean
            self.hidden = None
            if architecture.hidden_units:
                self.hidden = nn.Linear(features, architecture.hidden_units)
            self.last = nn.Linear(architecture.hidden_units or features, architecture.n_outputs)

    def initialise(self, random: np.random.Generator) -> None:
        arrays = {}
        for name, weights in self.state_dict().items():
            bound = weights[0].numel() ** -0.5 if weights.ndim > 1 else 0.0
            arrays[name] = random.uniform(-bound, bound, tuple(weights.shape))
        self.load_arrays(arrays)

    def load_arrays(self, arrays: Arrays) -> None:
        state = {}
        for name, own in self.state_dict().items():
            weights = check_array(arrays[name].astype(float), "f", tuple(own.shape))
            state[name] = torch.tensor(weights, dtype=torch.float32)
        self.load_state_dict(state, assign=True)

    def to_arrays(self) -> Arrays:
        return {name: own.numpy().copy() for name, own in self.state_dict().items()}

    def batch_of(self, text: _native.Text) -> Batch:
        architecture, longest = self.architecture, int(text.lengths().max(initial=0))
        # Two copies of the first layer's activations, and the letters on their way to it.
        per_letter = 8 * int(architecture.n_filters) + 10 * len(letters_of(architecture.alphabet))
        check_fits(
            per_letter * longest * len(text) * (1 + architecture.both_strands),
            f"passing sequences of {longest:,} letters through the network",
            "score windows of them with scan, and train on shorter ones",
        )
        return Batch.of(text, architecture.alphabet, architecture.both_strands)

    def filter_scores(self, letters: Tensor) -> Tensor:
        """Rows x filters x positions, for the filter centred on each position."""
        width = self.architecture.filter_width
        # Centring makes an unknown letter, and the padding, count as the average letter.
        centred = letters - letters.mean(dim=1, keepdim=True)
        scores: Tensor = self.first(nn.functional.pad(centred, ((width - 1) // 2, width // 2)))
        return scores

    def forward(self, batch: Batch, dropout: Dropout | None = None) -> Tensor:
        lengths = batch.lengths
        values = _masked(self.filter_scores(batch.letters).relu_(), lengths)
        for layer in self.later:
            values, lengths = _pooled(values, lengths)
            values = _masked(layer(values).relu_(), lengths)
        if self.recurrent is not None:
            values, lengths = _pooled(values, lengths)
            values = _recur(self.recurrent, values, lengths).relu()

        strands = (1 + self.architecture.both_strands, -1)
        highest = torch.unflatten(values.max(dim=2).values, 0, strands).amax(dim=0)
        means = torch.unflatten(values.sum(dim=2) / lengths[:, None], 0, strands).mean(dim=0)
        features = torch.cat([highest, means], dim=1)
        if dropout:
            features = dropout(features)
        if self.hidden is not None:
            features = self.hidden(features).relu()
        outputs: Tensor = self.last(features)
        return outputs

    def outputs(self, text: _native.Text) -> Tensor:
        """Sequences x outputs, in bounded memory."""
        outputs = torch.empty((len(text), self.architecture.n_outputs), dtype=torch.float32)
        with torch.no_grad():
            for rows in rows_by_length(text):
                outputs[rows] = self(self.batch_of(text.take(rows)))
        return outputs


@dataclass(frozen=True)
class Dropout:
    """With its own generator, which PyTorch's layer cannot take."""

    rate: float
    random: np.random.Generator

    def __call__(self, values: Tensor) -> Tensor:
        is_kept = torch.from_numpy(self.random.random(tuple(values.shape)) >= self.rate)
        return values * is_kept / (1 - self.rate)


def _masked(values: Tensor, lengths: Tensor) -> Tensor:
    if lengths.min() == values.shape[2]:
        return values
    return values * (torch.arange(values.shape[2]) < lengths[:, None, None])


def _pooled(values: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    pooled = nn.functional.max_pool1d(values, _POOL_WIDTH, ceil_mode=True)
    return pooled, (lengths + _POOL_WIDTH - 1) // _POOL_WIDTH


def _recur(layer: nn.LSTM, values: Tensor, lengths: Tensor) -> Tensor:
    packed = nn.utils.rnn.pack_padded_sequence(
        values.transpose(1, 2), lengths, batch_first=True, enforce_sorted=False
    )
    states, _ = nn.utils.rnn.pad_packed_sequence(layer(packed)[0], batch_first=True)
    return states.transpose(1, 2)
