/* The C API of genoml-fast: motif scanning, string kernels, SVM scores and HMM decoding.
 *
 * A function that can fail returns a status, and `genoml_error_message` then says why. Nothing is
 * printed, and no exception escapes. Handles copy what they are made from and never change, so
 * threads may share them. `threads` is how many a call may use, at least 1; results do not depend
 * on it. Matrices are stored row by row. Coordinates are 0-based and half-open. */
#ifndef GENOML_H
#define GENOML_H

#include <stddef.h>
#include <stdint.h>

/* Within a major version, functions are only added, and no struct changes. */
#define GENOML_API_MAJOR 1
#define GENOML_API_MINOR 0

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum {
  GENOML_OK,
  GENOML_INVALID_INPUT,
  GENOML_OUT_OF_MEMORY,
  GENOML_STOPPED, /* by a callback */
  GENOML_INTERNAL_ERROR
} genoml_status;

/* Pass the two macros, to learn whether the loaded library serves this header. */
genoml_status genoml_check_version(int major, int minor);

/* Of this thread's last failure. It is valid until the next. */
const char* genoml_error_message(void);

/* The letters are ACGT, ACGU and ACDEFGHIKLMNPQRSTVWY, in either case. N and other ambiguity codes
 * are unknown letters. Anything else, such as a newline, is invalid input. */
typedef enum { GENOML_DNA, GENOML_RNA, GENOML_PROTEIN } genoml_alphabet;

typedef struct {
  const char* letters; /* they need no terminator */
  size_t length;
} genoml_sequence;

/* Motifs */

typedef struct genoml_scanner genoml_scanner;

typedef struct {
  const double* frequencies; /* width x letters; each row sums to 1 */
  size_t width;
  double sites; /* how many the frequencies were counted from */
} genoml_motif;

typedef struct {
  genoml_alphabet alphabet;
  int both_strands;
  int mask_lowercase;
  double pvalue;
  double pseudocount;
  const double* background; /* a frequency for each letter, or NULL for uniform */
} genoml_scan_options;

/* Columns of `count` hits, which are valid during the callback. */
typedef struct {
  size_t count;
  const uint32_t* sequence;
  const int64_t* start;
  const int64_t* end;
  const uint32_t* motif;
  const uint32_t* minus;
  const double* score; /* in bits */
  const double* pvalue;
} genoml_hits;

/* Called on the caller's thread. Anything but 0 stops the scan. */
typedef int (*genoml_hit_callback)(const genoml_hits* hits, void* context);

/* DNA on both strands, a p-value of 1e-4, a pseudocount of 0.1 and a uniform background. */
genoml_scan_options genoml_default_scan_options(void);

genoml_status genoml_scanner_new(const genoml_motif* motifs, size_t count,
                                 const genoml_scan_options* options, int threads,
                                 genoml_scanner** scanner);
void genoml_scanner_free(genoml_scanner* scanner);

/* Hits come in bounded batches, by sequence, start, motif and strand. Windows with an unknown
 * letter are skipped. A motif too short to reach the p-value has no hits. */
genoml_status genoml_scan(const genoml_scanner* scanner, const genoml_sequence* sequences,
                          size_t count, int threads, genoml_hit_callback callback, void* context);

/* String kernels. Their parameters are those of the Python classes. */

typedef struct genoml_kernel genoml_kernel;

typedef struct {
  genoml_alphabet alphabet;
  int both_strands;
  int normalize;
} genoml_kernel_options;

typedef struct {
  int l, k, d, kernel_type;
  double gamma;
  int M;
  double H;
} genoml_gapped_kmer;

/* LS-GKM's defaults. It also reads both strands and normalises. */
genoml_gapped_kmer genoml_default_gapped_kmer(void);

genoml_status genoml_kernel_new_gapped_kmer(const genoml_gapped_kmer* parameters,
                                            const genoml_kernel_options* options,
                                            genoml_kernel** kernel);
/* With m = 0, this is the spectrum kernel. */
genoml_status genoml_kernel_new_mismatch(int k, int m, const genoml_kernel_options* options,
                                         genoml_kernel** kernel);
genoml_status genoml_kernel_new_weighted_degree(int degree, int shift,
                                                const genoml_kernel_options* options,
                                                genoml_kernel** kernel);
void genoml_kernel_free(genoml_kernel* kernel);

/* Writes `rows` x `columns` values. Passing the same array twice halves the work. */
genoml_status genoml_gram(const genoml_kernel* kernel, const genoml_sequence* x, size_t rows,
                          const genoml_sequence* y, size_t columns, int threads, double* values);

/* SVMs with one score: the bias, plus each support vector's coefficient times the kernel. */

typedef struct genoml_svm genoml_svm;

genoml_status genoml_svm_new(const genoml_kernel* kernel, const genoml_sequence* support,
                             const double* coefficients, size_t count, double bias, int threads,
                             genoml_svm** svm);
void genoml_svm_free(genoml_svm* svm);

genoml_status genoml_svm_score(const genoml_svm* svm, const genoml_sequence* sequences,
                               size_t count, int threads, double* scores);

/* Hidden Markov models whose tracks are independent given the state. */

typedef struct genoml_hmm genoml_hmm;

/* Without means, the track takes the values 0 to `size` - 1, with these probabilities. With them,
 * it is a mixture of `size` Gaussians, with these weights. Each array is states x `size`. */
typedef struct {
  size_t size;
  const double* probabilities;
  const double* means;
  const double* variances;
} genoml_track;

genoml_status genoml_hmm_new(size_t states, const double* start, const double* transitions,
                             const genoml_track* tracks, size_t track_count, genoml_hmm** hmm);
void genoml_hmm_free(genoml_hmm* hmm);

/* `values` is bins x tracks, with NaN where missing. Data of probability 0 are invalid input.
 * The place for the logarithm may be NULL. */
genoml_status genoml_hmm_viterbi(const genoml_hmm* hmm, const double* values, size_t bins,
                                 uint16_t* path, double* log_probability);
/* `posteriors` is bins x states, or NULL for the likelihood alone. */
genoml_status genoml_hmm_posteriors(const genoml_hmm* hmm, const double* values, size_t bins,
                                    int threads, double* posteriors, double* log_likelihood);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
