"""Sequences in every form that the package takes, and what is done to them before any model."""

from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.matching import matched_regions
from genoml_fast.sequences.shuffling import shuffle
from genoml_fast.sequences.source import read_sequences

__all__ = ["Sequences", "matched_regions", "read_sequences", "shuffle"]
