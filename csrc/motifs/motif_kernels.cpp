#include "motifs/motif_kernels.h"

#include "common/simd.h"

namespace genoml::GENOML_TARGET {
namespace {

constexpr size_t kListsAhead = 24;  // how early a list is prefetched, and its bounds twice that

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

void make_words(const uint8_t* __restrict quads, size_t count, uint32_t* __restrict words,
                uint32_t* __restrict one_hot) {
  constexpr uint32_t kWordMask = (1 << 2 * kWordLength) - 1;
  for (size_t at = 0; at < count; ++at) {
    words[at] = (quads[at] | quads[at + 4] << 8 | quads[at + 8] << 16) & kWordMask;
    one_hot[at] = 0xFFu << 8 * (quads[at] & 3);
  }
}

size_t find_listed(const IndexView& index, const uint32_t* words, size_t count, uint32_t* listed) {
  static_assert(2 * kWordLength + kPositionBits <= 32);
  const uint32_t* has_list = index.has_list;
  uint32_t* out = listed;
  for (size_t begin = 0; begin < count; begin += 64) {
    uint64_t found = 0;
#pragma GCC unroll 8
    for (size_t at = begin + 64; at-- > begin;) {
      found += found + (has_list[words[at] / 32] >> words[at] % 32 & 1);
    }
    if (count - begin < 64) found &= (uint64_t{1} << (count - begin)) - 1;
    for (; found != 0; found &= found - 1) {
      const size_t at = begin + __builtin_ctzll(found);
      *out++ = words[at] << kPositionBits | at;
    }
  }
  std::memset(out, 0, 2 * kListsAhead * sizeof *out);
  return out - listed;
}

size_t gather_lists(const IndexView& index, const uint32_t* listed, size_t* next, size_t count,
                    size_t enough, Matches matches) {
  // Copying a fixed number of entries, more than most lists hold, leaves little to mispredict.
  constexpr size_t kCopied = kLanes < 32 ? 8 : 16;
  using Entries = Vector<uint16_t, kCopied * sizeof(uint16_t)>;
  const uint32_t* list_begins = index.list_begins;
  const uint16_t* lists = index.entries;
  const auto bounds_of = [&](size_t at) { return list_begins + (listed[at] >> kPositionBits); };
  size_t at = *next, total = 0;
  for (; at < count && total < enough; ++at) {
    __builtin_prefetch(bounds_of(at + 2 * kListsAhead));
    const uint16_t* coming = lists + *bounds_of(at + kListsAhead);
    __builtin_prefetch(coming);
    __builtin_prefetch(coming + kCopied - 1);

    const uint32_t* bounds = bounds_of(at);
    const uint16_t* list = lists + bounds[0];
    const size_t size = bounds[1] - bounds[0];
    const Entries positions = Entries{} + uint16_t(listed[at] % (1 << kPositionBits));
    store(matches.seeds + total, load<Entries>(list));
    store(matches.positions + total, positions);
    for (size_t copied = kCopied; __builtin_expect(copied < size, 0); copied += kCopied) {
      store(matches.seeds + total + copied, load<Entries>(list + copied));
      store(matches.positions + total + copied, positions);
    }
    total += size;
  }
  *next = at;
  return total;
}

size_t screen(const IndexView& index, const uint32_t* one_hot, Matches matches, size_t count,
              size_t limit, Candidate* out) {
  constexpr size_t kBytes = 4 * kScreenColumns;
  const SeedView* seeds = index.seeds;
  const uint8_t* screens = index.screens;
  size_t found = 0;
  // Stores whose places depend on the sums would hold up later loads, so verdicts go to bits first.
  for (size_t begin = 0; begin < count; begin += 64) {
    uint64_t passed = 0;
    for (size_t at = begin + 64 < count ? begin + 64 : count; at-- > begin;) {
      const size_t seed = matches.seeds[at];
      const uint32_t* letters = one_hot + matches.positions[at] + seeds[seed].screen_offset;
      const uint8_t* shortfalls = screens + seed * kBytes;
      Bytes sums = load<Bytes>(letters) & load<Bytes>(shortfalls);
      for (size_t byte = kLanes; byte < kBytes; byte += kLanes) {
        sums =
            add_saturating(sums, load<Bytes>(letters + byte / 4) & load<Bytes>(shortfalls + byte));
      }
      passed += passed + (sum_of_bytes(sums) < 255);
    }
    for (; passed != 0; passed &= passed - 1) {
      const size_t at = begin + __builtin_ctzll(passed);
      const SeedView& seed = seeds[matches.seeds[at]];
      const int32_t start = matches.positions[at] - seed.column;
      if (__builtin_expect(uint32_t(start) < limit, 1)) out[found++] = {seed.strand, start};
    }
  }
  return found;
}

template <size_t kKnownLetters>
size_t rescore_letters(const uint8_t* codes, size_t any_letters, const RescoreView* strands,
                       const uint16_t* rows, const Candidate* candidates, size_t count,
                       int strand_bits, uint64_t* out) {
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
    const uint64_t key = uint32_t(candidate.start) << strand_bits | candidate.strand;
    out[at] = key << 32 | shortfall | uint64_t{int32_t(shortfall) > strand.allowance} << 63;
  }
  // Dropping the misses apart keeps their unpredictable stores away from the loads above.
  for (size_t at = 0; at < count; ++at) {
    const uint64_t hit = out[at];
    out[found] = hit;
    found += ~hit >> 63;
  }
  return found;
}

size_t rescore(const uint8_t* codes, size_t letters, const RescoreView* strands,
               const uint16_t* rows, const Candidate* candidates, size_t count, int strand_bits,
               uint64_t* out) {
  const auto kernel = letters == 4 ? rescore_letters<4> : rescore_letters<0>;
  return kernel(codes, letters, strands, rows, candidates, count, strand_bits, out);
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

const MotifKernels motif_kernels = {kLanes,     kTableSize,      kLookUpCost / kLanes, filter,
                                    make_words, find_listed,     gather_lists,         screen,
                                    rescore,    lower<uint16_t>, lower<uint32_t>};

}  // namespace genoml::GENOML_TARGET
