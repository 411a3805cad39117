# cython: boundscheck=False, wraparound=False, cdivision=True
"""The loop over the lines of BED reads and of bedGraph, which have tens of millions."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int64_t
from libc.string cimport memchr, memcmp
from libcpp.string cimport string
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

import numpy as np

ctypedef const char* Place

cdef enum:
    MOST_DIGITS = 15  # which a double holds exactly
    SHORTEST_LINE = 8


cdef inline Place past_tab(Place at, Place end) noexcept nogil:
    while at < end and at[0] != b"\t":
        at += 1
    return at + (at < end)


cdef inline Place past_digits(Place at, Place limit, int64_t* number) noexcept nogil:
    cdef int64_t value = number[0]
    while at < limit and b"0" <= at[0] <= b"9":
        value = 10 * value + (at[0] - ord("0"))
        at += 1
    number[0] = value
    return at


cdef inline Place past_coordinate(Place first, Place end, int64_t* number) noexcept nogil:
    """Past its tab, or `end` if it is anything but digits."""
    number[0] = 0
    cdef Place at = past_digits(first, first + min(end - first, <Py_ssize_t>MOST_DIGITS), number)
    return at + 1 if first < at < end and at[0] == b"\t" else end


cdef inline bint read_strand(Place at, Place end, float* is_minus) noexcept nogil:
    at = past_tab(past_tab(at, end), end)
    if at == end:
        return False
    is_minus[0] = at[0] == b"-"
    return ((at[0] == b"+") | (at[0] == b"-")) and (at + 1 == end or at[1] == b"\t")


cdef inline bint read_value(Place at, Place end, float* value) noexcept nogil:
    cdef bint is_negative = at[0] == b"-"
    cdef int64_t digits = 0, unit = 1
    if end - at > MOST_DIGITS:
        return False
    cdef Place first = at + is_negative
    cdef Place point = past_digits(first, end, &digits)
    at = past_digits(point + 1, end, &digits) if point < end and point[0] == b"." else point
    for _ in range(at - point - 1):
        unit *= 10
    value[0] = (-1.0 if is_negative else 1.0) * digits / unit
    return at == end and point > first


cdef inline bint is_plain(char letter) noexcept nogil:
    """Whether a name may begin or end with it: no space, quote or mark of a comment."""
    return b"#" < letter <= b"~"


def split_intervals(str lines, bint has_strands):
    """Parse the lines that are plain BED with a strand, or plain bedGraph; hand back the others.

    Returns the chromosomes' names; a row each of codes into them, starts and ends; the values, or
    whether the strand is minus; the index and text of each other line; and the number of lines.
    """
    cdef Py_ssize_t size, count = 0, index = 0, name_size = 0, code = 0
    cdef Place line = PyUnicode_AsUTF8AndSize(lines, &size)
    cdef Place stop = line + size
    cdef Place end, at, name = NULL
    cdef int64_t start, finish
    cdef unordered_map[string, Py_ssize_t] codes
    cdef vector[string] names, others
    cdef vector[Py_ssize_t] indices
    cdef string key
    bounds_array = np.empty((3, size // SHORTEST_LINE + 1), np.int64)
    values_array = np.empty(size // SHORTEST_LINE + 1, np.float32)
    cdef int64_t[:, ::1] bounds = bounds_array
    cdef float[::1] values = values_array
    with nogil:
        while line < stop:
            end = <Place>memchr(line, b"\n", stop - line)
            end = end if end != NULL else stop
            if name == NULL or end - line <= name_size or memcmp(line, name, name_size) != 0:
                name, name_size, code = line, past_tab(line, end) - line, -1
            at = past_coordinate(past_coordinate(line + name_size, end, &start), end, &finish)
            if (
                at < end
                and start <= finish
                and is_plain(name[0])
                and is_plain(name[name_size - 2])
                and (
                    read_strand(at, end, &values[count])
                    if has_strands
                    else read_value(at, end, &values[count])
                )
            ):
                if code < 0:
                    key.assign(name, name_size - 1)
                    code = codes[key] - 1
                if code < 0:
                    code = names.size()
                    names.push_back(key)
                    codes[key] = code + 1
                bounds[0, count], bounds[1, count], bounds[2, count] = code, start, finish
                count += 1
            else:
                indices.push_back(index)
                others.push_back(string(line, end - line))
                name = NULL
            line = end + 1
            index += 1
    return names, bounds_array[:, :count], values_array[:count], zip(indices, others), index
