"""One HTML page on a classifier and its test."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

import numpy as np
from numpy.typing import NDArray

from genoml_fast._expression import class_moments
from genoml_fast.evaluation import Comparison
from genoml_fast.expression.dataset import Expression
from genoml_fast.expression.scales import TRANSFORMS
from genoml_fast.expression.signature import Signature
from genoml_fast.io import charts
from genoml_fast.io.columns import Column, Columns, columns_of, take_rows
from genoml_fast.io.files import FilePath
from genoml_fast.io.html import heat_map, plain_table, write_html

MOST_GENES = 30
MOST_SAMPLES = 200

_SECTIONS = {
    "Performance": (
        "Each sample was predicted by a model that had not seen it: genes, scaling and settings "
        "were all "
        "chosen inside the folds. Low and high bound a 95% interval, which covers the luck of "
        "the test samples "
        "but not other laboratories or platforms."
    ),
    "Confusion": "Samples of the row's class that were called the column's.",
    "ROC and precision-recall": "Of the held-out probabilities. The grey lines are guessing.",
    "Volcano": "The moderated test on all samples. The model's genes are in colour.",
    "Heat map": (
        "The model's strongest genes, from 2.5 SDs below their means (blue) to 2.5 above (red). "
        "They were chosen on "
        "these samples, so they would seem to separate even random classes: the evidence is the "
        "performance above."
    ),
    "Importance": (
        "The rise in the held-out Brier score when one gene's values are scrambled. "
        "Genes that carry the same signal share it, and each then seems to matter little."
    ),
    "Genes": "Selected is the share of folds that used the gene. genes.tsv has the whole list.",
}


@dataclass
class Report:
    signature: Signature
    comparison: Comparison
    data: Expression
    column: str
    differences: Columns
    meaning: str
    genes: Columns

    def write(self, path: FilePath) -> None:
        parts = [
            self._performance(),
            self._confusion(),
            self._curves(),
            self._volcano(),
            self._heat_map(),
            self._importance(),
            plain_table(_rounded(take_rows(self.genes, slice(MOST_GENES)))),
        ]
        sections = (
            f"<h2>{title}</h2><p>{words}</p>{part}"
            for (title, words), part in zip(_SECTIONS.items(), parts, strict=True)
        )
        write_html(
            path,
            f"Predicting {self.column}",
            [f"<p>{escape(' '.join(self._introduction()))}</p>", *sections],
        )

    def _introduction(self) -> Iterator[str]:
        model, sizes = self.signature, Counter(self.data.cells(self.column))
        listed = ", ".join(f"{sizes[own]} {own}" for own in model.classes)
        yield f"{len(self.data)} samples ({listed})"
        yield f"and {len(self.data.genes):,} genes, with {TRANSFORMS[model.transform]}."
        yield f"The saved model is {model.method} on {len(model.genes)} genes."
        yield "Always calling the largest class would have an accuracy of"
        yield f"{max(sizes.values()) / len(self.data):.3f}."
        if self.comparison.positive is not None:
            yield f"The positive class is {self.comparison.positive}."

    def _performance(self) -> str:
        (record,) = self.comparison.records.values()
        question = record.held_out.question
        names = {
            "precision_at_top": f"precision among the top {question.top}",
            "sensitivity_at_precision": f"sensitivity at {question.precision:.0%} precision",
        }
        rows = [
            row | {"metric": names.get(row["metric"], row["metric"].replace("_", " "))}
            for row in self.comparison.metric_rows()
        ]
        return plain_table(
            _rounded({name: own for name, own in columns_of(rows).items() if name != "model"})
        )

    def _confusion(self) -> str:
        counts, classes = self.comparison.confusion(), self.signature.classes
        shares = counts / np.maximum(1e-9, counts.sum(axis=1, keepdims=True))
        return heat_map(list(map(escape, classes)), classes, counts, shares)

    def _curves(self) -> str:
        roc = charts.Plot("False positive rate", "Sensitivity")
        precision = charts.Plot("Sensitivity", "Precision")
        roc.line([0, 1], [0, 1], charts.GREY, 1)
        curves = self.comparison.curve_arrays()
        for index, curve in curves.items():
            colour, recall = charts.colour_of(index), curve["sensitivity"]
            precision.line([0, 1], curve["precision"][[-1, -1]], charts.GREY, 1)
            if recall[-1]:
                roc.line(curve["false_positive_rate"], recall, colour)
                precision.line(recall.repeat(2)[1:-1], curve["precision"][1:].repeat(2), colour)
        return f"{roc}{precision}" + charts.legend(self.signature.classes) * (len(curves) > 1)

    def _volcano(self) -> str:
        if "log_fc" in self.differences:
            name, changes = f"Log fold change, {self.meaning}", self.differences["log_fc"].values
        else:
            means = class_moments(self.data.X, self._labels(), len(self.signature.classes))[1]
            name, changes = "Largest difference between class means", np.ptp(means, axis=0)
        heights = -np.log10(np.maximum(self.differences["pvalue"].values, 1e-300))
        is_shown = np.isfinite(changes + heights)
        reach = 1.05 * abs(changes[is_shown]).max(initial=0.1)
        sides = (-reach if "log_fc" in self.differences else 0), reach
        plot = charts.Plot(name, "-log10 p", sides, (0, 1.05 * heights[is_shown].max(initial=1)))
        plot.cloud(changes[is_shown], heights[is_shown], charts.GREY)
        own = np.flatnonzero(is_shown & np.isin(self.data.genes, self.signature.genes))
        plot.points(
            changes[own],
            heights[own],
            charts.COLOURS[1],
            [self.data.genes[at] for at in own.tolist()],
        )
        return str(plot)

    def _heat_map(self) -> str:
        places = self.genes["gene"].values[: min(MOST_GENES, len(self.signature.genes))]
        labels, values = self._labels(), np.ma.masked_invalid(self.data.X.take(places, 1))
        scaled = ((values - values.mean(axis=0)) / values.std(axis=0)).filled(np.nan)
        means = class_moments(scaled, labels, len(self.signature.classes))[1]
        genes = np.nan_to_num(means).argmax(axis=0).argsort(kind="stable")
        samples = labels.argsort(kind="stable")[:: -(-len(labels) // MOST_SAMPLES)]
        names = [self.data.genes[at] for at in places[genes]]
        left, width = charts.label_width(names), min(16, 800 // len(samples))
        parts = [
            charts.text(left - 6, 27 + 14 * row, name, "end") for row, name in enumerate(names)
        ]
        for at, sample in enumerate(samples):
            x, hint = left + width * at, self.data.sample_names[sample]
            parts.append(charts.box(x, 0, width, 14, charts.colour_of(labels[sample]), hint))
            for row, value in enumerate(scaled[sample, genes].tolist()):
                parts.append(charts.box(x, 20 + 14 * row, width, 14, charts.diverging(value / 2.5)))
        picture = charts.svg("Heat map", left + width * len(samples), 22 + 14 * len(names), parts)
        shown = f"<p>{len(samples)} of the {len(labels)} samples are shown.</p>" * (
            len(samples) < len(labels)
        )
        return f'{charts.legend(self.signature.classes)}<div class="scroll">{picture}</div>{shown}'

    def _importance(self) -> str:
        top = take_rows(self.genes, np.argsort(-self.genes["importance"].values)[:20])
        names = [self.data.genes[at] for at in top["gene"].values]
        return charts.bars("Importance", names, top["importance"].values)

    def _labels(self) -> NDArray[np.intp]:
        return np.searchsorted(self.signature.classes, self.data.labels(self.column))


def _rounded(columns: Columns) -> Columns:
    return {
        name: own
        if own.labels
        else Column(np.array([float(f"{value:.3g}") for value in own.values]))
        for name, own in columns.items()
    }
