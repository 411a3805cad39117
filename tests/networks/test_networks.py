from itertools import combinations, permutations

import networkx
import numpy as np
import polars as pl
import pytest
from scipy.special import gammaln
from sklearn.covariance import LedoitWolf
from sklearn.metrics import average_precision_score

import genoml_fast as gf
from genoml_fast.errors import InputWarning
from genoml_fast.expression import Expression
from genoml_fast.networks import bayesian, edge_table, infer_network, to_networkx, write_network

QUICK = {"forest": {"n_trees": 15}, "bayesian": {"n_bootstraps": 20}}
METHODS = ["correlation", "partial", "glasso", "forest", "bayesian"]


def from_network(parents, count, rng):
    X = rng.normal(size=(count, len(parents)))
    for gene, own in parents.items():
        X[:, gene] += X[:, own].sum(axis=1) * 0.8
    return X


def random_network(genes, rng):
    return {gene: np.flatnonzero(rng.random(gene) < 2.5 / genes).tolist() for gene in range(genes)}


def plain_score(X, gene, parents, model):
    if model == "gaussian":
        residuals = X[:, gene] - X[:, parents] @ np.linalg.lstsq(X[:, parents], X[:, gene])[0]
        return -len(X) / 2 * np.log(residuals.var()) - len(parents) / 2 * np.log(len(X))
    levels = 1 + (X > 0.5).astype(int) - (X < -0.5)
    counts = np.zeros([3] * (len(parents) + 1))
    np.add.at(counts, tuple(levels[:, [*parents, gene]].T), 1)
    cell = 10 / counts.size
    return (gammaln(counts + cell) - gammaln(cell)).sum() - (
        gammaln(counts.sum(-1) + 3 * cell) - gammaln(3 * cell)
    ).sum()


def graph_of(parents):
    return networkx.DiGraph({gene: list(own) for gene, own in parents.items()}).reverse()


@pytest.mark.parametrize("model", ["gaussian", "discrete"])
def test_no_move_improves_the_network_that_is_found(model, instruction_set, rng):
    X = from_network(random_network(10, rng), 300, rng)[:, rng.permutation(10)]
    X -= X.mean(axis=0)
    (found,) = bayesian.networks(X, 0, model, 8, 10)
    assert all(list(found).index(own) < at for at, gene in enumerate(found) for own in found[gene])
    assert sum(map(len, found.values())) > 3
    for one, other in permutations(range(10), 2):
        changes = [{other: sorted({*found[other]} ^ {one})}]
        if one in found[other]:
            changes.append(changes[0] | {one: [*found[one], other]})
        for change in changes:
            if networkx.is_directed_acyclic_graph(graph_of(found | change)):
                gains = (
                    plain_score(X, g, own, model) - plain_score(X, g, found[g], model)
                    for g, own in change.items()
                )
                assert sum(gains) < 0.01


def test_compelled_edges_are_those_of_every_equivalent_network(rng):
    def colliders(parents):
        edges = {frozenset((a, b)) for b, own in parents.items() for a in own}
        return {
            (frozenset(pair), b)
            for b, own in parents.items()
            for pair in combinations(own, 2)
            if frozenset(pair) not in edges
        }

    for _ in range(30):
        parents = random_network(5, rng)
        edges = always = {(a, b) for b, own in parents.items() for a in own}
        for order in permutations(range(5)):
            turned = {tuple(sorted(edge, key=order.index)) for edge in edges}
            if colliders({g: [a for a, b in turned if b == g] for g in range(5)}) == colliders(
                parents
            ):
                always = always & turned
        assert {
            (a, b) for b, own in bayesian.compelled_parents(parents).items() for a in own
        } == always


def test_features(rng):
    X = from_network({0: [], 1: [], 2: [0, 1], 3: [2]}, 3000, rng)

    def found(**options):
        return np.argwhere(infer_network(X, "bayesian", n_bootstraps=20, **options) > 0.75).tolist()

    assert found(directed=True) == [[0, 2], [1, 2], [2, 3]]
    assert found(directed=True, feature="order") == [[0, 2], [0, 3], [1, 2], [1, 3], [2, 3]]
    assert [pair for pair in found(feature="markov") if pair[0] < pair[1]] == [
        [0, 1],
        [0, 2],
        [1, 2],
        [2, 3],
    ]


def test_an_open_direction_is_shared(rng):
    X = from_network({0: [], 1: [0]}, 200, rng)
    assert infer_network(X, "bayesian", directed=True).tolist() == [[0, 0.5], [0.5, 0]]


@pytest.mark.parametrize("shape", [(12, 40), (200, 6)])
def test_partial_correlations(shape, rng):
    X = from_network(random_network(shape[1], rng), shape[0], rng)
    precision = LedoitWolf().fit((X - X.mean(axis=0)) / X.std(axis=0)).precision_
    expected = abs(precision) / np.sqrt(np.outer(*[precision.diagonal()] * 2)) - np.eye(shape[1])
    np.testing.assert_allclose(infer_network(X, "partial"), expected, atol=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_finds_a_planted_network(method, rng):
    parents = random_network(12, rng)
    X = np.c_[from_network(parents, 300, rng), np.full(300, 0.1)]
    X[rng.random(X.shape) < 0.02] = np.nan
    with pytest.warns(InputWarning, match="constant.*'12'"):
        one, three = (
            infer_network(X, method, n_jobs=own, **QUICK.get(method, {})) for own in (1, 3)
        )
    np.testing.assert_array_equal(one, three)
    np.testing.assert_allclose(one, one.T)
    truth, pairs = networkx.to_numpy_array(graph_of(parents), range(12)), np.triu_indices(12, 1)
    assert not one[12].any()
    assert average_precision_score(truth[pairs], one[pairs]) > 0.75


@pytest.mark.parametrize("method", METHODS)
def test_copies_of_a_gene_and_few_samples(method, rng):
    X = rng.normal(size=(10, 15))
    X[:, 1] = 3 * X[:, 0]
    options = {"alpha": 0.3} if method == "glasso" else {}
    assert edge_table(infer_network(X, method, **options), top=1).row(0)[:2] == ("0", "1")


def test_rounded_copies_end_the_search(rng):
    X = rng.normal(size=(1000, 10))
    scores = infer_network(
        np.c_[X, X[:, :3] * 1.4427, X[:, 3] + X[:, 4]].round(4), "bayesian", n_bootstraps=30
    )
    assert scores[[0, 1, 2], [10, 11, 12]].min() == 1


def test_genes_that_are_mostly_gaps_get_no_edges(rng):
    X = rng.normal(size=(100, 4))
    X[2:, :2] = np.nan
    with pytest.warns(InputWarning, match="mostly missing.*'0', '1'"):
        assert not infer_network(X, "correlation")[:2].any()


def test_one_regulator_explains_little_of_noise(rng):
    assert (
        infer_network(rng.normal(size=(100, 20)), regulators=[0], n_trees=30).mean(axis=1)[0] < 0.06
    )


def test_a_matrix_without_sample_names_and_a_directed_file(command, write, rng, tmp_path):
    X = from_network({0: [], 1: [0], 2: []}, 200, rng)
    path = write("own.csv", pl.DataFrame(X, list("abc")).write_csv())
    line = path, "--directed", "--regulators", write("list", "b\n"), "--top", "1", "--trees", "9"
    command("network", *line, "-o", "own.graphml")
    assert list(networkx.read_graphml(tmp_path / "own.graphml").edges) == [("b", "a")]


def test_regulators(rng):
    X = Expression(from_network({0: [], 1: [0], 2: [1]}, 100, rng), range(100), "abc")
    scores = infer_network(X, directed=True, regulators=["a"], n_trees=5)
    assert edge_table(scores, X)["source", "target"].rows() == [("a", "b"), ("a", "c")]


@pytest.mark.parametrize("is_directed", [False, True])
def test_edges_and_graphml(is_directed, tmp_path):
    names, scores = ['<a & "b">', "=c", "d"], np.array([[0, 2, 0], [0, 0, 3], [1, 0, 0.0]])
    scores = scores if is_directed else scores + scores.T
    assert edge_table(scores, names, least=2).rows() == [("=c", "d", 3), (names[0], "=c", 2)]
    write_network(scores, names, tmp_path / "own.graphml", top=2)
    graph = networkx.read_graphml(tmp_path / "own.graphml")
    assert graph.is_directed() == is_directed
    assert list(graph.edges(data=True)) == list(to_networkx(scores, names, top=2).edges(data=True))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "aracne"}, "must be one of"),
        ({"method": "partial", "directed": True}, "no directions"),
        ({"alpha": 1}, "forest takes no alpha"),
        ({"regulators": ["TP53"]}, "none of the regulators"),
        ({"method": "bayesian", "max_parents": 9}, "up to 8"),
        ({"X": np.ones((3, 9))}, "needs 5 samples"),
        ({"X": np.eye(5, 2_000_000)}, "needs .* GB"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(gf.InputError, match=message):
        infer_network(**{"X": np.eye(9)} | arguments)


def test_command(command, rng, tmp_path):
    X = from_network({0: [], 1: [0], 2: [1], 3: []}, 300, rng)
    Expression(X, range(300), "abcd").write(tmp_path / "own.csv")
    command(
        "network",
        "own.csv",
        "-m",
        "bayesian",
        "--least",
        "0.9",
        "--plot",
        "own.svg",
        "-o",
        "own.tsv",
    )
    assert pl.read_csv(tmp_path / "own.tsv", separator="\t").rows() == [
        ("a", "b", 1),
        ("b", "c", 1),
    ]
    assert (tmp_path / "own.svg").read_text().count("<!-- b -->") == 1
