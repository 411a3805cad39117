"""Hierarchical clustering from the top down (Kaufman and Rousseeuw's DIANA).

Each sample carries its summed distance to its own cluster from one split to the next, and the
diameters are found afterwards from the leaves up. A split therefore reads only the rows of the
samples that move, and a lopsided tree does not cost a pass over the matrix for each level.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster

from genoml_fast.arrays import Floats, Rows
from genoml_fast.clustering.distances import DistanceClusterer


class DIANA(DistanceClusterer):
    """Splits the samples in two again and again. The height of a split is its cluster's diameter.

    `linkage_` is the whole tree in SciPy's form, and `labels_` its cut into `n_clusters`.
    """

    def __init__(self, n_clusters: int = 2, *, metric: str = "euclidean") -> None:
        self._store(locals())

    def fit(self, X: Any, y: object = None) -> Self:
        self.linkage_ = tree = divide(self._distances(X))
        self.labels_ = cut(tree, self.n_clusters)
        mean_height = tree[:, 2] @ (tree[:, :2] <= len(tree)).sum(axis=1) / (len(tree) + 1)
        self.divisive_coefficient_ = float(1 - mean_height / tree[-1, 2]) if tree[-1, 2] else 0.0
        return self


def cut(tree: Floats, n_clusters: int) -> Rows:
    """The labels of a linkage matrix's leaves, numbered in order of appearance."""
    ranked = tree.copy()
    ranked[:, 2] = np.arange(1, len(tree) + 1)  # tied heights would give too few clusters
    labels = fcluster(ranked, len(tree) + 1 - n_clusters, "distance")
    _, first, labels = np.unique(labels, return_index=True, return_inverse=True)
    return np.asarray(first.argsort().argsort()[labels])


def divide(distances: Floats) -> Floats:
    """The linkage matrix. Rows are filled from the last, so children come before parents."""
    count = len(distances)
    tree, row = np.zeros((count - 1, 4)), count - 2
    pending = [(row, np.arange(count), distances.sum(axis=1))]
    while pending:
        parent, members, sums = pending.pop()
        if len(members) == 2:
            tree[parent] = *members, distances[members[0], members[1]], 2
            continue
        leaves, to_splinter = _splinter(distances, members, sums)
        parts = members[leaves], members[~leaves]
        tree[parent, 2:] = distances[parts[0][:, None], parts[1]].max(), len(members)
        for side, own_sums in enumerate((to_splinter[leaves], (sums - to_splinter)[~leaves])):
            if len(own_sums) == 1:
                tree[parent, side] = parts[side][0]
            else:
                row -= 1
                tree[parent, side] = count + row
                pending.append((row, parts[side], own_sums))

    children, diameters = tree[:, :2].astype(np.intp), [0.0] * count
    for (left, right), across in zip(children.tolist(), tree[:, 2].tolist(), strict=True):
        diameters.append(max(across, diameters[left], diameters[right]))
    tree[:, 2] = diameters[count:]
    order = tree[:, 2].argsort(kind="stable")
    tree[:, :2] = np.sort(np.append(np.arange(count), count + order.argsort())[children], axis=1)
    return tree[order]


def _splinter(distances: Floats, members: Rows, sums: Floats) -> tuple[NDArray[np.bool_], Floats]:
    """Which members leave, and each member's summed distance to those."""
    size, mover = len(members), sums.argmax()
    sums, to_splinter = sums.copy(), np.zeros(size)
    for moved in range(1, size):
        sums[mover] = -np.inf
        to_splinter += distances[members[mover]].take(members)
        # Positive where the mean distance to those who stay exceeds that to those who left.
        pull = moved * sums - (size - 1) * to_splinter
        mover = pull.argmax()
        if pull[mover] <= 0:
            break
    return np.isinf(sums), to_splinter
