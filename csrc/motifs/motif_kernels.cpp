#include "motifs/motif_kernels.h"

#include "common/simd.h"

namespace genoml::GENOML_TARGET {
namespace {

size_t filter(const uint8_t* planes, size_t count, Steps steps, uint8_t limit, uint32_t strand,
              Candidate* out) {
  constexpr size_t kTile = 8;  // vectors whose sums stay in registers
  static_assert(kTile * kLanes <= kKernelSlack);
  const Bytes limits = Bytes{} + limit;
  size_t found = 0;
  for (size_t begin = 0; begin < count; begin += kTile * kLanes) {
    Bytes sums[kTile] = {};
    for (size_t step = 0; step < steps.count; ++step) {
      const Table table = load_table(steps.tables + step * kTableSize);
      const uint8_t* symbols = planes + begin + steps.offsets[step];
#pragma GCC unroll 8
      for (size_t at = 0; at < kTile; ++at) {
        sums[at] = add_saturating(sums[at], look_up(table, load<Bytes>(symbols + at * kLanes)));
      }
    }
    Bytes smallest = sums[0];
#pragma GCC unroll 8
    for (size_t at = 1; at < kTile; ++at) smallest = minimum(smallest, sums[at]);
    if (lanes_at_most(smallest, limits) == 0) continue;

    constexpr size_t kWords = kTile * kLanes / 64;
    uint64_t passed[kWords] = {};
#pragma GCC unroll 8
    for (size_t at = 0; at < kTile; ++at) {
      passed[at * kLanes / 64] |= lanes_at_most(sums[at], limits) << at * kLanes % 64;
    }
    // One loop over all set bits mispredicts less than a loop per word.
    uint32_t words = 0;
    for (size_t word = 0; word < kWords; ++word) words |= uint32_t{passed[word] != 0} << word;
    while (words != 0) {
      const size_t word = __builtin_ctz(words);
      const size_t start = begin + 64 * word + __builtin_ctzll(passed[word]);
      passed[word] &= passed[word] - 1;
      words &= words - (passed[word] == 0);
      out[found] = {strand, int32_t(start)};
      found += start < count;
    }
  }
  return found;
}

size_t find_lists(const IndexView& index, const uint8_t* __restrict quads, size_t count,
                  uint32_t* __restrict begins, uint32_t* __restrict sizes) {
  constexpr size_t kAhead = 32;
  constexpr uint32_t kWordMask = (1 << 2 * kWordLength) - 1;
  uint32_t* words = sizes;
  for (size_t at = 0; at < count + kAhead; ++at) {
    words[at] = (quads[at] | quads[at + 4] << 8 | quads[at + 8] << 16) & kWordMask;
  }
  const uint32_t* list_begins = index.list_begins;
  const uint32_t* entries = index.entries;
  size_t total = 0;
  for (size_t at = 0; at < count; ++at) {
    __builtin_prefetch(list_begins + words[at + kAhead]);
    const uint32_t begin = list_begins[words[at]];
    const uint32_t size = list_begins[words[at] + 1] - begin;
    __builtin_prefetch(entries + begin);
    begins[at] = begin;
    sizes[at] = size;
    total += size;
  }
  return total;
}

size_t screen_lists(const IndexView& index, const uint8_t* quads, size_t first, size_t count,
                    const uint32_t* begins, const uint32_t* sizes, size_t limit, uint32_t* entries,
                    uint32_t* positions, Candidate* out) {
  // Copying a fixed number of entries, more than most lists hold, leaves nothing to mispredict.
  constexpr size_t kCopied = 8;
  using Words = Vector<uint32_t, kLanes < 32 ? kLanes : 32>;
  const uint32_t* lists = index.entries;
  size_t total = 0;
  for (size_t at = 0; at < count; ++at) {
    const size_t size = sizes[at];
    const uint32_t* list = lists + begins[at];
    size_t copied = 0;
    do {
      for (size_t part = 0; part < kCopied; part += sizeof(Words) / 4) {
        store(entries + total + copied + part, load<Words>(list + copied + part));
        store(positions + total + copied + part, Words{} + uint32_t(first + at));
      }
      copied += kCopied;
    } while (__builtin_expect(copied < size, 0));
    total += size;
  }

  const SeedView* seeds = index.seeds;
  const uint8_t* flank_tables = index.flank_tables;
  size_t found = 0;
  for (size_t begin = 0; begin < total; begin += 64) {
    const size_t end = begin + 64 < total ? begin + 64 : total;
    uint64_t fitting = 0;
    for (size_t at = end; at-- > begin;) {
      const uint32_t seed = entries[at] >> 8;
      const uint8_t* word = quads + positions[at];
      const uint8_t* tables = flank_tables + size_t{seed} * 512;
      const uint32_t flanks =
          tables[word[seeds[seed].flanks[0]]] + tables[256 + word[seeds[seed].flanks[1]]];
      fitting += fitting + (flanks <= (entries[at] & 255));
    }
    for (; fitting != 0; fitting &= fitting - 1) {
      const size_t at = begin + __builtin_ctzll(fitting);
      const SeedView& seed = seeds[entries[at] >> 8];
      const int32_t start = positions[at] - seed.column;
      if (__builtin_expect(uint32_t(start) < limit, 1)) out[found++] = {seed.strand, start};
    }
  }
  return found;
}

template <size_t kKnownLetters>
size_t rescore_letters(const uint8_t* codes, size_t any_letters, const RescoreView* strands,
                       const uint16_t* rows, const Candidate* candidates, size_t count,
                       uint64_t* out) {
  constexpr size_t kColumns = kLanes / 2 < kRescoreColumns ? kLanes / 2 : kRescoreColumns;
  using Shorts = Vector<uint16_t, 2 * kColumns>;
  const size_t letters = kKnownLetters != 0 ? kKnownLetters : any_letters;
  size_t found = 0;
  for (size_t at = 0; at < count; ++at) {
    const Candidate candidate = candidates[at];
    const RescoreView strand = strands[candidate.strand];
    const uint16_t* row = rows + size_t{strand.first_row} * kRescoreColumns;
    uint32_t shortfall = 0;
    size_t column = 0;
    do {
      Shorts sums = {};
      for (size_t part = 0; part < kRescoreColumns; part += kColumns) {
        const Shorts window = widen<Shorts>(codes + candidate.start + column + part);
        for (size_t code = 0; code < letters; ++code) {
          sums +=
              Shorts(window == uint16_t(code)) & load<Shorts>(row + code * kRescoreColumns + part);
        }
      }
      shortfall += sum_of_shorts(sums);
      row += letters * kRescoreColumns;
      column += kRescoreColumns;
    } while (column < strand.width);
    out[at] = uint64_t(candidate.start) << PackedHit::kStartShift |
                 uint64_t{candidate.strand} << PackedHit::kShortfallBits | shortfall;
    out[at] |= uint64_t{int32_t(shortfall) > strand.allowance} << 63;
  }
  for (size_t at = 0; at < count; ++at) {
    const uint64_t hit = out[at];
    out[found] = hit;
    found += ~hit >> 63;
  }
  return found;
}

size_t rescore(const uint8_t* codes, size_t letters, const RescoreView* strands,
               const uint16_t* rows, const Candidate* candidates, size_t count, uint64_t* out) {
  const auto kernel = letters == 4 ? rescore_letters<4> : rescore_letters<0>;
  return kernel(codes, letters, strands, rows, candidates, count, out);
}

template <class Lane, size_t kKnownSteps>
Vector<Lane> lowest_sum(const uint8_t* plane, size_t count, const Vector<Lane>* tables,
                        size_t any_steps, size_t any_span, size_t any_symbols) {
  const size_t steps = kKnownSteps != 0 ? kKnownSteps : any_steps;
  const size_t span = kKnownSteps != 0 ? 4 : any_span;
  const size_t symbols = kKnownSteps != 0 ? 256 : any_symbols;
  Vector<Lane> lowest = ~Vector<Lane>{};
#pragma GCC unroll 4
  for (size_t at = 0; at < count; ++at) {
    Vector<Lane> sum = {};
    for (size_t step = 0; step < steps; ++step) {
      sum += (tables + step * symbols)[plane[at + step * span]];
    }
    lowest = minimum(lowest, sum);
  }
  return lowest;
}

template <class Lane>
void lower(const uint8_t* plane, size_t count, const void* tables, size_t steps, size_t span,
           size_t symbols, uint32_t* lowest) {
  // Nucleotide motifs of the usual widths get loops without an inner one.
  constexpr decltype(&lowest_sum<Lane, 0>) kBySteps[] = {lowest_sum<Lane, 0>, lowest_sum<Lane, 1>,
                                                         lowest_sum<Lane, 2>, lowest_sum<Lane, 3>,
                                                         lowest_sum<Lane, 4>, lowest_sum<Lane, 5>};
  const Vector<Lane> sums = kBySteps[span == 4 && steps <= 5 ? steps : 0](
      plane, count, static_cast<const Vector<Lane>*>(tables), steps, span, symbols);
  Lane lanes[kLanes / sizeof(Lane)];
  store(lanes, sums);
  for (size_t lane = 0; lane < kLanes / sizeof(Lane); ++lane) {
    lowest[lane] = lanes[lane] < lowest[lane] ? lanes[lane] : lowest[lane];
  }
}

}  // namespace

const MotifKernels motif_kernels = {kLanes,  kTableSize,      kLookUpCost / kLanes,
                                    filter,  find_lists,      screen_lists,
                                    rescore, lower<uint16_t>, lower<uint32_t>};

}  // namespace genoml::GENOML_TARGET
