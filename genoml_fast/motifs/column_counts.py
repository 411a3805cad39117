"""The columns that a Dirichlet mixture is fitted to."""

import os
from typing import Any

import numpy as np

from genoml_fast.errors import InputError
from genoml_fast.motifs.alignment_files import read_alignments
from genoml_fast.motifs.alignments import Alignment


def counts_to_fit(columns: Any) -> tuple[Any, str]:
    """The counts of any alignments, with their alphabet; anything else as it is."""
    sources = columns if isinstance(columns, list | tuple) else [columns]
    if not sources or not all(isinstance(own, Alignment | str | os.PathLike) for own in sources):
        return columns, ""
    alignments: list[Alignment] = []
    for source in sources:
        alignments += [source] if isinstance(source, Alignment) else read_alignments(source)
    if len(alphabets := sorted({own.alphabet for own in alignments})) > 1:
        raise InputError(f"the alignments must share an alphabet, not {' and '.join(alphabets)}")
    return np.concatenate([own.counts() for own in alignments]), alphabets[0]
