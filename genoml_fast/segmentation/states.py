"""Names and colours for states."""

from __future__ import annotations

import colorsys
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from genoml_fast.arrays import Floats
from genoml_fast.errors import InputError, quoted

Colour = tuple[int, int, int]

_HIGH, _WEAK = 0.3, 0.1
_QUIESCENT, _OTHER = "Quiescent", "Other"
_GROUPS = {
    "promoter": ("h3k4me3",),
    "enhancer": ("h3k4me1", "h3k4me2"),
    "flank": ("h3k4me1",),
    "active": ("h3k27ac", "h3k9ac"),
    "polycomb": ("h3k27me3", "h2ak119ub"),
    "constitutive": ("h3k9me3", "h4k20me3"),
    "transcribed": ("h3k36me3", "h3k79me2", "h4k20me1"),
    "insulator": ("ctcf", "rad21", "smc3"),
    "open": ("dnase", "atac"),
    "control": ("wce", "input", "igg", "control"),
}
# The first rule whose groups are all high names a state. Colours follow the field's custom.
_RULES: list[tuple[str, tuple[str, ...], Colour]] = [
    ("Artifact", ("control",), (70, 50, 90)),
    ("Bivalent_promoter", ("promoter", "polycomb"), (205, 92, 92)),
    ("Promoter_flank", ("promoter", "flank"), (255, 110, 30)),
    ("Active_promoter", ("promoter", "active"), (255, 0, 0)),
    ("Promoter", ("promoter",), (255, 105, 105)),
    ("Bivalent_enhancer", ("enhancer", "polycomb"), (189, 183, 107)),
    ("Insulator", ("insulator",), (10, 190, 254)),
    ("Genic_enhancer", ("enhancer", "transcribed"), (194, 225, 5)),
    ("Active_enhancer", ("enhancer", "active"), (255, 195, 77)),
    ("Enhancer", ("enhancer",), (255, 255, 0)),
    ("Acetylated", ("active",), (255, 160, 60)),
    ("ZNF_repeats", ("constitutive", "transcribed"), (102, 205, 170)),
    ("Transcribed", ("transcribed",), (0, 128, 0)),
    ("Heterochromatin", ("constitutive",), (138, 145, 208)),
    ("Polycomb", ("polycomb",), (128, 128, 128)),
    ("Open", ("open",), (255, 240, 150)),
]


class Legend(NamedTuple):
    names: list[str]
    colors: list[Colour]


def checked_legend(names: Sequence[Any], colors: Sequence[Any], states: int) -> Legend:
    if len(names) != states or len(colors) != states:
        raise InputError(f"there are {states} states, {len(names)} names and {len(colors)} colours")
    for name, count in Counter(map(str, names)).items():
        if count > 1 or not re.fullmatch(r"[^\s\x00-\x1f]{1,100}", name):
            raise InputError(
                f"a state's name must be its own and one word, as in BED: {quoted(name)}"
            )
    return Legend(list(map(str, names)), list(map(as_colour, colors)))


def as_colour(given: Any) -> Colour:
    """From "#rrggbb", "r,g,b" or three numbers."""
    shown = quoted(str(given))
    try:
        if isinstance(given, str):
            given = (
                bytes.fromhex(given[1:]) if given.startswith("#") else map(int, given.split(","))
            )
        red, green, blue = bytes(list(given))
    except (TypeError, ValueError):
        raise InputError(
            f"a colour is #rrggbb, or red, green and blue from 0 to 255, not {shown}"
        ) from None
    return red, green, blue


def suggest(levels: Floats, marks: Sequence[str]) -> Legend:
    """From states x marks, each from 0 to 1. The rules know the common human and mouse marks."""
    keys = [re.split("[^a-z0-9]+", mark.lower()) for mark in marks]
    strengths = {
        group: levels[:, [any(own in key for own in members) for key in keys]].max(
            axis=1, initial=0
        )
        for group, members in _GROUPS.items()
    }
    legend = Legend([], [])
    for state, row in enumerate(levels):
        name, colour = _by_rule({group: own[state] for group, own in strengths.items()})
        if name == _QUIESCENT and row.max() >= _HIGH:
            red, green, blue = (
                round(255 * own) for own in colorsys.hsv_to_rgb(0.618 * state % 1, 0.55, 0.85)
            )
            name, colour = _OTHER, (red, green, blue)
        legend.names.append(name)
        legend.colors.append(colour)
    return legend


def _by_rule(strengths: dict[str, float]) -> tuple[str, Colour]:
    for name, groups, colour in _RULES:
        if all(strengths[group] >= _HIGH for group in groups):
            return name, colour
    strongest = max(strengths, key=strengths.__getitem__)
    if strengths[strongest] < _WEAK:
        return _QUIESCENT, (235, 235, 235)
    name, _, colour = next(rule for rule in _RULES if rule[1] == (strongest,))
    red, green, blue = ((own + 255) // 2 for own in colour)
    return f"Weak_{name.lower()}", (red, green, blue)
