"""Gradient descent with early stopping."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from genoml_fast import _native
from genoml_fast.arrays import Floats, Rows
from genoml_fast.errors import InputError, check_number, warn
from genoml_fast.neural.backend import Tensor, nn, torch
from genoml_fast.neural.network import Dropout, Network

Loss = Callable[[Tensor, Tensor], Tensor]
"""From outputs and targets to a loss for each sequence."""


def binary_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    losses = nn.functional.binary_cross_entropy_with_logits(outputs, targets, reduction="none")
    return losses.mean(dim=1)


def class_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.cross_entropy(outputs, targets, reduction="none")


def squared_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    return (outputs - targets).square().mean(dim=1)


class Examples(NamedTuple):
    """`targets` is sequences x outputs."""

    text: _native.Text
    targets: NDArray[Any]
    weights: Floats

    def take(self, rows: Rows) -> Examples:
        return Examples(self.text.take(rows), self.targets[rows], self.weights[rows])

    def mean_loss(self, loss: Loss, outputs: Tensor) -> Tensor:
        losses = loss(outputs, torch.tensor(self.targets, dtype=torch.float32))
        return (losses * torch.tensor(self.weights, dtype=torch.float32)).mean()


@dataclass(frozen=True)
class Schedule:
    learning_rate: float
    weight_decay: float
    dropout: float
    batch_size: int
    max_epochs: int
    patience: int
    validation_fraction: float

    def __post_init__(self) -> None:
        check_number("learning_rate", self.learning_rate, 0, 1, above=True)
        check_number("weight_decay", self.weight_decay, 0)
        for name in ("dropout", "validation_fraction"):
            check_number(name, getattr(self, name), 0, 0.9)
        for name in ("batch_size", "max_epochs", "patience"):
            check_number(name, getattr(self, name), 1, whole=True)


@dataclass
class History:
    """The losses after each epoch, and the epoch whose weights were kept, counting from 1."""

    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    best_epoch: int = 0


def validation_rows(strata: Rows, fraction: float, random: np.random.Generator) -> Rows:
    """That share of each stratum, and at least one of it, unless training would have none."""
    chosen = []
    for stratum in np.unique(strata):
        rows = random.permutation(np.flatnonzero(strata == stratum))
        least = int(fraction > 0 and len(rows) > 1)
        chosen.append(rows[: max(least, int(fraction * len(rows)))])
    held_out = np.sort(np.concatenate(chosen))
    if fraction and (fraction * len(strata) < 1 or not len(held_out)):
        raise InputError(
            f"{len(strata)} sequences are too few to hold out {fraction:g} of them; raise "
            "validation_fraction, or set it to 0 to train for max_epochs"
        )
    return held_out


def train(
    network: Network,
    examples: Examples,
    validation: Examples,
    loss: Loss,
    schedule: Schedule,
    random: np.random.Generator,
) -> History:
    """Leaves the network with the weights of its best epoch, or without validation, its last."""
    learner = deepcopy(network)
    optimiser = torch.optim.AdamW(
        learner.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )
    history, best_weights = History(), network.to_arrays()
    for epoch in range(1, schedule.max_epochs + 1):
        mean_loss = _run_epoch(learner, network, optimiser, examples, loss, schedule, random)
        if not np.isfinite(mean_loss):
            raise InputError(f"training diverged in epoch {epoch}; lower learning_rate")
        history.training.append(mean_loss)
        if len(validation.text):
            outputs = network.outputs(validation.text)
            history.validation.append(validation.mean_loss(loss, outputs).item())
        if not history.validation or history.validation[-1] == min(history.validation):
            history.best_epoch, best_weights = epoch, network.to_arrays()
        if epoch - history.best_epoch >= schedule.patience:
            break
    if history.validation and history.best_epoch == schedule.max_epochs:
        warn("the validation loss was still falling; raise max_epochs", ConvergenceWarning)
    network.load_arrays(best_weights)
    return history


@torch.enable_grad()
def _run_epoch(
    learner: Network,
    average: Network,
    optimiser: torch.optim.Optimizer,
    examples: Examples,
    loss: Loss,
    schedule: Schedule,
    random: np.random.Generator,
) -> float:
    """`average` gets the mean of the weights over the steps, which is steadier than the last."""
    order, total = random.permutation(len(examples.text)), 0.0
    dropout = Dropout(schedule.dropout, random)
    for step, begin in enumerate(range(0, len(order), schedule.batch_size), start=1):
        batch = examples.take(order[begin : begin + schedule.batch_size])
        batch_loss = batch.mean_loss(loss, learner(learner.batch_of(batch.text), dropout))
        optimiser.zero_grad()
        torch.autograd.backward(batch_loss)
        optimiser.step()
        total += batch_loss.item() * len(batch.text)
        for mean, latest in zip(average.parameters(), learner.parameters(), strict=True):
            mean.detach().lerp_(latest.detach(), 1 / step)
    return total / len(order)
