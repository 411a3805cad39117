#include "motifs/word_index.h"

#include "motifs/filter.h"

namespace genoml {
namespace {

static_assert(kMaxBlockSize + kMaxMotifWidth <= 1 << kPositionBits);
constexpr size_t kWordCount = size_t{1} << 2 * kWordLength;
constexpr size_t kEntriesAtOnce = 2048;

}  // namespace

WordIndex::WordIndex(const Library& library, const std::vector<Seeds>& strands,
                     const MotifKernels& kernels, const Parallel& parallel)
    : kernels_(kernels), has_list_(kWordCount / 32), list_begins_(kWordCount + 1) {
  std::vector<size_t> first_seeds;
  for (const Seeds& seeds : strands) {
    first_seeds.push_back(seeds_.size());
    for (size_t seed = 0; seed < seeds.count(); ++seed) {
      seeds_.push_back({seeds.strand(), int16_t(seeds.column(seed)), 0});
      last_column_ = std::max(last_column_, seeds.column(seed));
    }
  }
  screens_.reserve(seeds_.size() * 4 * kScreenColumns);
  std::vector<std::vector<uint32_t>> words(seeds_.size());
  parallel.run(strands.size(), [&](size_t index, size_t) {
    for (size_t seed = 0; seed < strands[index].count(); ++seed) {
      words[first_seeds[index] + seed] = strands[index].words(seed);
      make_screen(library, first_seeds[index] + seed);
    }
  });

  // A counting sort. Filling each list from its end leaves its beginning in `list_begins_`.
  uint32_t* ends = list_begins_.data();
  std::fill_n(ends, kWordCount + 1, 0);
  for (const auto& listed : words) {
    for (uint32_t word : listed) ++ends[word];
  }
  longest_list_ = *std::max_element(ends, ends + kWordCount);
  for (size_t word = 0; word < kWordCount; ++word) {
    has_list_[word / 32] |= uint32_t{ends[word] > 0} << word % 32;
  }
  std::partial_sum(ends, ends + kWordCount + 1, ends);
  uint16_t* entries = entries_.reserve(ends[kWordCount] + kKernelSlack);
  std::fill_n(entries + ends[kWordCount], kKernelSlack, 0);
  for (uint32_t seed = seeds_.size(); seed-- > 0;) {
    for (uint32_t word : words[seed]) entries[--ends[word]] = seed;
  }
}

void WordIndex::make_screen(const Library& library, size_t seed) {
  SeedView& view = seeds_[seed];
  const std::vector<int> selectivity = selectivity_of_columns(library, view.strand);
  const auto gain = [&](size_t first) {
    return std::accumulate(&selectivity[first], &selectivity[first] + kScreenColumns, 0);
  };
  // The word's own columns must be among them: a listed word has used much of the allowance.
  size_t best = std::max<int>(0, view.column + kWordLength - kScreenColumns);
  for (size_t first = best + 1;
       first <= size_t(view.column) && first + kScreenColumns <= selectivity.size(); ++first) {
    if (gain(first) > gain(best)) best = first;
  }
  view.screen_offset = int(best) - view.column;

  uint8_t* out = &screens_[seed * 4 * kScreenColumns];
  const int allowance = library.motif_of(view.strand).allowance;
  for (size_t column = best; column < best + kScreenColumns; ++column) {
    for (size_t code = 0; code < 4; ++code) {
      *out++ = to_byte(library.shortfall(view.strand, column, code), allowance);
    }
  }
}

size_t WordIndex::run(const Block& block, Scratch& scratch, Buffer<Candidate>& out) const {
  const size_t positions = block.size() + last_column_;
  const size_t padded = positions + kKernelSlack / 4;
  uint8_t* quads = scratch.quads.reserve(padded + kKernelSlack);
  uint32_t* words = scratch.words.reserve(padded);
  // Windows that start before the block are screened before they are dropped.
  uint32_t* one_hot = scratch.one_hot.reserve(kScreenColumns + padded) + kScreenColumns;
  std::fill_n(one_hot - kScreenColumns, kScreenColumns, 0);
  block.kernels().pack_quads(block.codes(), padded + kWordLength, 0xFF, quads);
  kernels_.make_words(quads, padded, words, one_hot);

  const IndexView view{has_list_.data(), list_begins_.data(), entries_.data(), seeds_.data(),
                       screens_.data()};
  const size_t room = kEntriesAtOnce + longest_list_ + kKernelSlack;
  const Matches matches{scratch.entries.reserve(room), scratch.positions.reserve(room)};
  size_t found = 0;
  uint32_t* listed = scratch.listed.reserve(padded);
  const size_t listed_count = kernels_.find_listed(view, words, positions, listed);
  for (size_t next = 0; next < listed_count;) {
    const size_t count =
        kernels_.gather_lists(view, listed, &next, listed_count, kEntriesAtOnce, matches);
    found += kernels_.screen(view, one_hot, matches, count, block.size(),
                             out.reserve(found + count, found) + found);
  }
  return found;
}

}  // namespace genoml
