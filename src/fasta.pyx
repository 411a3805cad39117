# cython: boundscheck=False, wraparound=False
"""The byte-level loop of the FASTA reader."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.string cimport memchr, memcpy
from libcpp.vector cimport vector

from genoml_fast.errors import InputError

cdef Py_ssize_t LONG_RECORD = 1 << 16  # worth the wait to get the GIL back


cdef Py_ssize_t find(const char* text, Py_ssize_t begin, Py_ssize_t end, char byte) noexcept nogil:
    cdef const char* found = <const char*>memchr(text + begin, byte, end - begin)
    return found - text if found else end


cdef inline bint is_space(unsigned char byte) noexcept nogil:
    return (byte == 32) | (<unsigned char>(byte - 9) <= 4)


cdef Py_ssize_t copy_letters(
    const char* text, Py_ssize_t begin, Py_ssize_t end, char* out
) noexcept nogil:
    """Copy without white space: by whole lines, and byte by byte only if that left any."""
    cdef Py_ssize_t size = 0, kept = 0, line_end, at
    cdef unsigned char spaces = 0
    while begin < end:
        line_end = find(text, begin, end, b"\n")
        memcpy(out + size, text + begin, line_end - begin)
        size += line_end - begin - (line_end > begin and text[line_end - 1] == b"\r")
        begin = line_end + 1
    for at in range(size):
        spaces |= is_space(out[at])
    if not spaces:
        return size
    for at in range(size):
        out[kept] = out[at]
        kept += not is_space(out[at])
    return kept


def split_records(bytes chunk, unsigned char previous):
    """Split FASTA text into names, letters and an unfinished last header line.

    The letters have one more item than the names: the first is what precedes the first header.
    A name is its header's first word. `previous` is the byte before the chunk.
    """
    cdef const char* text = PyBytes_AS_STRING(chunk)
    cdef Py_ssize_t end = len(chunk), begin = 0, header, name, name_end, size
    cdef vector[char] scratch
    cdef list names = [], letters = []
    while True:
        header = find(text, begin, end, b">")
        if <Py_ssize_t>scratch.size() <= header - begin:
            scratch.resize(header - begin + 1)
        if header - begin > LONG_RECORD:
            with nogil:
                size = copy_letters(text, begin, header, scratch.data())
        else:
            size = copy_letters(text, begin, header, scratch.data())
        letters.append(PyBytes_FromStringAndSize(scratch.data(), size))

        if header < end and not is_space(text[header - 1] if header else previous):
            raise InputError("a '>' stands inside a line; were files joined without a line break?")
        begin = header
        while begin < end and text[begin] != b"\n" and text[begin] != b"\r":
            begin += 1
        if begin == end:
            return names, letters, chunk[header:]
        name = header + 1
        while name < begin and is_space(text[name]):
            name += 1
        name_end = name
        while name_end < begin and not is_space(text[name_end]):
            name_end += 1
        names.append(text[name:name_end].decode())
