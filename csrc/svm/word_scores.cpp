#include "svm/word_scores.h"

#include <algorithm>

#include "kernels/words.h"

namespace genoml {
namespace {

constexpr size_t kLettersPerTask = 1 << 15;

class TableScorer {
 public:
  TableScorer(const WordKernel& kernel, const double* table, const Text& text)
      : kernel_(kernel), table_(table), text_(text), finder_(kernel) {}

  double score(Stretch stretch, bool with_norm = true) {
    load(stretch);
    const bool has_norm = kernel_.settings.normalize && with_norm;
    const double scale = has_norm ? kernel_.scale_for(finder_.self_similarity(words_)) : 1;
    double sum = 0;
    for (size_t at = 0; at < words_.count(); ++at) {
      sum += table_[words_.packed[at]] * words_.weights[at];
    }
    return scale * sum;
  }

  // Windows of one sequence that overlap.
  void slide(size_t sequence, const int64_t* offsets, size_t count, size_t width, double* scores) {
    const size_t first = offsets[0], starts = offsets[count - 1] - first + 1;
    const size_t reach = width - kernel_.length + 1, distances = kernel_.worths.size();
    load({sequence, first, starts + width - 1});
    // For each start and distance, how the number of pairs differs from the window before.
    changes_.assign((starts + 1) * distances, 0);
    changes_[0] = reach;
    if (kernel_.settings.normalize) {
      finder_.within(words_, reach, kernel_.limit(), [&](const WordPair& pair) {
        const size_t begin = std::max(pair.second + 1, reach) - reach;
        changes_[begin * distances + pair.distance] += pair.weight;
        changes_[std::min(pair.first + 1, starts) * distances + pair.distance] -= pair.weight;
      });
    }
    sums_.resize(words_.count() + 1);
    for (size_t at = 0; at < words_.count(); ++at) {
      sums_[at + 1] = sums_[at] + table_[words_.packed[at]];
    }
    double pairs[kLongestWord + 1] = {};
    for (size_t window = 0, reached = 0; window < count; ++window) {
      const size_t start = offsets[window] - first;
      double self_similarity = 0;
      for (size_t distance = 0; distance < distances; ++distance) {
        double sum = pairs[distance];
        for (size_t at = reached; at <= start; ++at) sum += changes_[at * distances + distance];
        self_similarity += (pairs[distance] = sum) * kernel_.worths[distance];
      }
      reached = start + 1;
      scores[window] = (sums_[start + reach] - sums_[start]) * kernel_.scale_for(self_similarity);
    }
  }

 private:
  void load(Stretch stretch) {
    words_.load(kernel_, text_, stretch);
    finder_.prefetch_meanwhile(table_, words_);
  }

  const WordKernel& kernel_;
  const double* table_;
  const Text& text_;
  PairFinder finder_;
  Words words_;
  std::vector<double> changes_, sums_;
};

}  // namespace

std::vector<double> score_by_table(const WordKernel& kernel, const double* table, const Text& text,
                                   const Parallel& parallel) {
  std::vector<double> scores(text.sequence_count());
  const size_t grain = sequences_per_task(text, kLettersPerTask);
  parallel.run_ranges(scores.size(), grain, [&](size_t begin, size_t end, size_t) {
    TableScorer scorer(kernel, table, text);
    for (size_t at = begin; at < end; ++at) {
      scores[at] = scorer.score(whole(text, at), !kernel.is_long(text.sequence(at).size()));
    }
  });
  for (size_t at = 0; at < scores.size(); ++at) {
    if (!kernel.is_long(text.sequence(at).size())) continue;
    scores[at] *= kernel.scales(Text({text.sequence(at)}), parallel)[0];
  }
  return scores;
}

std::vector<double> score_windows_by_table(const WordKernel& kernel, const double* table,
                                           const Text& text, const WindowPlaces& places,
                                           size_t width, const Parallel& parallel) {
  const std::vector<int64_t>&sequences = places.sequences, &offsets = places.offsets;
  // Runs of windows so close that sliding is the cheaper way. Centre weights do not slide.
  std::vector<size_t> runs;
  const int64_t longest_step = kernel.is_weighted() ? 0 : width * 2 / 3;
  for (size_t at = 0; at < offsets.size(); ++at) {
    const int64_t step = at > 0 ? offsets[at] - offsets[at - 1] : 0;
    if (step <= 0 || step > longest_step || sequences[at] != sequences[at - 1] ||
        size_t(offsets[at] - offsets[runs.back()]) > std::max(kLettersPerTask / 8, 8 * width)) {
      runs.push_back(at);
    }
  }
  const size_t run_count = runs.size();
  runs.push_back(offsets.size());

  std::vector<double> scores(offsets.size());
  const size_t grain = 1 + 2 * kLettersPerTask / width * run_count / (offsets.size() + 1);
  parallel.run_ranges(run_count, grain, [&](size_t begin, size_t end, size_t) {
    TableScorer scorer(kernel, table, text);
    for (size_t run = begin; run < end; ++run) {
      const size_t first = runs[run], count = runs[run + 1] - first;
      if (count > 1) {
        scorer.slide(sequences[first], &offsets[first], count, width, &scores[first]);
      } else {
        scores[first] = scorer.score({size_t(sequences[first]), size_t(offsets[first]), width});
      }
    }
  });
  return scores;
}

}  // namespace genoml
