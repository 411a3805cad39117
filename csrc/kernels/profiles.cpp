#include "kernels/profiles.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/buffer.h"
#include "kernels/word_list.h"

namespace genoml {
namespace {

constexpr size_t kMostWordBits = 18;

// What turns a word into each of its neighbours by exclusive or, by distance.
using Changes = std::vector<std::vector<uint32_t>>;

Changes changes_of(const WordKernel& kernel) {
  Changes changes(kernel.limit() + 1);
  changes[0] = {0};
  for (size_t letter = 0; letter < kernel.length; ++letter) {
    for (size_t distance = kernel.limit(); distance > 0; --distance) {
      for (uint32_t fewer : changes[distance - 1]) {
        for (uint32_t change = 1; change >> kernel.letter_bits == 0; ++change) {
          changes[distance].push_back(fewer | change << letter * kernel.letter_bits);
        }
      }
    }
  }
  return changes;
}

struct Rows {
  std::vector<uint32_t> words;
  std::vector<size_t> begins;
};

class ProfileBlock : public ColumnBlock {
 public:
  ProfileBlock(const WordKernel& kernel, const Changes& changes, const Rows& x, const Text& y)
      : kernel_(kernel),
        changes_(changes),
        x_(x),
        y_(y),
        size_(round_up(size_t{1} << kernel.length * kernel.letter_bits, 8)),
        stride_(size_ + kShortLanes),
        table_(size_ * kShortLanes),
        columns_(stride_ * kShortLanes) {}

  // Each column is counted apart, where it stays in cache, and then they are interleaved.
  void load(size_t first, size_t count) override {
    WordList list;
    list.add(kernel_, y_, first, first + count);
    for (size_t lane = 0; lane < kShortLanes; ++lane) {
      uint16_t* column = &columns_[lane * stride_];
      std::fill_n(column, size_, 0);
      if (lane >= count) continue;
      for (size_t at = list.begins[lane]; at < list.begins[lane + 1]; ++at) {
        add_neighbours(list.words[at], column);
      }
    }
    largest_ = kernel_.simd.interleave(columns_.data(), stride_, size_, table_.data());
  }

  void compare(size_t row, double* similarities) override {
    const size_t begin = x_.begins[row];
    kernel_.simd.add_profile_rows(table_.data(), largest_, x_.words.data() + begin,
                                  x_.begins[row + 1] - begin, similarities);
  }

 private:
  void add_neighbours(uint32_t word, uint16_t* column) const {
    for (size_t distance = 0; distance < changes_.size(); ++distance) {
      const uint16_t worth = kernel_.worths[distance];
      const uint32_t* change = changes_[distance].data();
      const uint32_t* end = change + changes_[distance].size();
      for (; change + 6 <= end; change += 6) {
        uint32_t neighbours[6];
        for (size_t at = 0; at < 6; ++at) neighbours[at] = word ^ change[at];
        for (uint32_t neighbour : neighbours) column[neighbour] += worth;
      }
      for (; change < end; ++change) column[word ^ *change] += worth;
    }
  }

  const WordKernel& kernel_;
  const Changes& changes_;
  const Rows& x_;
  const Text& y_;
  const size_t size_, stride_;
  Buffer<uint16_t> table_, columns_;
  uint16_t largest_ = 0;
};

}  // namespace

double profile_gram_cost(const WordKernel& kernel, const Text& x, const Text& y) {
  constexpr double kNever = std::numeric_limits<double>::infinity();
  const size_t bits = kernel.length * kernel.letter_bits;
  if (bits > kMostWordBits || kernel.is_weighted()) return kNever;
  const size_t longest = y.longest();
  double neighbours = 0;
  for (size_t distance = 0; distance <= kernel.limit(); ++distance) {
    const double worth = kernel.worths[distance];
    if (worth < 0 || worth != std::floor(worth)) return kNever;
    if (worth * longest * kernel.strands() > UINT16_MAX) return kNever;
    const double changes = (1 << kernel.letter_bits) - 1;
    neighbours += binomial(kernel.length, distance) * std::pow(changes, distance);
  }
  const double blocks = divide_up(y.sequence_count(), kBlockColumns);
  const double per_row_read = bits <= 12 ? 1 : 3;
  return blocks * (8 << bits) + 0.7 * neighbours * kernel.strands() * y.length() +
         blocks * per_row_read * x.length() / (&x == &y ? 2 : 1);
}

void fill_by_profiles(const WordKernel& kernel, const Text& x, const Text& y, const Gram& gram,
                      const Parallel& parallel) {
  WordList list;
  list.add(kernel, x, 0, gram.rows, true);
  const Rows rows{{list.words.begin(), list.words.end()}, std::move(list.begins)};
  const Changes changes = changes_of(kernel);
  gram.fill([&] { return std::make_unique<ProfileBlock>(kernel, changes, rows, y); },
            sequences_per_task(x, 1 << 23), parallel);
}

}  // namespace genoml
