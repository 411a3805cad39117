#include "kernels/word_kernel.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "kernels/masks.h"
#include "kernels/profiles.h"
#include "kernels/words.h"

namespace genoml {
namespace {

std::vector<uint8_t> weights_by_distance(CentreWeights centre) {
  constexpr double kLongestHalfLife = 1e6;
  if (centre.peak < 1 || !(centre.half_life > 0 && centre.half_life <= kLongestHalfLife)) {
    throw std::invalid_argument("the centre weights are out of range");
  }
  std::vector<uint8_t> weights;
  while (true) {
    const double decayed = centre.peak * std::exp2(-double(weights.size()) / centre.half_life);
    const uint8_t weight = std::min<double>(centre.peak, std::floor(decayed) + 1);
    if (weight == 1) return weights;
    weights.push_back(weight);
  }
}

class PairBlock : public ColumnBlock {
 public:
  PairBlock(const WordKernel& kernel, const Text& x, const Text& y)
      : kernel_(kernel), x_(x), y_(y), finder_(kernel) {}

  void load(size_t first, size_t count) override {
    columns_.resize(count);
    for (size_t at = 0; at < count; ++at) columns_[at].load(kernel_, y_, whole(y_, first + at));
  }

  void compare(size_t row, double* similarities) override {
    row_.load(kernel_, x_, whole(x_, row));
    for (const Words& column : columns_) *similarities++ += finder_.similarity(row_, column);
  }

 private:
  const WordKernel& kernel_;
  const Text& x_;
  const Text& y_;
  PairFinder finder_;
  Words row_;
  std::vector<Words> columns_;
};

}  // namespace

double binomial(size_t count, size_t chosen) {
  double ways = chosen <= count;
  for (size_t at = 0; at < chosen; ++at) ways = ways * (count - at) / (at + 1);
  return ways;
}

WordKernel::WordKernel(const KernelSettings& settings, size_t length, std::vector<double> worths,
                       CentreWeights centre, GramMethod method)
    : StringKernel(settings),
      length(length),
      letter_bits(settings.encoding.size == 4 ? 2 : 5),
      worths(std::move(worths)),
      centre_weights(weights_by_distance(centre)),
      method_(method) {
  if (length < 1 || length * letter_bits > 64 || this->worths.empty() || limit() > length) {
    throw std::invalid_argument("the word length or the number of mismatches is out of range");
  }
  long_from_ = std::max(2000.0, 2 * mask_cost_per_letter(*this) / pair_cost());
}

// Of comparing two words on every strand.
double WordKernel::pair_cost() const {
  const double letters = settings.encoding.size;
  double share_near = 0;
  for (size_t distance = 0; distance <= limit(); ++distance) {
    share_near += binomial(length, distance) * std::pow(letters - 1, distance);
  }
  return strands() * (0.03 + 8 * share_near / std::pow(letters, length));
}

std::vector<double> WordKernel::self_similarities(const Text& text,
                                                  const Parallel& parallel) const {
  std::vector<double> similarities(text.sequence_count());
  const size_t grain = sequences_per_task(text, 1 << 15);
  parallel.run_ranges(similarities.size(), grain, [&](size_t begin, size_t end, size_t) {
    PairFinder finder(*this);
    Words words;
    for (size_t index = begin; index < end; ++index) {
      if (is_long(text.sequence(index).size())) continue;
      words.load(*this, text, whole(text, index));
      similarities[index] = finder.self_similarity(words);
    }
  });
  for (size_t index = 0; index < similarities.size(); ++index) {
    if (!is_long(text.sequence(index).size())) continue;
    similarities[index] = self_similarity_by_masks(*this, text, index, parallel);
  }
  return similarities;
}

std::pair<double, GramMethod> WordKernel::choose(const Text& x, const Text& y) const {
  const double letter_pairs = double(x.length()) * y.length() / (&x == &y ? 2 : 1);
  const std::pair<double, GramMethod> costs[] = {
      {pair_cost() * letter_pairs, GramMethod::pairs},
      {mask_gram_cost(*this, x, y), GramMethod::masks},
      {profile_gram_cost(*this, x, y), GramMethod::profiles}};
  for (const auto& cost : costs) {
    if (cost.second == method_ && std::isfinite(cost.first)) return cost;
  }
  return *std::min_element(std::begin(costs), std::end(costs));
}

double WordKernel::gram_cost(const Text& x, const Text& y) const { return choose(x, y).first; }

void WordKernel::fill(const Text& x, const Text& y, const Gram& gram,
                      const Parallel& parallel) const {
  const auto [cost, method] = choose(x, y);
  if (method == GramMethod::masks) return fill_by_masks(*this, x, y, gram, parallel);
  if (method == GramMethod::profiles) return fill_by_profiles(*this, x, y, gram, parallel);
  gram.fill([&] { return std::make_unique<PairBlock>(*this, x, y); },
            kNanosecondsPerTask * gram.cells() / (kBlockColumns * cost), parallel);
}

}  // namespace genoml
