#include <cmath>

#include "api/boundary.h"
#include "motifs/frequencies.h"
#include "motifs/scanner.h"

using namespace genoml;

struct genoml_scanner {
  Scanner scanner;
};

namespace {

constexpr size_t kHitsPerBatch = 1 << 18, kLettersPerBatch = 1 << 23;

std::vector<double> log_odds_of(const genoml_motif& motif, const std::vector<double>& background,
                                double pseudocount) {
  const size_t letters = background.size();
  require(motif.width >= 1 && motif.width <= kMaxMotifWidth, "a motif has 1 to 1024 positions");
  require(motif.sites > 0, "a motif's sites must be above 0");
  require_shares(motif.frequencies, motif.width, letters, "each row of a motif");
  std::vector<double> scores(motif.frequencies, motif.frequencies + motif.width * letters);
  for (size_t at = 0; at < scores.size(); ++at) {
    const double expected = background[at % letters];
    require(scores[at] > 0 || pseudocount > 0, "a frequency of 0 needs a pseudocount");
    scores[at] = std::log2(smoothed(scores[at], motif.sites, expected, pseudocount) / expected);
  }
  return scores;
}

}  // namespace

genoml_scan_options genoml_default_scan_options(void) {
  return {GENOML_DNA, true, false, 1e-4, 0.1, nullptr};
}

genoml_status genoml_scanner_new(const genoml_motif* motifs, size_t count,
                                 const genoml_scan_options* options, int threads,
                                 genoml_scanner** scanner) {
  return made(scanner, [&] {
    require_pointers({motifs, options});
    require(count >= 1 && count <= kMaxMotifs, "a scanner takes 1 to 200,000 motifs");
    require(options->pvalue > 0 && options->pvalue <= 1, "a p-value is above 0 and at most 1");
    require(options->pseudocount >= 0, "the pseudocount must be 0 or more");
    const Encoding encoding = encoding_of(options->alphabet, options->mask_lowercase);
    require(encoding.size == 4 || !options->both_strands, "a protein has one strand");
    std::vector<double> background(encoding.size, 1.0 / encoding.size);
    if (options->background) {
      require_shares(options->background, 1, encoding.size, "the background");
      background.assign(options->background, options->background + encoding.size);
    }
    background = scoring_background(background, options->both_strands);

    std::vector<std::vector<double>> log_odds;
    for (size_t at = 0; at < count; ++at) {
      about("motif", at,
            [&] { log_odds.push_back(log_odds_of(motifs[at], background, options->pseudocount)); });
    }
    const Parallel parallel = parallel_of(threads);
    const Threshold threshold{Threshold::Kind::pvalue, options->pvalue};
    const auto library = std::make_shared<Library>(log_odds, background, encoding, Unknown::skip,
                                                   threshold, std::nullopt, parallel);
    return new genoml_scanner{
        Scanner(library, options->both_strands, INFINITY, chosen_instruction_set(), parallel)};
  });
}

void genoml_scanner_free(genoml_scanner* scanner) { delete scanner; }

genoml_status genoml_scan(const genoml_scanner* handle, const genoml_sequence* sequences,
                          size_t count, int threads, genoml_hit_callback callback, void* context) {
  return guarded([&] {
    require(handle && callback, "a scan needs a scanner and a callback");
    const Scanner& scanner = handle->scanner;
    const Text text = text_of(sequences, count);
    const Parallel parallel = parallel_of(threads);
    const size_t stride =
        std::min<double>(kLettersPerBatch, 1 + kHitsPerBatch / (scanner.hit_rate() + 1e-9));
    Buffer<uint32_t> codes;
    Buffer<int64_t> places;
    Buffer<double> numbers;
    for (size_t begin = 0; begin < text.length();) {
      const size_t end = std::min(text.length(), begin + stride);
      const Hits hits = scanner.scan(text, begin, end, nullptr, 2 * kHitsPerBatch, parallel);
      begin = hits.end;
      const size_t size = hits.count();
      if (size == 0) continue;
      uint32_t* code = codes.reserve(3 * size);
      int64_t* place = places.reserve(2 * size);
      double* number = numbers.reserve(2 * size);
      const HitColumns own{code,   place,         place + size, code + size, code + 2 * size,
                           number, number + size, nullptr,      nullptr};
      hits.fill(scanner.library(), text, nullptr, own, parallel);
      const genoml_hits batch{size,      own.sequence, own.start, own.end,
                              own.motif, own.minus,    own.score, own.pvalue};
      if (callback(&batch, context) != 0) throw Stopped();
    }
  });
}
