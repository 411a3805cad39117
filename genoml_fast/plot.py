"""Pictures. They need the `plot` extra."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from genoml_fast.errors import InputError, check_choice, check_number
from genoml_fast.io.files import FilePath, open_output
from genoml_fast.motifs.background import BackgroundLike
from genoml_fast.motifs.formats import MotifsLike, as_motifs
from genoml_fast.motifs.psfm import PSFM
from genoml_fast.networks.edges import to_networkx
from genoml_fast.sequences.alphabet import letters_of
from genoml_fast.svm.attributions import Attributions

try:
    import logomaker
    import networkx
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(
        f"pictures need {missing.name}; install genoml-fast with its extra: pip install '.[plot]'"
    ) from None

MOST_LOGOS = 100
MOST_ATTRIBUTION_LOGOS = 10
MOST_POSITIONS = 2000
MOST_EDGES = 2000
_NETWORK_SIZE = 11, 11
_INCHES_PER_POSITION = 0.32
_INCHES_PER_LOGO = 1.7


def logo(motif: PSFM, ax: Axes | None = None, *, background: BackgroundLike = "uniform") -> Axes:
    """Draw a sequence logo: each stack is as tall as its position's information content."""
    if not isinstance(motif, PSFM):
        raise InputError("logo draws one PSFM; save_logos takes several, or a file")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=_figure_size([motif]), layout="constrained").add_subplot()
    bits = motif.information_content(background)
    _draw_letters(ax, motif.frequencies * bits.clip(0)[:, None], motif.alphabet, first=1)
    ax.set_ylim(0, max(bits.max(), 4.32 if motif.alphabet == "protein" else 2))
    ax.set_xticks(range(1, motif.width + 1, 1 + motif.width // 50))
    ax.set_ylabel("bits")
    title = motif.id if motif.name == motif.id else f"{motif.name} ({motif.id})"
    ax.set_title(title, loc="left", parse_math=False)
    return ax


def save_logos(
    motifs: MotifsLike, path: FilePath, *, background: BackgroundLike = "uniform"
) -> None:
    """Save logos, one above the other, as PNG, SVG or PDF."""
    listed, format = as_motifs(motifs), picture_format(path)
    if len(listed) > MOST_LOGOS:
        raise InputError(f"one picture takes {MOST_LOGOS} logos, not {len(listed)}; choose some")
    figure = Figure(figsize=_figure_size(listed), layout="constrained")
    widest = max(motif.width for motif in listed)
    for motif, ax in zip(listed, figure.subplots(len(listed), squeeze=False)[:, 0], strict=True):
        logo(motif, ax, background=background).set_xlim(0.5, widest + 0.5)
        ax.spines["bottom"].set_bounds(0.5, motif.width + 0.5)
    with open_output(path) as file:
        figure.savefig(file, format=format, dpi=150)


def attribution_logo(
    attributions: Attributions,
    index: int = 0,
    ax: Axes | None = None,
    *,
    hypothetical: bool = False,
    start: int = 0,
    end: int | None = None,
) -> Axes:
    """Draw positions `start` to `end` of one sequence, each letter as tall as its importance."""
    if not isinstance(attributions, Attributions):
        raise InputError('expected what explain returns; try explain(X, method="mutagenesis")')
    check_number("index", index, 0, len(attributions.names) - 1, whole=True)
    length = int(attributions.lengths[index])
    check_number("start", start, 0, length - 1, whole=True)
    end = length if end is None else min(end, length)
    check_number("the number of positions in a logo", end - start, 1, MOST_POSITIONS, whole=True)
    if ax is None:
        from matplotlib import pyplot

        size = _attribution_size(end - start, 1)
        ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
    heights = attributions.hypothetical[index] * (hypothetical or attributions.one_hot[index])
    _draw_letters(ax, heights.T[start:end], attributions.alphabet, first=start)
    ax.set_ylabel("hypothetical" if hypothetical else "importance")
    ax.set_title(attributions.names[index], loc="left", parse_math=False)
    return ax


def save_attribution_logos(
    attributions: Attributions, path: FilePath, *, hypothetical: bool = False
) -> None:
    """Save the logos of the first ten sequences as PNG, SVG or PDF."""
    format, lengths = picture_format(path), attributions.lengths[:MOST_ATTRIBUTION_LOGOS]
    if not len(lengths):
        raise InputError("there is no sequence to draw")
    figure = Figure(figsize=_attribution_size(lengths.max(), len(lengths)), layout="constrained")
    for index, ax in enumerate(figure.subplots(len(lengths), sharey=True, squeeze=False)[:, 0]):
        attribution_logo(attributions, index, ax, hypothetical=hypothetical)
    # Each logo has set the shared axis to its own range.
    spans = [ax.dataLim.intervaly for ax in figure.axes]
    figure.axes[0].set_ylim(min(low for low, _ in spans), max(high for _, high in spans))
    with open_output(path) as file:
        figure.savefig(file, format=format, dpi=150)


def network(
    scores: Any, genes: Any = None, ax: Axes | None = None, *, top: int = 100, least: float = 0
) -> Axes:
    """Draw the best edges of `infer_network`'s scores, each as wide as its score."""
    check_number("top", top, 1, MOST_EDGES, whole=True)
    graph = to_networkx(scores, genes, top=top, least=least)
    graph.remove_nodes_from(list(networkx.isolates(graph)))
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=_NETWORK_SIZE, layout="constrained").add_subplot()
    places = networkx.spring_layout(
        graph.to_undirected(), weight=None, iterations=200, method="energy", seed=0
    )
    weights = [weight for *_, weight in graph.edges(data="weight")]
    widths = [0.5 + 2.5 * weight / max(weights) for weight in weights]
    networkx.draw_networkx_edges(graph, places, ax=ax, width=widths, edge_color="#7f8a99")
    frame = {"boxstyle": "round", "facecolor": "#e3effa", "edgecolor": "none"}
    for gene, (x, y) in places.items():
        ax.text(x, y, gene, size=7, ha="center", va="center", bbox=frame, parse_math=False)
    ax.set_axis_off()
    return ax


def save_network(
    scores: Any, genes: Any, path: FilePath, *, top: int = 100, least: float = 0
) -> None:
    """Save the picture of `network` as PNG, SVG or PDF."""
    format, figure = picture_format(path), Figure(figsize=_NETWORK_SIZE, layout="constrained")
    network(scores, genes, figure.add_subplot(), top=top, least=least)
    with open_output(path) as file:
        figure.savefig(file, format=format, dpi=150)


def picture_format(path: FilePath) -> str:
    format = Path(path).suffix.lower()[1:]
    check_choice("a picture's extension", format, ("png", "svg", "pdf"))
    return format


def _draw_letters(ax: Axes, heights: NDArray[Any], alphabet: str, first: int) -> None:
    positions = range(first, first + len(heights))
    table = pd.DataFrame(heights, index=positions, columns=list(letters_of(alphabet)))
    colours = "chemistry" if alphabet == "protein" else "classic"
    logomaker.Logo(table, ax=ax, color_scheme=colours, show_spines=True, flip_below=False)
    ax.spines[["top", "right"]].set_visible(False)


def _attribution_size(positions: int, logos: int) -> tuple[float, float]:
    return min(30, max(6, 1 + positions / 14)), _INCHES_PER_LOGO * logos


def _figure_size(motifs: Sequence[PSFM]) -> tuple[float, float]:
    widest = min(100, max(8, *(motif.width for motif in motifs)))
    return 0.8 + _INCHES_PER_POSITION * widest, _INCHES_PER_LOGO * len(motifs)
