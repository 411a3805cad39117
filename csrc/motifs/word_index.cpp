#include "motifs/word_index.h"

namespace genoml {
namespace {

constexpr size_t kWordCount = size_t{1} << 2 * kWordLength;
constexpr size_t kFlankLength = 4;
constexpr size_t kFlankSymbols = 256;
constexpr size_t kStretch = 512;  // positions whose lists are fetched together

}  // namespace

WordIndex::WordIndex(const Library& library, const std::vector<Seeds>& strands,
                     const MotifKernels& kernels, const Parallel& parallel)
    : kernels_(kernels), list_begins_(kWordCount + 1) {
  std::vector<size_t> first_seeds;
  for (const Seeds& seeds : strands) {
    first_seeds.push_back(seeds_.size());
    for (size_t seed = 0; seed < seeds.count(); ++seed) {
      seeds_.push_back({seeds.strand(), int16_t(seeds.column(seed)), {}});
      last_column_ = std::max(last_column_, seeds.column(seed));
    }
  }
  flank_tables_.reserve(seeds_.size() * 2 * kFlankSymbols);
  std::vector<std::vector<uint32_t>> words(seeds_.size());
  parallel.run(strands.size(), [&](size_t index, size_t) {
    for (size_t seed = 0; seed < strands[index].count(); ++seed) {
      words[first_seeds[index] + seed] = strands[index].words(seed);
      choose_flanks(library, first_seeds[index] + seed);
    }
  });

  // A counting sort. Filling each list from its end leaves its beginning in `list_begins_`.
  uint32_t* ends = list_begins_.data();
  std::fill_n(ends, kWordCount + 1, 0);
  for (const auto& listed : words) {
    for (uint32_t word : listed) ++ends[word >> 8];
  }
  std::partial_sum(ends, ends + kWordCount + 1, ends);
  uint32_t* entries = entries_.reserve(ends[kWordCount] + kKernelSlack);
  std::fill_n(entries + ends[kWordCount], kKernelSlack, 0);
  for (uint32_t seed = seeds_.size(); seed-- > 0;) {
    for (uint32_t word : words[seed]) entries[--ends[word >> 8]] = seed << 8 | (word & 255);
  }
}

void WordIndex::choose_flanks(const Library& library, size_t seed) {
  SeedView& view = seeds_[seed];
  const int allowance = library.motif_of(view.strand).allowance;
  // A column's selectivity drops to 0 once it is counted, in the word or in a flank.
  std::vector<int> selectivity = selectivity_of_columns(library, view.strand);
  const size_t width = selectivity.size();
  selectivity.resize(width + kWordLength);
  std::fill_n(selectivity.begin() + view.column, kWordLength, 0);

  for (size_t flank = 0; flank < 2; ++flank) {
    const auto gain = [&](size_t column) {
      return std::accumulate(&selectivity[column], &selectivity[column + kFlankLength], 0);
    };
    size_t best = 0;
    for (size_t column = 1; column < width; ++column) {
      if (gain(column) > gain(best)) best = column;
    }
    view.flanks[flank] = int(best) - view.column;

    int shortfalls[kFlankSymbols] = {};
    for (size_t at = 0, known = 1; at < kFlankLength; ++at, known *= 4) {
      for (size_t code = 4; code-- > 0;) {
        const int added =
            selectivity[best + at] ? library.shortfall(view.strand, best + at, code) : 0;
        for (size_t quad = 0; quad < known; ++quad) {
          shortfalls[code * known + quad] = shortfalls[quad] + added;
        }
      }
      selectivity[best + at] = 0;
    }
    uint8_t* table = &flank_tables_[(2 * seed + flank) * kFlankSymbols];
    for (int shortfall : shortfalls) *table++ = to_byte(shortfall, allowance);
  }
}

size_t WordIndex::run(const Block& block, Scratch& scratch, Buffer<Candidate>& out) const {
  // Flanks of windows that start outside the block are read before those are dropped.
  const size_t words = block.size() + last_column_;
  const size_t packed = block.code_count() + kKernelSlack;
  uint8_t* quads = scratch.quads.reserve(packed + 2 * kMaxMotifWidth) + last_column_;
  std::fill_n(quads - last_column_, last_column_, 0);
  std::fill_n(quads + packed, last_column_, 0);
  block.kernels().pack_quads(block.codes(), packed, 0xFF, quads);

  const IndexView view{list_begins_.data(), entries_.data(), seeds_.data(), flank_tables_.data()};
  uint32_t* begins = scratch.begins.reserve(kStretch);
  uint32_t* sizes = scratch.sizes.reserve(kStretch + kKernelSlack);
  size_t found = 0;
  for (size_t first = 0; first < words; first += kStretch) {
    const size_t count = std::min(kStretch, words - first);
    const size_t room =
        kernels_.find_lists(view, quads + first, count, begins, sizes) + kKernelSlack;
    found += kernels_.screen_lists(view, quads, first, count, begins, sizes, block.size(),
                                   scratch.entries.reserve(room), scratch.positions.reserve(room),
                                   out.reserve(found + room, found) + found);
  }
  return found;
}

}  // namespace genoml
