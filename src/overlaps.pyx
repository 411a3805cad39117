# cython: boundscheck=False, wraparound=False
"""Loops over hits in scan order that NumPy cannot express."""

from libc.stdint cimport int32_t, int64_t, uint32_t
from libcpp.vector cimport vector

import numpy as np


def group_hits(
    const uint32_t[::1] sequence,
    const uint32_t[::1] motif,
    const int64_t[::1] start,
    const int64_t[::1] end,
    const double[::1] score,
    size_t motif_count,
    bint whole_sequence,
):
    """Group each motif's overlapping hits, or all its hits in a sequence.

    Returns, per group in order of start: the first row, the best row (the earliest of equals), and
    the end.
    """
    result = np.empty((3, sequence.shape[0]), np.int64)
    cdef int64_t[:, ::1] groups = result
    cdef vector[int64_t] latest = vector[int64_t](motif_count, -1)
    cdef int64_t count = 0, group, row
    with nogil:
        for row in range(sequence.shape[0]):
            group = latest[motif[row]]
            if (
                group < 0
                or sequence[groups[0, group]] != sequence[row]
                or not (whole_sequence or start[row] < groups[2, group])
            ):
                group = latest[motif[row]] = count
                count += 1
                groups[0, group] = groups[1, group] = row
                groups[2, group] = end[row]
            if score[row] > score[groups[1, group]]:
                groups[1, group] = row
            groups[2, group] = max(groups[2, group], end[row])
    return result[:, :count]


def count_hits(const uint32_t[::1] sequence, const uint32_t[::1] motif, int32_t[:, ::1] counts):
    """Add each hit to a matrix of sequences by motifs."""
    cdef Py_ssize_t row
    with nogil:
        for row in range(sequence.shape[0]):
            counts[sequence[row], motif[row]] += 1
