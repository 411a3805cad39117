import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.linalg import expm

from genoml_fast.errors import InputError, InputWarning
from genoml_fast.expression import Expression
from genoml_fast.integration import (
    Features,
    GeneKernel,
    Graph,
    align,
    correlation_kernel,
    diffusion_kernel,
    read_annotations,
    read_graph,
    shortest_paths,
)

CHAIN = [("x", "y"), ("y", "z")]
CHAIN_MATRIX = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]


@pytest.mark.parametrize(
    "text",
    [
        "a\tb\nx\ty\ny\tz\n",
        "x y\ny z\n",
        '"","from","to"\r\n"1","x","y"\r\n"2","z","y"\r\n',
        "Edges\n\nGene 1;Gene 2;score\nx;y;0,5\ny;x;1\nz;z;1\ny;z;2\n",
    ],
)
def test_edge_files(write, text):
    graph = read_graph(write("edges.txt", text))
    assert (graph.genes, graph.adjacency.toarray().tolist()) == (list("xyz"), CHAIN_MATRIX)


def test_edges_in_memory():
    columns = {"source": ["x", "y"], "target": ["y", "z"]}
    for edges in CHAIN, np.array(CHAIN), pd.DataFrame(columns), pl.DataFrame(columns):
        assert read_graph(edges).adjacency.toarray().tolist() == CHAIN_MATRIX
    assert read_graph(nx.DiGraph(CHAIN)).adjacency.toarray().tolist() == CHAIN_MATRIX
    assert read_graph(nx.empty_graph(["y", "x"])).adjacency.shape == (2, 2)


def test_weights_and_filters(write):
    path = write("edges.csv", "net;a;b;w\np;x;y;0,5\np;y;x;2,5\ng;x;z;1\n")
    graph = read_graph(path, weight="w", where={"net": "p"})
    assert graph.adjacency.toarray().tolist() == [[0, 2.5], [2.5, 0]]
    headless = read_graph(write("edges.txt", "x y 3\nv w 4\n"), (0, 1), weight=2)
    assert headless.adjacency.sum(axis=0).tolist() == [4, 4, 3, 3]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x y\nv w\n", {}, "cannot tell which two"),
        ("a,b\nx,y\nNA,z\n", {}, "line 3: expected a name"),
        ("a,b,w\nx,y,-1\n", {"weight": "w"}, "line 2: expected a weight"),
        ("a;b;w\nx;y;1,234\n", {"weight": "w"}, "line 2: expected a weight"),
        ("a,b\nx,y\n", {"weight": "w"}, "no column 'w'"),
        ("a,b,n\nx,y,p\n", {"where": {"n": "q"}}, "no row has 'q'"),
    ],
)
def test_bad_edge_files(write, text, options, message):
    with pytest.raises(InputError, match=message):
        read_graph(write("edges.txt", text), **options)


@pytest.fixture
def network():
    """With isolated genes, and names that sort as the numbers do."""
    return nx.relabel_nodes(nx.gnm_random_graph(30, 30, seed=1), "g{:02}".format)


def test_shortest_paths(network):
    expected = np.minimum(nx.floyd_warshall_numpy(network), 4)
    graph = read_graph(network)
    assert (shortest_paths(graph, longest=3).values == expected).all()
    assert (shortest_paths(graph, ["g07", "g02"], longest=3).values == expected[:, [7, 2]]).all()


def test_annotations(write):
    path = write("terms.tsv", "gene\tterm\ny\tkinase\nx\tkinase\nx\tSH2\nx\tSH2\n")
    terms = read_annotations(path)
    assert (terms.genes, terms.columns) == (["x", "y"], ["SH2", "kinase"])
    assert terms.values.tolist() == [[1, 1], [0, 1]]
    assert read_annotations(path, least_genes=2).columns == ["kinase"]
    assert read_annotations({"x": ["SH2"], "y": []}).values.tolist() == [[1], [0]]


def test_diffusion(network):
    graph, edges = read_graph(network), nx.to_numpy_array(network)
    degrees = edges.sum(axis=1)
    plain = expm(-0.5 * (np.diag(degrees) - edges))
    assert np.allclose(diffusion_kernel(graph, 0.5, "plain").values, plain)
    scaled = edges / np.sqrt(np.outer(degrees.clip(1), degrees.clip(1)))
    assert np.allclose(diffusion_kernel(graph).values, expm(-3 * (np.eye(30) - scaled)))


def test_centring_normalising_and_correlation(rng):
    points = rng.normal(2, size=(8, 5))
    centred = points - points.mean(axis=0)
    unit = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    kernel = GeneKernel(range(8), points @ points.T)
    assert np.allclose(kernel.centred().values, centred @ centred.T)
    assert np.allclose(kernel.centred().normalized().values, unit @ unit.T)
    gaps = points.copy()
    gaps[0, 0], points[0, 0] = np.nan, points[0, 1:].mean()
    expected = np.exp(np.corrcoef(points) - 1)
    assert np.allclose(correlation_kernel(Features(range(8), gaps)).values, expected)


def test_sources_are_matched_by_name(rng):
    frame = pd.DataFrame(rng.normal(size=(3, 4)), index=list("zxy"))
    expression = Expression(frame.to_numpy().T, list("1234"), frame.index)
    both = align({"frame": frame.sort_index(), "expression": expression})
    assert np.allclose(*np.moveaxis(both.kernels(), 2, 0))
    assert (both.features().values == np.tile(frame.sort_index(), 2)).all()
    assert both.labels({"z"}).tolist() == [False, False, True]


def test_absent_genes(rng):
    points = rng.normal(size=(3, 4))
    sources = {"graph": nx.Graph(CHAIN), "kernel": GeneKernel(["y", "x", "w"], points @ points.T)}
    with pytest.warns(InputWarning, match=r"'graph' lacks 2 \('v', 'w'\); 'kernel' lacks 2"):
        aligned = align(sources, list("vwxyz"))
    assert aligned.coverage.rows() == [("graph", 3, 2, 0), ("kernel", 3, 2, 0)]
    assert aligned.missing("kernel") == ["v", "z"]
    assert align(sources, "intersection").genes == ["x", "y"]

    filled = np.vstack([points.mean(axis=0), points[::-1], points.mean(axis=0)])
    expected = filled @ filled.T
    expected[[0, 4], [0, 4]] = (points**2).sum(axis=1).mean()
    stack = aligned.kernels()
    assert np.allclose(stack[:, :, 1], expected)
    assert np.linalg.eigvalsh(stack[:, :, 0]).min() > 0
    assert np.allclose(aligned.kernels(["z", "x"], ["v", "z", "y"]), stack[[4, 2]][:, [0, 4, 3]])
    assert (np.isnan(aligned.features().values) == ~aligned.present.repeat(3, axis=1)).all()
    evidence = aligned.evidence([("y", "x"), ("x", "z"), ("v", "x")]).to_numpy()
    expected = [[1, points[0] @ points[1]], [0, np.nan], [np.nan, np.nan]]
    assert np.allclose(evidence, expected, equal_nan=True)


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda: align({"bare": np.eye(2)}), "does not name its genes"),
        (lambda: align({"a": nx.Graph(CHAIN), "b": nx.path_graph(2)}), "one kind of identifier"),
        (lambda: align({"a": nx.Graph(CHAIN)}).kernels(["q"]), "lacks 'q'"),
        (lambda: Features(["x", "x"], np.eye(2)), "more than one gene"),
        (lambda: GeneKernel(["x", "y"], np.eye(3)), "names call for"),
        (lambda: GeneKernel(["x", "y"], [[1, 1], [0, 1]]), "symmetric"),
        (lambda: diffusion_kernel(Graph(range(400_000), (400_000, 400_000))), "GB"),
    ],
)
def test_bad_sources(work, message):
    with pytest.raises(InputError, match=message):
        work()
