"""A perceptron that selects genes while it learns, after Pal and colleagues.

Each standardised gene is multiplied by a gate, the logistic function of a logit that starts almost
shut. A gene that lowers the error gains weight, which opens its gate, which speeds its weights. So
a few genes run ahead, and take away the error that would have opened the others.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, check_number
from genoml_fast.expression.estimators import GeneClassifier
from genoml_fast.expression.selectors import largest
from genoml_fast.labels import as_targets

_SHUT = -5.0  # the logit of a gate that passes 0.7%
_INPUT_SPREAD = 0.01  # near zero, so that the data more than the seed decide which gates open
_MOMENTUM = 0.9
_PLAIN_ITERATIONS = 5000


class _GatedNetwork(NamedTuple):
    """The parameters of a network with one tanh layer, or the gradient of each."""

    gate_logits: Floats
    input_weights: Floats  # hidden units x genes
    hidden_biases: Floats
    output_weights: Floats  # hidden units x classes
    output_biases: Floats

    @classmethod
    def shut(cls, genes: int, units: int, classes: int, rng: np.random.RandomState) -> Self:
        return cls(
            gate_logits=np.full(genes, _SHUT),
            input_weights=rng.normal(0, _INPUT_SPREAD, (units, genes)),
            hidden_biases=rng.normal(0, 0.5, units),
            output_weights=rng.normal(0, units**-0.5, (units, classes)),
            output_biases=np.zeros(classes),
        )

    def gradients(self, X: Floats, targets: Floats) -> "_GatedNetwork":
        """Of the cross-entropy, summed over the samples. `targets` are one-hot."""
        gates = expit(self.gate_logits)
        hidden = np.tanh(X @ (self.input_weights * gates).T + self.hidden_biases)
        output_errors = softmax(hidden @ self.output_weights + self.output_biases, axis=1) - targets
        hidden_errors = (output_errors @ self.output_weights.T) * (1 - hidden**2)
        by_gated_weight = hidden_errors.T @ X
        by_gate = (by_gated_weight * self.input_weights).sum(axis=0)
        return _GatedNetwork(
            gate_logits=by_gate * gates * (1 - gates),
            input_weights=by_gated_weight * gates,
            hidden_biases=hidden_errors.sum(axis=0),
            output_weights=hidden.T @ output_errors,
            output_biases=output_errors.sum(axis=0),
        )

    def descend(
        self, X: Floats, targets: Floats, n_steps: int, gate_rate: float, weight_rate: float
    ) -> None:
        """Gradient descent with momentum, in place.

        Each array's step is scaled so that its largest change is the rate. Plain steps would stall
        behind shut gates, and a scale for each parameter, as in Adam, would open all gates alike.
        """
        rates = [gate_rate] + [weight_rate] * (len(self) - 1)
        velocities = [np.zeros_like(values) for values in self]
        for _ in range(n_steps):
            gradients = self.gradients(X, targets)
            for values, velocity, gradient, rate in zip(
                self, velocities, gradients, rates, strict=True
            ):
                velocity *= _MOMENTUM
                velocity += gradient
                if fastest := np.abs(velocity).max():
                    values -= rate * (velocity / fastest)


class GatedMLP(GeneClassifier, BaseEstimator):  # type: ignore[misc]
    """Learns a gate for each gene, and then a plain network on the `n_genes` most open.

    Both networks have `n_hidden` tanh units. The gated one takes `n_steps` steps, in which a gate's
    logit moves by at most `gate_rate`, and a weight by at most `weight_rate`. `alpha` is the plain
    one's L2 penalty. `gates_` has each gene's opening from 0 to 1, and `network_` is the plain one.
    """

    def __init__(
        self,
        n_genes: int = 5,
        *,
        n_hidden: int = 8,
        n_steps: int = 150,
        gate_rate: float = 0.05,
        weight_rate: float = 0.01,
        alpha: float = 1.0,
        random_state: Any = 0,
    ) -> None:
        self.n_genes = n_genes
        self.n_hidden = n_hidden
        self.n_steps = n_steps
        self.gate_rate = gate_rate
        self.weight_rate = weight_rate
        self.alpha = alpha
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        for name in ("n_genes", "n_hidden", "n_steps"):
            check_number(name, getattr(self, name), 1, whole=True)
        for name in ("gate_rate", "weight_rate"):
            check_number(name, getattr(self, name), 0, 1, above=True)
        check_number("alpha", self.alpha, 0)
        with _refusing_gaps():
            X, self.classes_, labels = self._labelled(X, _column_or_labels(y, X))
        varies = np.ptp(X, axis=0) > 0
        if not varies.any():
            raise InputError("every gene has the same value in all samples, so none can be chosen")
        rng = check_random_state(self.random_state)

        gated = _GatedNetwork.shut(varies.sum(), self.n_hidden, len(self.classes_), rng)
        standardised = StandardScaler().fit_transform(X[:, varies])
        targets = np.eye(len(self.classes_))[labels]
        gated.descend(standardised, targets, self.n_steps, self.gate_rate, self.weight_rate)
        logits = np.full(len(varies), -np.inf)
        logits[varies] = gated.gate_logits
        self.gates_: Floats = expit(logits)
        # Ranked by logit, since gates that are wide open all round to 1.
        self._chosen = largest(logits, self.n_genes) & varies

        plain = MLPClassifier(
            (self.n_hidden,),
            activation="tanh",
            solver="lbfgs",
            alpha=self.alpha,
            max_iter=_PLAIN_ITERATIONS,
            random_state=rng,
        )
        self.network_ = make_pipeline(StandardScaler(), plain).fit(X[:, self._chosen], labels)
        return self

    def get_support(self, indices: bool = False) -> NDArray[Any]:
        """The genes that the plain network reads, as a mask or as their indices."""
        check_is_fitted(self)
        return np.flatnonzero(self._chosen) if indices else self._chosen.copy()

    def predict_proba(self, X: Any) -> Floats:
        with _refusing_gaps():
            chosen = self._queries(X)[:, self._chosen]
        return np.asarray(self.network_.predict_proba(chosen))

    def predict(self, X: Any) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return super().score(X, _column_or_labels(y, X), sample_weight)


def _column_or_labels(y: Any, X: Any) -> Any:
    return as_targets(y, X, len(X)) if isinstance(y, str) else y


@contextmanager
def _refusing_gaps() -> Iterator[None]:
    """scikit-learn's own message recommends other estimators."""
    try:
        yield
    except ValueError as error:
        if "X contains NaN" not in str(error):
            raise
        raise InputError(
            "X has missing values (NaN); fill them first, as with Expression.imputed()"
        ) from None
