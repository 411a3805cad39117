"""Heat maps and plain tables as HTML, so that a page needs no script, picture or font."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genoml_fast.io.columns import Column, Columns
from genoml_fast.io.files import FilePath, open_output

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2330; background: #fff }
body { margin: 0 auto; padding: 1em 1.5em 3em; max-width: 75em }
h2 { margin-top: 2em; border-bottom: 1px solid #d5d9e0 }
p { max-width: 48em }
small { color: #5b6472; font-weight: 400 }
i { display: inline-block; width: .9em; height: .9em; margin-right: .45em; vertical-align: -.1em }
i { border: 1px solid #9aa1ad }
svg { vertical-align: top }
rect { shape-rendering: crispEdges }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2em .55em; white-space: nowrap; text-align: right; font-size: 13px }
th { font-weight: 600 }
thead th { vertical-align: bottom }
tbody th, .text { text-align: left }
.heat td { border: 1px solid #fff; text-align: center; min-width: 2.2em; padding: .2em .3em }
.heat thead th { text-align: center }
.heat thead span { writing-mode: vertical-rl; transform: rotate(180deg) }
.plain td, .plain th { border-bottom: 1px solid #e4e7ec }
"""


def write_html(path: FilePath, title: str, body: Iterable[str]) -> None:
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>",
        *body,
        "</html>\n",
    ]
    with open_output(path) as file:
        file.write("\n".join(parts).encode())


def heat_map(
    rows: Sequence[str], columns: Sequence[str], values: NDArray[Any], shades: NDArray[Any]
) -> str:
    """`rows` are HTML, and `columns` text. Shades run from 0 to 1."""
    head = "".join(f'<th scope="col"><span>{escape(name)}</span></th>' for name in columns)
    body = (
        f'<th scope="row">{row}</th>' + "".join(map(_shaded_cell, own, own_shades))
        for row, own, own_shades in zip(rows, values.tolist(), shades.tolist(), strict=True)
    )
    return _framed("heat", f"<th></th>{head}", body)


def plain_table(columns: Columns) -> str:
    head = "".join(
        f'<th class="{"text" if own.labels else ""}">{escape(name.replace("_", " "))}</th>'
        for name, own in columns.items()
    )
    return _framed("plain", head, map("".join, zip(*map(_cells, columns.values()), strict=True)))


def _shaded_cell(value: float, shade: float) -> str:
    colour = bytes(round(247 + (dark - 247) * shade) for dark in (8, 60, 140)).hex()
    decimals = isinstance(value, float) * ((abs(value) < 9.995) + (abs(value) < 99.95))
    text = "" if np.isnan(value) else f"{value:.{decimals}f}"
    return f'<td style="background:#{colour}{";color:#fff" if shade > 0.58 else ""}">{text}</td>'


def _cells(column: Column) -> list[str]:
    values, labels = column
    if labels:
        return [f'<td class="text">{escape(labels.values[code])}</td>' for code in values]
    texts = (format(own, ",.0f" if abs(own) >= 1e4 else ".5g") for own in values)
    return [f"<td>{'' if text == 'nan' else text}</td>" for text in texts]


def _framed(kind: str, head: str, rows: Iterable[str]) -> str:
    body = "\n".join(f"<tr>{row}</tr>" for row in rows)
    table = f'<table class="{kind}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    return f'<div class="scroll">{table}</div>'
