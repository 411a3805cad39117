import numpy as np
import pytest
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from genoml_fast.evaluation import compare
from genoml_fast.evaluation.metrics import Question, Scoreboard
from genoml_fast.evaluation.predictions import Predicted


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("levels", [3, 1000])
def test_measures_are_scikit_learns(classes, levels, rng):
    truth, weights = np.arange(90) % classes, rng.random((3, 90))
    shares = 1 + rng.integers(levels, size=(90, classes)) + levels // 2 * np.eye(classes)[truth]
    shares /= shares.sum(axis=1, keepdims=True)
    called = shares.argmax(axis=1)
    question = Question(classes, 1, np.arange(classes, dtype=float), precision=0.7)
    found = Scoreboard(truth, Predicted(called, shares, True), question).values(weights)
    ranked = (truth, shares[:, 1]) if classes == 2 else (np.eye(classes)[truth], shares)
    for at, own in enumerate(weights):
        given = {"sample_weight": own}
        expected = {
            "accuracy": metrics.accuracy_score(truth, called, **given),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, called, **given),
            "f1": metrics.f1_score(
                truth, called, average="macro" if classes > 2 else "binary", **given
            ),
            "mcc": metrics.matthews_corrcoef(truth, called, **given),
            "kappa": metrics.cohen_kappa_score(truth, called, **given),
            "weighted_kappa": metrics.cohen_kappa_score(
                truth, called, weights="quadratic", **given
            ),
            "brier": np.average(
                ((shares - np.eye(classes)[truth]) ** 2).sum(axis=1) / 2, weights=own
            ),
            "auroc": metrics.roc_auc_score(*ranked, **given),
            "auprc": metrics.average_precision_score(*ranked, **given),
        }
        if classes == 2:
            precisions, recalls, _ = metrics.precision_recall_curve(*ranked, **given)
            expected["sensitivity_at_precision"] = recalls[precisions >= 0.7].max()
            expected["precision"] = metrics.precision_score(truth, called, **given)
            expected["sensitivity"] = metrics.recall_score(truth, called, **given)
            expected["specificity"] = metrics.recall_score(truth, called, pos_label=0, **given)
        assert {name: found[name][at] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("top", "expected"), [(1, 1), (2, 0.75), (4, 0.5), (5, 0.4), (99, 0.5)])
def test_precision_at_top_shares_out_ties(top, expected):
    truth, scores = np.array([1, 1, 0, 0, 0, 1]), np.array([9, 5, 5, 4, 3, 1.0])
    board = Scoreboard(truth, Predicted(truth, np.c_[-scores, scores]), Question(2, top=top))
    assert board.values(np.ones((1, 6)))["precision_at_top"] == pytest.approx([expected])


def test_regression(rng):
    X = rng.normal(size=(60, 2))
    y = 10 + X[:, 0] + rng.normal(size=60)
    result = compare(LinearRegression(), X, y, cv=5, permutations=9)
    predicted = result.predictions()["predicted"]
    rmse = metrics.root_mean_squared_error(y, predicted)
    expected = [
        rmse,
        rmse / np.ptp(y),
        rmse / y.std(),
        rmse / y.mean(),
        metrics.r2_score(y, predicted),
    ]
    assert result.metrics["value"].to_list() == pytest.approx(expected)
    assert result.metrics["pvalue"].to_list() == pytest.approx([0.1] * 5)


def row(result, metric):
    return next(own for own in result.metrics.rows(named=True) if own["metric"] == metric)


def test_a_perfect_score_on_few_samples_has_jeffreys_interval():
    y = np.arange(20) % 2
    result = compare(LogisticRegression(), 9 * y[:, None], y)
    assert row(result, "sensitivity")["low"] == pytest.approx(0.783, abs=0.02)  # of 10 in 10
    assert row(result, "auroc")["low"] < 0.9 < row(result, "auroc")["high"] == 1


def test_intervals_cover_the_truth(rng):
    y, covered = np.arange(80) % 2, []
    for _ in range(60):
        X = rng.normal(size=(80, 1)) + 1.19 * y[:, None]  # an AUROC of 0.8
        found = row(compare(LogisticRegression(), X, y, cv=[(range(40), range(40, 80))]), "auroc")
        covered.append(found["low"] < 0.8 < found["high"])
    assert np.mean(covered) > 0.85


@pytest.mark.parametrize("gap", [1, 20])
def test_copies_within_groups_do_not_narrow_an_interval(gap, rng):
    y = np.arange(40) % 2
    X, patients = rng.normal(size=(40, 1)) + gap * y[:, None], np.arange(40).repeat(10)
    few = row(compare(LogisticRegression(), X, y), "auroc")
    many = row(compare(LogisticRegression(), X[patients], y[patients], groups=patients), "auroc")
    assert many["high"] - many["low"] == pytest.approx(few["high"] - few["low"], rel=0.25)


def test_632_plus_sees_through_a_memoriser(rng):
    X, y = rng.normal(size=(200, 3)), np.arange(200) % 2
    result = compare(KNeighborsClassifier(1), X, y, cv="bootstrap", repeats=30)
    error = 1 - result.value("accuracy")
    capped = min(error, 0.5)
    expected = 0.632 * error + capped * 0.368 * 0.632 * 2 * capped / (1 - 0.368 * 2 * capped)
    assert 1 - result.value("accuracy_632plus") == pytest.approx(expected)
    assert expected == pytest.approx(0.5, abs=0.1)
    assert result.confusion().sum() == pytest.approx(200)


def test_precision_refers_to_the_true_prevalence(rng):
    y = np.arange(400) % 2
    X = rng.normal(size=(400, 1)) + 2 * y[:, None]
    result = compare(LogisticRegression(), X, y, prevalence=0.01)
    true, false = 0.01 * result.value("sensitivity"), 0.99 * (1 - result.value("specificity"))
    assert result.value("precision") == pytest.approx(true / (true + false))
    assert result.curves()["precision"][-1] == pytest.approx(0.01)


def test_order_sets_the_weighted_kappa(rng):
    grades = np.arange(90) % 3
    X, y = rng.normal(size=(90, 1)) + grades[:, None], np.array(["low", "mid", "high"])[grades]
    assert "weighted_kappa" not in compare(LogisticRegression(), X, y).metrics["metric"]
    result = compare(LogisticRegression(), X, y, order=["low", "mid", "high"])
    expected = metrics.cohen_kappa_score(
        y, result.predictions()["predicted"], labels=["low", "mid", "high"], weights="quadratic"
    )
    assert result.value("weighted_kappa") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("labels", "positive"), [("tumor tumor Normal", "tumor"), ("a b b", "a"), ("BCR NEG", "BCR")]
)
def test_the_positive_class_is_not_the_control(labels, positive):
    y = labels.split() * 4
    assert compare(DummyClassifier(), np.zeros((len(y), 1)), y).positive == positive
