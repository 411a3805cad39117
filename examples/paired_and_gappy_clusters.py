"""Associative clustering of human and mouse orthologues, and negentropy clustering of yeast genes.

Usage: python examples/paired_and_gappy_clusters.py FOLDER

FOLDER has human_mouse_expression (GTEx and mouse ENCODE) and spellman_expression (Spellman et al.
1998) as .tsv.gz. Each method is shown beside k-means.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.metrics import confusion_matrix, mutual_info_score, silhouette_score
from sklearn.model_selection import KFold

from genoml_fast.clustering import AssociativeClustering, NegentropyClustering, log_bayes_factor

N_CLUSTERS = 8


def table(folder: Path, name: str) -> pl.DataFrame:
    path = folder / f"{name}.tsv.gz"
    return pl.read_csv(path, separator="\t", null_values="NA", infer_schema_length=None)


def centered(X: np.ndarray) -> np.ndarray:
    """Genes are to be alike in pattern, whatever their level."""
    return X - np.nanmean(X, axis=1, keepdims=True)


def kmeans(X: np.ndarray, n_clusters: int) -> KMeans:
    return KMeans(n_clusters, n_init=10, random_state=0).fit(X)


def dependence(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    counts = confusion_matrix(first, second, labels=range(N_CLUSTERS))
    return log_bayes_factor(counts), mutual_info_score(first, second)


def orthologues(folder: Path) -> None:
    genes = table(folder, "human_mouse_expression")
    human = centered(genes.select("^human.*$").to_numpy())
    mouse = centered(genes.select("^mouse.*$").to_numpy())
    associative, separate = [], []
    for train, test in KFold(5, shuffle=True, random_state=0).split(human):
        model = AssociativeClustering(N_CLUSTERS).fit(human[train], mouse[train])
        associative.append(dependence(model.predict(human[test]), model.predict_y(mouse[test])))
        labels = [kmeans(view[train], N_CLUSTERS).predict(view[test]) for view in (human, mouse)]
        separate.append(dependence(*labels))
    print("held out", "log Bayes factor", "lowest", "highest", "mutual information", sep="\t")
    for name, folds in (("associative", associative), ("two k-means", separate)):
        factors, information = np.transpose(folds)
        summary = [f"{value:.1f}" for value in (factors.mean(), factors.min(), factors.max())]
        print(name, *summary, f"{information.mean():.3f}", sep="\t")


def cell_cycle(folder: Path) -> None:
    genes = table(folder, "spellman_expression").filter(pl.col("cell_cycle") == 1)
    X = centered(genes.drop("orf", "cell_cycle").to_numpy())
    X /= np.nanstd(X, axis=1, keepdims=True)
    filled = np.nan_to_num(X)
    print(f"{len(X)} periodic genes, {np.isnan(X).mean():.1%} of the values missing")
    print("method", "clusters", "largest", "silhouette", sep="\t")
    default = NegentropyClustering().threshold
    for threshold in (default, 0.09, 0.075):
        model = NegentropyClustering(threshold=threshold).fit(X)
        baseline = kmeans(filled, model.n_clusters_)
        for name, labels in (("negentropy", model.labels_), ("k-means", baseline.labels_)):
            sizes = np.bincount(labels)
            silhouette = silhouette_score(filled, labels) if len(sizes) > 1 else np.nan
            print(f"{name} {threshold}", len(sizes), sizes.max(), f"{silhouette:.3f}", sep="\t")


def main(folder: Path) -> None:
    orthologues(folder)
    cell_cycle(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
