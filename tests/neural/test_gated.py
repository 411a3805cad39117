import numpy as np
import polars as pl
import pytest
from scipy.special import expit, log_softmax
from sklearn.utils.estimator_checks import parametrize_with_checks

from genoml_fast.errors import InputError
from genoml_fast.evaluation import compare
from genoml_fast.expression import Expression
from genoml_fast.neural.gated import GatedMLP, _GatedNetwork

PLANTED = [3, 50, 120, 121, 299]


def planted(rng, samples=100):
    X, is_case = rng.normal(size=(samples, 300)), np.arange(samples) % 2 == 0
    X[np.ix_(is_case, PLANTED)] += [1.5, -1.5, 1.5, -1.5, 1.5]
    return X, np.where(is_case, "case", "control")


@parametrize_with_checks([GatedMLP(n_steps=20, n_hidden=3)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_gradients_match_finite_differences(rng):
    X, targets = rng.normal(size=(9, 4)), np.eye(3)[np.arange(9) % 3]
    network = _GatedNetwork(*(rng.normal(size=shape) for shape in [4, (2, 4), 2, (2, 3), 3]))

    def loss():
        logits, inputs, hidden_biases, outputs, output_biases = network
        hidden = np.tanh((X * expit(logits)) @ inputs.T + hidden_biases)
        return -(targets * log_softmax(hidden @ outputs + output_biases, axis=1)).sum()

    for values, gradient in zip(network, network.gradients(X, targets), strict=True):
        for index in np.ndindex(values.shape):
            before = loss()
            values[index] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(gradient[index], abs=1e-4)
            values[index] -= 1e-7


@pytest.mark.parametrize("seed", range(3))
def test_gates_open_for_the_planted_genes_alone(rng, seed):
    model = GatedMLP(random_state=seed).fit(*planted(rng, 200))
    assert model.get_support(indices=True).tolist() == PLANTED
    assert np.delete(model.gates_, PLANTED).max() < 0.01 < model.gates_[PLANTED].min()
    assert model.score(*planted(rng, 500)) > 0.9


def test_each_of_three_classes_gets_its_marker(rng):
    X, y = rng.normal(size=(150, 100)), np.arange(150) % 3
    X[:, :3] += 3 * np.eye(3)[y]
    assert GatedMLP(3).fit(X, y).get_support(indices=True).tolist() == [0, 1, 2]


def test_only_the_chosen_genes_are_read(rng):
    X, y = planted(rng)
    model = GatedMLP().fit(X, y)
    blanked = X * model.get_support()
    np.testing.assert_array_equal(model.predict_proba(blanked), model.predict_proba(X))


def test_units_do_not_matter(rng):
    X, y = planted(rng)
    rescaled = 100 + X * rng.uniform(0.01, 1000, X.shape[1])
    gates = [GatedMLP().fit(own, y).gates_ for own in (X, rescaled)]
    np.testing.assert_allclose(*gates, rtol=1e-4)


def test_constant_genes_are_never_chosen(rng):
    X = np.column_stack([np.full(20, 0.1), rng.normal(size=(20, 2))])
    model = GatedMLP(5).fit(X, np.arange(20) % 2)
    assert model.get_support().tolist() == [False, True, True]
    assert model.gates_[0] == 0


def test_compare_sees_the_selection(rng):
    selected = compare(GatedMLP(), *planted(rng, 200), cv=3).features()["selected"].to_numpy()
    assert selected.sum() == pytest.approx(5)
    assert selected[PLANTED].min() > 0.5


def test_genes_in_another_order_are_refused(rng):
    X, y = planted(rng)
    frame = pl.DataFrame(X[:, :4], schema=list("abcd"))
    with pytest.raises(ValueError, match="order"):
        GatedMLP(2).fit(frame, y).predict(frame.select(list("dcba")))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_genes", 0),
        ("n_hidden", 2.5),
        ("n_steps", None),
        ("gate_rate", 0),
        ("weight_rate", np.nan),
        ("alpha", -1),
    ],
)
def test_bad_settings(rng, name, value):
    with pytest.raises(InputError, match=f"{name} must be"):
        GatedMLP(**{name: value}).fit(*planted(rng))


def test_nothing_to_learn():
    with pytest.raises(InputError, match="same value"):
        GatedMLP().fit(np.ones((4, 3)), [0, 1, 0, 1])
    with pytest.raises(InputError, match="one class"):
        GatedMLP().fit(np.eye(4), [1, 1, 1, 1])


def test_labels_from_a_column_of_an_expression(rng):
    X, y = planted(rng)
    study = Expression(X, range(100), range(300), {"state": y.tolist()})
    model = GatedMLP().fit(study, "state")
    np.testing.assert_array_equal(model.gates_, GatedMLP().fit(X, y).gates_)
    assert model.score(study, "state") == model.score(X, y)


def test_gaps_are_refused(rng):
    X, y = planted(rng)
    model = GatedMLP(n_steps=2).fit(X, y)
    X[0, 0] = np.nan
    with pytest.raises(InputError, match=r"imputed\(\)"):
        model.predict(X)
    with pytest.raises(InputError, match=r"imputed\(\)"):
        model.fit(X, y)
