# cython: boundscheck=False, wraparound=False, cdivision=True
"""Loops over expression matrices that NumPy would take several passes, or one per step, to do."""

from libc.math cimport INFINITY, isnan

import numpy as np


def class_moments(const double[:, ::1] X, const Py_ssize_t[::1] labels, Py_ssize_t classes):
    """Each class's count, mean and sum of squared deviations for each gene, without NaNs."""
    cdef Py_ssize_t genes = X.shape[1], row, gene, label
    if labels.shape[0] != X.shape[0] or not 0 <= np.min(labels) <= np.max(labels) < classes:
        raise ValueError("the labels do not fit the matrix")
    # Deviations from a value of the class lose no digits, and are exactly 0 for a constant gene.
    firsts = np.zeros(classes, np.intp)
    firsts[np.asarray(labels)[::-1]] = np.arange(labels.shape[0])[::-1]
    origin_array = np.asarray(X)[firsts]
    total_array = np.zeros((3, classes, genes))
    total_array[0] = np.bincount(labels, minlength=classes)[:, None]
    cdef double[:, ::1] origins = origin_array
    cdef double[:, :, ::1] totals = total_array
    cdef double deviation
    with nogil:
        for row in range(X.shape[0] if genes else 0):
            label = labels[row]
            add_row(&X[row, 0], &origins[label, 0], &totals[1, label, 0], &totals[2, label, 0], genes)
    cdef Py_ssize_t[::1] gappy = np.flatnonzero(np.isnan(total_array[1]).any(axis=0))
    total_array[:, :, gappy] = 0
    cdef Py_ssize_t at
    with nogil:
        for row in range(X.shape[0]):
            label = labels[row]
            for at in range(gappy.shape[0]):
                gene = gappy[at]
                if not isnan(X[row, gene]):
                    if totals[0, label, gene] == 0:
                        origins[label, gene] = X[row, gene]
                    deviation = X[row, gene] - origins[label, gene]
                    totals[0, label, gene] += 1
                    totals[1, label, gene] += deviation
                    totals[2, label, gene] += deviation * deviation
    counts, sums, squares = total_array
    shifts = sums / np.maximum(counts, 1)
    return counts, origin_array + shifts, np.maximum(squares - sums * shifts, 0)


cdef void add_row(
    const double* row, const double* origin, double* sums, double* squares, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t at
    cdef double deviation
    for at in range(count):
        deviation = row[at] - origin[at]
        sums[at] += deviation
        squares[at] += deviation * deviation


def move_codes(
    const double[:, ::1] X,
    const Py_ssize_t[::1] labels,
    double[:, ::1] codes,
    const Py_ssize_t[::1] code_labels,
    const Py_ssize_t[::1] shown,
    const double[::1] step_rates,
    double[::1] code_rates,
    str method,
    double window,
    double epsilon,
):
    """Kohonen's learning vector quantisation. OLVQ1 adapts `code_rates`, up to the step's rate."""
    cdef bint is_optimised = method == "olvq1", uses_two = method in ("lvq2", "lvq3")
    cdef bint pulls_both = method == "lvq3", is_right
    cdef Py_ssize_t step, row, code, near, second, width = X.shape[1]
    cdef double distance, least, second_least, rate, sign
    with nogil:
        for step in range(shown.shape[0]):
            row, rate = shown[step], step_rates[step]
            near = second = 0
            least = second_least = INFINITY
            for code in range(codes.shape[0]):
                distance = squared_distance(&X[row, 0], &codes[code, 0], width)
                if distance < least:
                    second, second_least, near, least = near, least, code, distance
                elif distance < second_least:
                    second, second_least = code, distance
            is_right = code_labels[near] == labels[row]
            sign = 1 if is_right else -1
            if is_optimised:
                pull(&codes[near, 0], &X[row, 0], sign * code_rates[near], width)
                code_rates[near] = min(rate, code_rates[near] / (1 + sign * code_rates[near]))
            elif not uses_two:
                pull(&codes[near, 0], &X[row, 0], sign * rate, width)
            elif is_right != (code_labels[second] == labels[row]):
                if least > second_least * (1 - window) / (1 + window):
                    pull(&codes[near, 0], &X[row, 0], sign * rate, width)
                    pull(&codes[second, 0], &X[row, 0], -sign * rate, width)
            elif is_right and pulls_both:
                pull(&codes[near, 0], &X[row, 0], epsilon * rate, width)
                pull(&codes[second, 0], &X[row, 0], epsilon * rate, width)


cdef double squared_distance(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    cdef double[8] sums = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef Py_ssize_t block, at
    for block in range(count // 8):
        for at in range(8):
            sums[at] += (a[8 * block + at] - b[8 * block + at]) * (a[8 * block + at] - b[8 * block + at])
    for at in range(count - count % 8, count):
        sums[0] += (a[at] - b[at]) * (a[at] - b[at])
    return sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7]


cdef void pull(double* code, const double* towards, double rate, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(count):
        code[at] += rate * (towards[at] - code[at])
