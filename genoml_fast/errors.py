"""What the package raises and warns of when its input is at fault."""

import math
import warnings
from collections.abc import Collection
from itertools import islice
from numbers import Integral, Real
from pathlib import Path
from sys import _getframe


class InputError(ValueError):
    """An argument or a value in a file cannot be used."""


class FormatError(InputError):
    """A file is damaged or is not of the expected kind."""


class InputWarning(UserWarning):
    """Part of the input was skipped or changed."""


class UnreachableThresholdWarning(InputWarning):
    """Some motifs cannot have a hit at the chosen threshold."""


class ConvergenceWarning(UserWarning):
    """An HMM's fit stopped at its limit of iterations. The SVMs use scikit-learn's class."""


def warn(message: str, category: type[Warning] = InputWarning) -> None:
    """Warn at the line of the user's code, however deep in the package the cause was found."""
    inside = (str(Path(__file__).parent), "contextlib.py")
    frame, level = _getframe(), 1
    while frame.f_back and any(part in frame.f_code.co_filename for part in inside):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def check_number(
    name: str,
    value: object,
    least: float = -math.inf,
    most: float = math.inf,
    *,
    whole: bool = False,
    above: bool = False,
) -> None:
    """Require a finite number from `least`, or with `above` greater than it, up to `most`."""
    if isinstance(value, Integral if whole else Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and least <= number <= most and not (above and number == least):
            return
    shown = repr(value)[:60]
    bounds = f" {'above' if above else 'from'} {least:g}" if math.isfinite(least) else ""
    bounds += f" up to {most:g}" if math.isfinite(most) else ""
    raise InputError(f"{name} must be a {'whole ' if whole else ''}number{bounds}, not {shown}")


def some_of(items: Collection[str], most: int = 3) -> str:
    """The first few items, for a message."""
    return ", ".join(islice(items, most)) + (", ..." if len(items) > most else "")


def quoted(text: str, most: int = 40) -> str:
    """Input shown in a message: short, on one line, with control characters escaped."""
    return repr(text if len(text) <= most else text[:most] + "...")
