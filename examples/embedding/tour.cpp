// Each engine of genoml-fast, through its C API.
#include <genoml.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

constexpr int kThreads = 2;

void check(genoml_status status) {
  if (status == GENOML_OK) return;
  std::fprintf(stderr, "genoml: %s\n", genoml_error_message());
  std::exit(1);
}

genoml_sequence sequence(std::string_view letters) { return {letters.data(), letters.size()}; }

void scan() {
  const double gata[] = {0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0};
  const genoml_motif motif{gata, 4, 20};
  genoml_scan_options options = genoml_default_scan_options();
  options.pvalue = 0.005;
  genoml_scanner* scanner;
  check(genoml_scanner_new(&motif, 1, &options, kThreads, &scanner));
  const genoml_sequence dna = sequence("CCGATACCTATCC");
  const auto print = [](const genoml_hits* hits, void*) {
    for (size_t at = 0; at < hits->count; ++at) {
      std::printf("hit %ld %c %.2f\n", long(hits->start[at]), "+-"[hits->minus[at]],
                  hits->score[at]);
    }
    return 0;
  };
  check(genoml_scan(scanner, &dna, 1, kThreads, print, nullptr));
  genoml_scanner_free(scanner);
}

void classify() {
  const genoml_kernel_options options{GENOML_DNA, false, true};
  genoml_kernel* spectrum;
  check(genoml_kernel_new_mismatch(2, 0, &options, &spectrum));
  const genoml_sequence support[] = {sequence("ACACA"), sequence("ACGTT")};
  double gram[4];
  check(genoml_gram(spectrum, support, 2, support, 2, kThreads, gram));
  std::printf("kernel %.3f\n", gram[1]);

  const double coefficients[] = {1, -1};
  genoml_svm* svm;
  check(genoml_svm_new(spectrum, support, coefficients, 2, 0.5, kThreads, &svm));
  double score;
  check(genoml_svm_score(svm, support, 1, kThreads, &score));
  std::printf("score %.3f\n", score);
  genoml_svm_free(svm);
  genoml_kernel_free(spectrum);
}

void segment() {
  const double start[] = {0.5, 0.5}, transitions[] = {0.9, 0.1, 0.1, 0.9};
  const double mark[] = {0.9, 0.1, 0.2, 0.8}, ones[] = {1, 1}, means[] = {0, 3};
  const genoml_track tracks[] = {{2, mark, nullptr, nullptr}, {1, ones, means, ones}};
  genoml_hmm* hmm;
  check(genoml_hmm_new(2, start, transitions, tracks, 2, &hmm));
  const double values[] = {0, 0.1, 0, -0.4, 1, 2.5, NAN, 3.2};
  uint16_t path[4];
  check(genoml_hmm_viterbi(hmm, values, 4, path, nullptr));
  std::printf("path %d %d %d %d\n", path[0], path[1], path[2], path[3]);
  genoml_hmm_free(hmm);
}

}  // namespace

int main() {
  check(genoml_check_version(GENOML_API_MAJOR, GENOML_API_MINOR));
  scan();
  classify();
  segment();
}
