"""A Cython extension on the C API: count a motif's sites, without making a table of them."""

cimport genoml


cdef int add_up(const genoml.genoml_hits* hits, void* total) noexcept nogil:
    (<size_t*>total)[0] += hits.count
    return 0


cdef check(genoml.genoml_status status):
    if status != genoml.GENOML_OK:
        raise ValueError(genoml.genoml_error_message().decode())


def count(const double[:, ::1] frequencies, double sites, bytes letters):
    cdef genoml.genoml_motif motif = [&frequencies[0, 0], frequencies.shape[0], sites]
    cdef genoml.genoml_sequence sequence = [letters, len(letters)]
    cdef genoml.genoml_scan_options options = genoml.genoml_default_scan_options()
    cdef genoml.genoml_scanner* scanner
    cdef genoml.genoml_status status
    cdef size_t total = 0
    if frequencies.shape[1] != 4:
        raise ValueError("expected positions x 4 frequencies")
    check(genoml.genoml_scanner_new(&motif, 1, &options, 1, &scanner))
    with nogil:
        status = genoml.genoml_scan(scanner, &sequence, 1, 1, add_up, &total)
        genoml.genoml_scanner_free(scanner)
    check(status)
    return total
