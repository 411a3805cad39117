# cython: boundscheck=False, wraparound=False, cdivision=True
"""The loop over the records of a BAM file (section 4.2 of the SAM specification)."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

import numpy as np


cdef packed struct Record:
    uint32_t size_of_rest
    int32_t chrom, start
    uint8_t name_size, quality
    uint16_t bin, operations, flags
    uint32_t bases
    int32_t mate_chrom, mate_start, span


cdef enum:
    ALONG_REFERENCE = 0b110001101  # a bit for each of the operations M, D, N, = and X


def split_records(const uint8_t[::1] content):
    """Rows of the whole records' flags, chromosomes, starts, ends and spans; and their bytes."""
    cdef size_t size = content.shape[0], at = 0, count = 0, cigar, step
    cdef Record record
    cdef uint32_t operation
    cdef int64_t end
    result = np.empty((5, size // sizeof(Record)), np.int64)
    cdef int64_t[:, ::1] rows = result
    with nogil:
        while at + sizeof(Record) <= size:
            memcpy(&record, &content[at], sizeof(Record))
            cigar = sizeof(Record) + record.name_size
            if cigar + 4 * record.operations > <size_t>record.size_of_rest + 4:
                raise ValueError("a record is shorter than its parts")
            if at + 4 + record.size_of_rest > size:
                break
            end = record.start
            for step in range(record.operations):
                memcpy(&operation, &content[at + cigar + 4 * step], 4)
                end += (operation >> 4) * (ALONG_REFERENCE >> (operation & 15) & 1)
            rows[0, count], rows[1, count] = record.flags, record.chrom
            rows[2, count], rows[3, count], rows[4, count] = record.start, end, record.span
            count += 1
            at += <size_t>record.size_of_rest + 4
    return result[:, :count], at
