# cython: boundscheck=False, wraparound=False, cdivision=True
"""The plain rows of a matrix in text. What is not plain is left to Python."""

from cpython.conversion cimport PyOS_string_to_double
from libc.math cimport NAN, isfinite
from libc.stdint cimport uint8_t, uint64_t

cdef double[23] POWERS
POWERS[:] = [float(10 ** int(exponent)) for exponent in list(range(23))]


def split_numbers(bytes line, char separator, const uint8_t[::1] is_text, double[::1] numbers):
    """Fill `numbers` from the columns that are not text, and return the others; or else None."""
    cdef const char* at = line
    cdef const char* end = at + len(line)
    cdef const char* begin
    cdef Py_ssize_t column, filled = 0
    cdef bint is_quoted
    texts = []
    for column in range(is_text.shape[0]):
        if column:
            if at == end or at[0] != separator:
                return None
            at += 1
        if is_text[column]:
            is_quoted = at[0] == b'"'
            at += is_quoted
            begin = at
            while at < end and at[0] != b'"' and (is_quoted or at[0] != separator):
                at += 1
            if is_quoted and at == end:
                return None
            texts.append(begin[: at - begin].decode().strip())
            at += is_quoted
        else:
            if filled == numbers.shape[0]:
                return None
            at = read_number(at, &numbers[filled])
            if at == NULL:
                return None
            filled += 1
    return texts if at == end else None


cdef const char* read_number(const char* at, double* number) except? NULL:
    """Returns its end. Nothing, NA and NaN are NaN. The text ends in a 0 byte, as bytes do."""
    cdef const char* begin = at
    cdef char* end
    cdef uint64_t digits = 0
    cdef Py_ssize_t count = 0, decimals = 0
    at += at[0] == b"-"
    while b"0" <= at[0] <= b"9":
        digits, count, at = 10 * digits + (at[0] - 48), count + 1, at + 1
    if at[0] == b".":
        at += 1
        while b"0" <= at[0] <= b"9":
            digits, decimals, at = 10 * digits + (at[0] - 48), decimals + 1, at + 1
    if count + decimals == 0:
        number[0] = NAN
        if begin[0] == b"N" and begin[1] == b"A":
            return begin + 2
        return begin + 3 * (begin[0] == b"N" and begin[1] == b"a" and begin[2] == b"N")
    if count + decimals <= 19 and digits < (<uint64_t>1 << 53) and at[0] != b"e" and at[0] != b"E":
        # Both operands are exact, so the quotient is the nearest double (Clinger 1990).
        number[0] = (-1.0 if begin[0] == b"-" else 1.0) * digits / POWERS[decimals]
        return at
    number[0] = PyOS_string_to_double(begin, &end, NULL)
    return end if isfinite(number[0]) else NULL
