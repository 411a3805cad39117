"""Secondary-structure content from homologue-averaged composition, after Lee et al. (2006).

Usage: python examples/structure_content.py FOLDER

FOLDER has cb513.tsv.gz (Cuff and Barton 1999) and Pfam alignments as pfam_*.sto.gz. CB513 comes
without homologues, so the regression learns from single sequences. It then gets the Pfam members
that have a structure of their own, once by their own composition and once by their homologues'.
A few families show how the feature is made; they are too few to say whether it helps in general.
"""

import gzip
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import genoml_fast as gf

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
STATES = {"helix": "HGI", "strand": "EB"}


def composition(sequence: str) -> np.ndarray:
    counts = np.array([sequence.count(letter) for letter in AMINO_ACIDS])
    return counts / counts.sum()


def homologue_composition(alignment: gf.Alignment, query: str) -> np.ndarray:
    """The mean weighted frequencies of the columns in which the aligned query has a residue."""
    has_residue = np.array([letter in AMINO_ACIDS for letter in query])
    counts = alignment.counts(max_gaps=1)[has_residue[alignment.columns(max_gaps=1)]]
    return np.mean(counts / counts.sum(axis=1, keepdims=True), axis=0)


def content(dssp: str) -> list[float]:
    return [sum(map(dssp.count, letters)) / len(dssp) for letters in STATES.values()]


def member_structures(path: Path) -> dict[str, str]:
    """DSSP states by sequence name, without gaps and unresolved residues."""
    structures: dict[str, str] = defaultdict(str)
    with gzip.open(path, "rt") as lines:
        for line in lines:
            match line.split():
                case ["#=GR", name, "SS", states]:
                    structures[name] += states.replace(".", "").replace("X", "")
    return structures


def report(proteins: str, features: str, predicted: np.ndarray, truth: np.ndarray) -> None:
    errors = abs(predicted - truth).mean(axis=0)
    print(proteins, features, len(truth), *(f"{error:.3f}" for error in errors), sep="\t")


def main(folder: Path) -> None:
    cb513 = pl.read_csv(folder / "cb513.tsv.gz", separator="\t")
    X = np.array([composition(sequence) for sequence in cb513["sequence"]])
    y = np.array([content(dssp) for dssp in cb513["dssp8"]])
    folds = PredefinedSplit(np.arange(len(X)) % 5)
    print("proteins", "features", "count", *(f"{state} error" for state in STATES), sep="\t")
    report("CB513", "none", cross_val_predict(DummyRegressor(), X, y, cv=folds), y)
    report("CB513", "own", cross_val_predict(LinearRegression(), X, y, cv=folds), y)

    families, own, averaged, contents = [], [], [], []
    for path in sorted(folder.glob("pfam_*.sto.gz")):
        alignment = gf.read_alignment(path)
        for name, dssp in member_structures(path).items():
            query = alignment.sequences[alignment.sequences.names.index(name)]
            families.append(alignment.name)
            own.append(composition(query))
            averaged.append(homologue_composition(alignment, query))
            contents.append(content(dssp))

    model, truth = LinearRegression().fit(X, y), np.array(contents)
    predictions = {
        "none": DummyRegressor().fit(X, y).predict(own),
        "own": model.predict(own),
        "homologues": model.predict(averaged),
    }
    groups = {family: np.array(families) == family for family in families}
    for group, members in (groups | {"Pfam": slice(None)}).items():
        for features, predicted in predictions.items():
            report(group, features, predicted[members], truth[members])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
