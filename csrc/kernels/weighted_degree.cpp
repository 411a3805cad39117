#include "kernels/weighted_degree.h"

#include <algorithm>
#include <stdexcept>

#include "common/cancellation.h"

namespace genoml {

static_assert(kShortLanes == kBlockColumns);

class WeightedDegreeKernel::Block : public ColumnBlock {
 public:
  Block(const WeightedDegreeKernel& kernel, const Codes& x, const Codes& y)
      : kernel_(kernel), x_(x), y_(y) {}

  void load(size_t first, size_t count) override {
    constexpr uint16_t kMatchesNothing = 0xFFFF;
    length_ = y_[first].size();
    letters_.assign(length_ * kShortLanes, kMatchesNothing);
    for (size_t lane = 0; lane < count; ++lane) {
      const std::vector<uint8_t>& codes = checked(y_[first + lane]);
      for (size_t at = 0; at < length_; ++at) {
        if (codes[at] < kernel_.settings.encoding.size)
          letters_[at * kShortLanes + lane] = codes[at];
      }
    }
  }

  void compare(size_t row, double* similarities) override {
    add_strand(checked(x_[row]).data(), similarities);
    if (kernel_.settings.both_strands) add_strand(reverse_complement(x_[row]).data(), similarities);
  }

 private:
  const std::vector<uint8_t>& checked(const std::vector<uint8_t>& codes) const {
    if (codes.size() == length_) return codes;
    throw std::invalid_argument("the weighted-degree kernel needs sequences of one length");
  }

  void add_strand(const uint8_t* x, double* sums) const {
    const size_t degree = kernel_.degree_;
    const double unit = 2.0 / (degree * (degree + 1));
    const auto add = kernel_.simd.add_match_runs;
    add(x, letters_.data(), length_, degree, unit, sums);
    for (size_t shift = 1; shift <= kernel_.shift_ && shift < length_; ++shift) {
      if (shift % 64 == 0) poll_cancellation();
      const double weight = unit / (2 * (shift + 1));
      add(x + shift, letters_.data(), length_ - shift, degree, weight, sums);
      add(x, letters_.data() + shift * kShortLanes, length_ - shift, degree, weight, sums);
    }
  }

  const WeightedDegreeKernel& kernel_;
  const Codes& x_;
  const Codes& y_;
  size_t length_ = 0;
  std::vector<uint16_t> letters_;
};

WeightedDegreeKernel::WeightedDegreeKernel(const KernelSettings& settings, size_t degree,
                                           size_t shift)
    : BlockKernel(settings), degree_(degree), shift_(shift) {
  if (degree < 1 || degree > kHighestDegree) {
    throw std::invalid_argument("the degree must be from 1 to 255");
  }
}

std::unique_ptr<ColumnBlock> WeightedDegreeKernel::make_block(const Codes& x,
                                                              const Codes& y) const {
  return std::make_unique<Block>(*this, x, y);
}

}  // namespace genoml
