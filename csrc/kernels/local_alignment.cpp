#include "kernels/local_alignment.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "common/buffer.h"

namespace genoml {

class LocalAlignmentKernel::Block : public ColumnBlock {
 public:
  Block(const LocalAlignmentKernel& kernel, const Codes& x, const Codes& y)
      : kernel_(kernel), x_(x), y_(y) {}

  void load(size_t first, size_t count) override {
    // Lanes are padded to their longest sequence, so those of like length go together.
    std::vector<size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](size_t a, size_t b) { return y_[first + a].size() > y_[first + b].size(); });
    scratch_.reserve(3 * kAlignmentLanes * y_[first + order[0]].size() + 1);
    groups_.resize(divide_up(count, kAlignmentLanes));
    const size_t letters = kernel_.settings.encoding.size + 1;
    for (size_t rank = 0; rank < count; ++rank) {
      Group& group = groups_[rank / kAlignmentLanes];
      const std::vector<uint8_t>& codes = y_[first + order[rank]];
      const size_t lane = rank % kAlignmentLanes;
      if (lane == 0) {
        group.columns.clear();
        group.length = codes.size();
        group.profile.assign(letters * group.length * kAlignmentLanes, 0);
      }
      group.columns.push_back(order[rank]);
      for (size_t letter = 0; letter < letters; ++letter) {
        for (size_t at = 0; at < codes.size(); ++at) {
          group.profile[(letter * group.length + at) * kAlignmentLanes + lane] =
              kernel_.factors_[letter * letters + codes[at]];
        }
      }
    }
  }

  void compare(size_t row, double* similarities) override {
    add_strand(x_[row], similarities);
    if (kernel_.settings.both_strands) add_strand(reverse_complement(x_[row]), similarities);
  }

 private:
  struct Group {
    std::vector<size_t> columns;
    size_t length;
    std::vector<double> profile;
  };

  void add_strand(const std::vector<uint8_t>& x, double* similarities) {
    for (const Group& group : groups_) {
      double sums[kAlignmentLanes];
      kernel_.simd.sum_alignments(x.data(), x.size(), group.profile.data(), group.length,
                                  kernel_.gaps_, scratch_.data(), sums);
      for (size_t lane = 0; lane < group.columns.size(); ++lane) {
        const double logarithm =
            std::isfinite(sums[lane])
                ? std::log(sums[lane])
                : kernel_.simd.log_sum_alignments(x.data(), x.size(), &group.profile[lane],
                                                  group.length, kernel_.gaps_, scratch_.data());
        similarities[group.columns[lane]] += logarithm / kernel_.beta_;
      }
    }
  }

  const LocalAlignmentKernel& kernel_;
  const Codes& x_;
  const Codes& y_;
  std::vector<Group> groups_;
  Buffer<double> scratch_;
};

LocalAlignmentKernel::LocalAlignmentKernel(const KernelSettings& settings,
                                           const AlignmentScores& scores)
    : BlockKernel(settings),
      gaps_{std::exp(-scores.beta * scores.gap_open), std::exp(-scores.beta * scores.gap_extend)},
      beta_(scores.beta) {
  const size_t letters = settings.encoding.size + 1;
  if (scores.substitutions.size() != letters * letters) {
    throw std::invalid_argument("the substitution scores do not fit the alphabet");
  }
  for (double score : scores.substitutions) {
    factors_.push_back(std::exp(beta_ * score));
    if (!std::isfinite(factors_.back())) {
      throw std::invalid_argument("beta times a substitution score must be below 700");
    }
  }
}

std::unique_ptr<ColumnBlock> LocalAlignmentKernel::make_block(const Codes& x,
                                                              const Codes& y) const {
  return std::make_unique<Block>(*this, x, y);
}

}  // namespace genoml
