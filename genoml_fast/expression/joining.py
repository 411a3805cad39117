"""Matching the rows of a sample table to the samples of a matrix, by name."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from genoml_fast.errors import InputError, warn
from genoml_fast.expression.dataset import Expression
from genoml_fast.expression.formats import UNNAMED, Notes
from genoml_fast.expression.names import likely_cause, repeated
from genoml_fast.labels import named

SAMPLE_HEADING = re.compile(
    r"(sample|patient|subject|cell|array|obs)s?([\W_]?(id|name))?", re.IGNORECASE
)
# The sample's name in a path such as featureCounts and Affymetrix's tools give
_FILE_STEM = re.compile(
    r"(?:.*[/\\])?(.+?)[._]?(?:Aligned\..*|sorted\.|dedup\.)?(?:bam|sam|cram|cel)(?:\.gz)?",
    re.IGNORECASE,
)


def _matcher(names: Sequence[str]) -> Callable[[str], str]:
    """Gives the one of `names` that a name is: in any case, or as a file, if there is no doubt."""
    spellings: dict[str, str] = {}
    for name in names:
        stem = _FILE_STEM.fullmatch(name) if "." in name else None
        for spelling in {name.lower(), (stem[1] if stem else name).lower()}:
            spellings[spelling] = "" if spelling in spellings else name
    return lambda name: spellings.get(name.lower()) or name


def key_columns(table: Notes, names: Sequence[str]) -> tuple[Notes, int]:
    """The columns that have the most of these names, spelled as they are; and how many that is."""
    known, matched = set(names), _matcher(names)
    columns = {key: list(map(matched, own)) for key, own in table.items()}
    counts = {key: len(known.intersection(own)) for key, own in columns.items()}
    most = max(counts.values())
    return {key: own for key, own in columns.items() if counts[key] == most}, most


def _one_key(columns: Notes, origin: str) -> str:
    """Numbered samples also match a column that numbers the rows."""
    keys = [key for key in columns if SAMPLE_HEADING.fullmatch(key)]
    keys = [key for key in keys if key.lower().startswith("sample")] or keys
    keys = keys or [key for key in columns if not key.startswith(UNNAMED)] or list(columns)
    if any(columns[key] != columns[keys[0]] for key in keys):
        raise InputError(
            f"{origin}: each of the columns {named(keys)} could name the samples; call the right "
            "one 'sample'"
        )
    return keys[0]


def joined(
    data: Expression, table: Notes, origin: str, table_origin: str, drop: bool
) -> Expression:
    columns, matches = key_columns(table, data.sample_names)
    key = _one_key(columns, table_origin) if matches else next(iter(columns))
    listed, known = columns[key], set(data.sample_names)
    if matches and (twice := repeated(filter(None, listed))):
        raise InputError(f"{table_origin} has more than one row for the samples {named(twice)}")
    rows = {name: row for row, name in enumerate(listed)}
    extra = [name for name in data.sample_names if name not in rows]
    absent = [name for name in listed if name not in known]
    lacks = [
        f"{place} lacks {len(own)} of the samples in {other}: {named(own)}"
        for place, other, own in ((table_origin, origin, extra), (origin, table_origin, absent))
        if own
    ]
    if not matches or (extra and absent and not drop):
        way_out = ", or leave these out with drop_unmatched (--drop-unmatched)" * bool(matches)
        raise InputError(
            f"{'; '.join(lacks)}{likely_cause(extra, absent)}; correct the names{way_out}"
        )
    for problem in lacks:
        warn(f"{problem}. They are left out")
    data = data.take_samples([name in rows for name in data.sample_names])
    order = [rows[name] for name in data.sample_names]
    notes = {name: [own[row] for row in order] for name, own in table.items() if name != key}
    return replace(data, notes=data.notes | notes)
