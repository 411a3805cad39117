"""Small charts as SVG, for pages that need no script and no plotting library."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5b4a9e", "#7a5c1e")
GREY = "#aab1bc"

_WIDTH, _HEIGHT, _MARGIN = 330, 270, 52


def colour_of(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def svg(title: str, width: float, height: float, parts: Iterable[str]) -> str:
    size = f'width="{width:.0f}" height="{height:.0f}" viewBox="0 0 {width:.0f} {height:.0f}"'
    return (
        f'<svg role="img" aria-label="{escape(title)}" {size} font-size="12">{"".join(parts)}</svg>'
    )


def text(x: float, y: float, words: str, anchor: str = "middle", is_turned: bool = False) -> str:
    turn = f' transform="rotate(-90 {x:.1f} {y:.1f})"' * is_turned
    return f'<text x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}"{turn}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str, hint: str = "") -> str:
    place = f'x="{x:.4g}" y="{y:.4g}" width="{width:.4g}" height="{height:.4g}" fill="{colour}"'
    return f"<rect {place}><title>{escape(hint)}</title></rect>" if hint else f"<rect {place}/>"


def legend(names: Iterable[str]) -> str:
    keys = (
        f'<i style="background:{colour_of(at)}"></i>{escape(name)}' for at, name in enumerate(names)
    )
    return f"<p>{' &nbsp; '.join(keys)}</p>"


def _ticks(low: float, high: float) -> NDArray[Any]:
    steps = 10 ** np.floor(np.log10((high - low) / 6)) * np.array([1, 2, 5, 10])
    step = steps[(high - low) / steps <= 6][0]
    return np.asarray(np.arange(np.ceil(low / step), np.floor(high / step + 1e-9) + 1) * step + 0.0)


class Plot:
    """Two axes, with lines and points."""

    def __init__(
        self,
        x_name: str,
        y_name: str,
        x_range: tuple[float, float] = (0, 1),
        y_range: tuple[float, float] = (0, 1),
    ) -> None:
        self._ranges, self._title = (x_range, y_range), f"{y_name} against {x_name}"
        self._parts = [
            text(_MARGIN + _WIDTH / 2, _HEIGHT + 46, x_name),
            text(10, 10 + _HEIGHT / 2, y_name, is_turned=True),
        ]
        for tick in _ticks(*x_range):
            self.line([tick, tick], y_range, "#e4e7ec", 1)
            self._parts.append(text(self._places(tick, 0)[0], _HEIGHT + 24, f"{tick:g}"))
        for tick in _ticks(*y_range):
            self.line(x_range, [tick, tick], "#e4e7ec", 1)
            self._parts.append(text(_MARGIN - 6, self._places(0, tick)[1], f"{tick:g}", "end"))

    def line(self, x: Any, y: Any, colour: str, width: float = 2) -> None:
        corners = " ".join(
            dict.fromkeys(f"{a:.1f},{b:.1f}" for a, b in self._places(x, y).T.tolist())
        )
        self._parts.append(
            f'<polyline points="{corners}" fill="none" stroke="{colour}" stroke-width="{width}"/>'
        )

    def cloud(self, x: Any, y: Any, colour: str) -> None:
        """Any number of points: those on one pixel are drawn once."""
        dots = "".join(
            dict.fromkeys(f"M{a:.0f} {b:.0f}h0" for a, b in self._places(x, y).T.tolist())
        )
        self._parts.append(
            f'<path d="{dots}" stroke="{colour}" stroke-width="3" stroke-linecap="round"/>'
        )

    def points(self, x: Any, y: Any, colour: str, hints: Sequence[str]) -> None:
        for (a, b), hint in zip(self._places(x, y).T.tolist(), hints, strict=True):
            self._parts.append(
                f'<circle cx="{a:.1f}" cy="{b:.1f}" r="3" fill="{colour}">'
                f"<title>{escape(hint)}</title></circle>"
            )

    def __str__(self) -> str:
        return svg(self._title, _MARGIN + _WIDTH + 16, _HEIGHT + 58, self._parts)

    def _places(self, x: Any, y: Any) -> NDArray[Any]:
        across, up = (
            (np.asarray(own, float) - low) / (high - low)
            for own, (low, high) in zip((x, y), self._ranges, strict=True)
        )
        return np.array([_MARGIN + _WIDTH * across, 10 + _HEIGHT * (1 - up)])


def label_width(names: Iterable[str]) -> float:
    return 12 + 7.5 * max(map(len, names))


def bars(title: str, names: Sequence[str], values: NDArray[Any]) -> str:
    left, low = label_width(names), min(0, values.min())
    scale = _WIDTH / (max(0, values.max()) - low or 1)
    zero, parts = left - low * scale, []
    for row, (name, value) in enumerate(zip(names, values.tolist(), strict=True)):
        top = 18 * row
        parts.append(text(left - 6, top + 9, name, "end"))
        parts.append(
            box(
                zero + min(0, value) * scale,
                top + 2,
                abs(value) * scale,
                14,
                COLOURS[0] if value > 0 else GREY,
            )
        )
        parts.append(text(zero + max(0, value) * scale + 5, top + 9, f"{value:.2g}", "start"))
    return svg(title, left + _WIDTH + 70, 18 * len(names), parts)


def diverging(value: float) -> str:
    """From blue at -1 through white to red at 1."""
    if np.isnan(value):
        return GREY
    ends = (178, 24, 43) if value > 0 else (33, 102, 172)
    return "#" + bytes(round(250 + (end - 250) * min(1, abs(value))) for end in ends).hex()
