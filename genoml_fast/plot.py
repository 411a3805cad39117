"""Pictures. They need the `plot` extra."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from genoml_fast.errors import InputError, check_choice
from genoml_fast.io.files import FilePath, open_output
from genoml_fast.motifs.background import BackgroundLike
from genoml_fast.motifs.formats import MotifsLike, as_motifs
from genoml_fast.motifs.psfm import PSFM

try:
    import logomaker
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(
        f"logos need {missing.name}; install genoml-fast with its extra: pip install '.[plot]'"
    ) from None

MOST_LOGOS = 100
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
    heights = pd.DataFrame(
        motif.frequencies * bits.clip(0)[:, None],
        index=range(1, motif.width + 1),
        columns=list(motif.letters),
    )
    colours = "chemistry" if motif.alphabet == "protein" else "classic"
    logomaker.Logo(heights, ax=ax, color_scheme=colours, show_spines=True)
    ax.spines[["top", "right"]].set_visible(False)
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
    listed, format = as_motifs(motifs), Path(path).suffix.lower()[1:]
    check_choice("a picture's extension", format, ("png", "svg", "pdf"))
    if len(listed) > MOST_LOGOS:
        raise InputError(f"one picture takes {MOST_LOGOS} logos, not {len(listed)}; choose some")
    figure = Figure(figsize=_figure_size(listed), layout="constrained")
    widest = max(motif.width for motif in listed)
    for motif, ax in zip(listed, figure.subplots(len(listed), squeeze=False)[:, 0], strict=True):
        logo(motif, ax, background=background).set_xlim(0.5, widest + 0.5)
        ax.spines["bottom"].set_bounds(0.5, motif.width + 0.5)
    with open_output(path) as file:
        figure.savefig(file, format=format, dpi=150)


def _figure_size(motifs: Sequence[PSFM]) -> tuple[float, float]:
    widest = min(100, max(8, *(motif.width for motif in motifs)))
    return 0.8 + _INCHES_PER_POSITION * widest, _INCHES_PER_LOGO * len(motifs)
