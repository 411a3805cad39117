# The C API for Cython. genoml.h describes each declaration.
from libc.stdint cimport int64_t, uint16_t, uint32_t

cdef extern from "genoml.h" nogil:
    enum:
        GENOML_API_MAJOR
        GENOML_API_MINOR

    ctypedef enum genoml_status:
        GENOML_OK
        GENOML_INVALID_INPUT
        GENOML_OUT_OF_MEMORY
        GENOML_STOPPED
        GENOML_INTERNAL_ERROR

    genoml_status genoml_check_version(int major, int minor)
    const char* genoml_error_message()

    ctypedef enum genoml_alphabet:
        GENOML_DNA
        GENOML_RNA
        GENOML_PROTEIN

    ctypedef struct genoml_sequence:
        const char* letters
        size_t length

    ctypedef struct genoml_scanner

    ctypedef struct genoml_motif:
        const double* frequencies
        size_t width
        double sites

    ctypedef struct genoml_scan_options:
        genoml_alphabet alphabet
        bint both_strands, mask_lowercase
        double pvalue, pseudocount
        const double* background

    ctypedef struct genoml_hits:
        size_t count
        const uint32_t* sequence
        const int64_t* start
        const int64_t* end
        const uint32_t* motif
        const uint32_t* minus
        const double* score
        const double* pvalue

    ctypedef int (*genoml_hit_callback)(const genoml_hits* hits, void* context) noexcept nogil

    genoml_scan_options genoml_default_scan_options()
    genoml_status genoml_scanner_new(
        const genoml_motif* motifs, size_t count, const genoml_scan_options* options, int threads,
        genoml_scanner** scanner)
    void genoml_scanner_free(genoml_scanner* scanner)
    genoml_status genoml_scan(
        const genoml_scanner* scanner, const genoml_sequence* sequences, size_t count, int threads,
        genoml_hit_callback callback, void* context)

    ctypedef struct genoml_kernel

    ctypedef struct genoml_kernel_options:
        genoml_alphabet alphabet
        bint both_strands, normalize

    ctypedef struct genoml_gapped_kmer:
        int l, k, d, kernel_type
        double gamma
        int M
        double H

    genoml_gapped_kmer genoml_default_gapped_kmer()
    genoml_status genoml_kernel_new_gapped_kmer(
        const genoml_gapped_kmer* parameters, const genoml_kernel_options* options,
        genoml_kernel** kernel)
    genoml_status genoml_kernel_new_mismatch(
        int k, int m, const genoml_kernel_options* options, genoml_kernel** kernel)
    genoml_status genoml_kernel_new_weighted_degree(
        int degree, int shift, const genoml_kernel_options* options, genoml_kernel** kernel)
    void genoml_kernel_free(genoml_kernel* kernel)
    genoml_status genoml_gram(
        const genoml_kernel* kernel, const genoml_sequence* x, size_t rows,
        const genoml_sequence* y, size_t columns, int threads, double* values)

    ctypedef struct genoml_svm

    genoml_status genoml_svm_new(
        const genoml_kernel* kernel, const genoml_sequence* support, const double* coefficients,
        size_t count, double bias, int threads, genoml_svm** svm)
    void genoml_svm_free(genoml_svm* svm)
    genoml_status genoml_svm_score(
        const genoml_svm* svm, const genoml_sequence* sequences, size_t count, int threads,
        double* scores)

    ctypedef struct genoml_hmm

    ctypedef struct genoml_track:
        size_t size
        const double* probabilities
        const double* means
        const double* variances

    genoml_status genoml_hmm_new(
        size_t states, const double* start, const double* transitions, const genoml_track* tracks,
        size_t track_count, genoml_hmm** hmm)
    void genoml_hmm_free(genoml_hmm* hmm)
    genoml_status genoml_hmm_viterbi(
        const genoml_hmm* hmm, const double* values, size_t bins, uint16_t* path,
        double* log_probability)
    genoml_status genoml_hmm_posteriors(
        const genoml_hmm* hmm, const double* values, size_t bins, int threads, double* posteriors,
        double* log_likelihood)
