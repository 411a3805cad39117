#include "motifs/scanner.h"

#include <atomic>
#include <stdexcept>
#include <utility>

namespace genoml {
namespace {

constexpr int kStartBits = __builtin_ctz(kMaxBlockSize);
static_assert(2 * kMaxMotifs <= size_t{1} << (31 - kStartBits));

// A radix sort on bits 32 and up. Returns `hits` or `spare`, whichever holds the result.
template <int kDigits>
const uint64_t* sort_hits(uint64_t* hits, uint64_t* spare, size_t count) {
  constexpr size_t kWorthRadix = 32;
  if (count < kWorthRadix) {
    std::sort(hits, hits + count);
    return hits;
  }
  uint32_t begins[kDigits][256] = {};
  for (size_t at = 0; at < count; ++at) {
    for (int digit = 0; digit < kDigits; ++digit)
      ++begins[digit][hits[at] >> (32 + 8 * digit) & 255];
  }
  uint32_t sums[kDigits] = {};
  for (size_t value = 0; value < 256; ++value) {
    for (int digit = 0; digit < kDigits; ++digit) {
      const uint32_t size = std::exchange(begins[digit][value], sums[digit]);
      sums[digit] += size;
    }
  }
  for (int digit = 0; digit < kDigits; ++digit) {
    for (size_t at = 0; at < count; ++at) {
      const uint64_t hit = hits[at];
      spare[begins[digit][hit >> (32 + 8 * digit) & 255]++] = hit;
    }
    std::swap(hits, spare);
  }
  return hits;
}

}  // namespace

struct Scanner::Worker {
  explicit Worker(Block block) : block(std::move(block)) {}

  Block block;
  WordIndex::Scratch index_scratch;
  Buffer<uint8_t> planes;
  Buffer<Candidate> candidates;
  Buffer<uint64_t> packed, spare;
  Buffer<Hit> hits;  // of the current part
  size_t hit_count = 0;
};

Scanner::Scanner(std::shared_ptr<const Library> library, bool both_strands, double expected_letters,
                 InstructionSet set, const Parallel& parallel)
    : library_(std::move(library)),
      set_(set),
      kernels_(motif_kernels_for(set)),
      letters_(library_->encoding().size + (library_->unknown() == Unknown::keep)),
      views_(2 * library_->motifs().size()),
      strand_bits_(32 - __builtin_clz(uint32_t(views_.size()) | 1)),
      filter_(*library_, library_->encoding().size, kernels_),
      unknown_filter_(*library_, letters_, kernels_) {
  if (both_strands && library_->encoding().size != 4) {
    throw std::invalid_argument("only nucleotides have two strands");
  }
  std::vector<StrandId> strands;
  for (StrandId strand = 0; strand < views_.size(); strand += both_strands ? 1 : 2) {
    const Motif& motif = library_->motif_of(strand);
    if (motif.allowance < 0) continue;
    strands.push_back(strand);
    hit_rate_ += motif.pvalues.back();
    if (library_->unknown() == Unknown::keep) unknown_filter_.add(unknown_filter_.plan(strand));
  }
  lay_out_rows(strands);
  divide_work(strands, expected_letters, parallel);
}

void Scanner::lay_out_rows(const std::vector<StrandId>& strands) {
  size_t row_count = 0;
  for (StrandId strand : strands) {
    const Motif& motif = library_->motif_of(strand);
    views_[strand] = {uint32_t(row_count), uint32_t(motif.width), motif.allowance};
    row_count += divide_up(motif.width, kRescoreColumns) * letters_;
  }
  uint16_t* out = rows_.reserve(row_count * kRescoreColumns);
  for (StrandId strand : strands) {
    for (size_t first = 0; first < views_[strand].width; first += kRescoreColumns) {
      for (size_t code = 0; code < letters_; ++code) {
        for (size_t at = 0; at < kRescoreColumns; ++at) {
          *out++ = library_->shortfall(strand, first + at, code);
        }
      }
    }
  }
}

void Scanner::divide_work(const std::vector<StrandId>& strands, double expected_letters,
                          const Parallel& parallel) {
  std::vector<Filter::Plan> plans(strands.size());
  parallel.run(strands.size(), [&](size_t at, size_t) { plans[at] = filter_.plan(strands[at]); });
  double filter_cost = 0;
  for (const Filter::Plan& plan : plans) filter_cost += plan.cost;

  const double fixed_cost = WordIndex::kPositionCost + WordIndex::kBuildCost / expected_letters;
  const double entry_cost =
      WordIndex::kEntryCost + WordIndex::kBuildCostPerDensity / expected_letters;
  std::vector<bool> is_indexed(views_.size());
  // An index lists words for one allowance, but priors change the allowance from place to place.
  if (library_->encoding().size == 4 && !library_->has_priors() && filter_cost > fixed_cost) {
    std::vector<std::optional<Seeds>> seeds(strands.size());
    parallel.run(strands.size(),
                 [&](size_t at, size_t) { seeds[at].emplace(*library_, strands[at]); });

    // Memory is limited, so it goes first to the strands that save the most per entry.
    std::vector<size_t> order(strands.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
      return seeds[a]->density() / plans[a].cost < seeds[b]->density() / plans[b].cost;
    });
    std::vector<Seeds> chosen;
    double density = 0, saved = 0;
    for (size_t at : order) {
      const double cost = seeds[at]->density() * entry_cost +
                          library_->motif_of(strands[at]).pvalues.back() * kRescoreCost;
      const bool fits = density + seeds[at]->density() <= WordIndex::kMaxDensity &&
                        2 * chosen.size() < WordIndex::kMaxSeeds;
      if (cost > plans[at].cost || !fits) continue;
      chosen.push_back(*seeds[at]);
      density += seeds[at]->density();
      saved += plans[at].cost - cost;
    }
    if (saved > fixed_cost) {
      index_.emplace(*library_, chosen, kernels_, parallel);
      for (const Seeds& indexed : chosen) is_indexed[indexed.strand()] = true;
    }
  }
  for (const Filter::Plan& plan : plans) {
    if (!is_indexed[plan.strand]) filter_.add(plan);
  }
}

size_t Scanner::find_in_block(Worker& worker, const double* priors) const {
  const Block& block = worker.block;
  size_t found = 0;
  const auto rescore = [&](size_t candidates) {
    found += kernels_.rescore(block.codes(), letters_, views_.data(), rows_.data(),
                              worker.candidates.data(), candidates, strand_bits_,
                              worker.packed.reserve(found + candidates, found) + found);
  };
  if (index_ && !block.keeps_unknown()) {
    rescore(index_->run(block, worker.index_scratch, worker.candidates));
  }
  const Filter& filter = block.keeps_unknown() ? unknown_filter_ : filter_;
  if (filter.strand_count() == 0) return found;

  filter.make_planes(block, worker.planes);
  const double best_prior = priors ? *std::max_element(priors, priors + block.size()) : 0;
  Candidate* candidates = worker.candidates.reserve(2 * kMaxBlockSize + 1);
  size_t pending = 0;
  for (size_t index = 0; index < filter.strand_count(); ++index) {
    const Motif& motif = library_->motif_of(filter.strand(index));
    const int allowance = motif.allowance - (priors ? motif.prior_shortfall(best_prior) : 0);
    if (allowance < 0) continue;
    pending +=
        filter.run(index, worker.planes.data(), block.size(), allowance, candidates + pending);
    if (pending > kMaxBlockSize) rescore(std::exchange(pending, 0));
  }
  rescore(pending);
  return found;
}

void Scanner::collect(Worker& worker, size_t count, size_t offset, const double* priors) const {
  const auto sort = strand_bits_ + kStartBits <= 24 ? sort_hits<3> : sort_hits<4>;
  const uint64_t* sorted = sort(worker.packed.data(), worker.spare.reserve(count), count);
  Hit* const hits = worker.hits.reserve(worker.hit_count + count, worker.hit_count);
  Hit* out = hits + worker.hit_count;
  const int strand_bits = strand_bits_;
  const bool is_plain = priors == nullptr && worker.block.is_clean();
  uint64_t previous = ~uint64_t{0};
  for (size_t at = 0; at < count; ++at) {
    const uint32_t start = sorted[at] >> (32 + strand_bits);
    const StrandId strand = sorted[at] >> 32 & ((1 << strand_bits) - 1);
    int shortfall = int32_t(sorted[at]);
    if (!is_plain) {
      if (priors) shortfall += library_->motif_of(strand).prior_shortfall(priors[start]);
      const RescoreView& view = views_[strand];
      if (shortfall > view.allowance || !worker.block.is_usable(start, view.width)) continue;
    }
    *out = {uint32_t(offset + start), strand, uint32_t(shortfall)};
    out += sorted[at] != previous;  // both seeds of a strand may have found the hit
    previous = sorted[at];
  }
  worker.hit_count = out - hits;
}

Hits Scanner::scan(const Text& text, size_t begin, size_t end, const double* priors,
                   size_t hit_limit, const Parallel& parallel) const {
  if (begin > end || end > text.length() || (priors != nullptr) != library_->has_priors()) {
    throw std::invalid_argument("a scan's range or priors do not fit");
  }
  // Blocks and parts shrink where hits are dense, to stay in cache and to stop near the limit.
  // With priors, a small block has a tighter bound on them.
  const double kHitsPerBlock = 16384;
  const size_t block_size = std::clamp<double>(kHitsPerBlock / (hit_rate_ + 1e-9), 16,
                                               priors ? kMaxBlockSize / 8 : kMaxBlockSize);
  const size_t part_size = block_size * (hit_rate_ < 0.01 ? 16 : 4);

  Hits result{std::vector<Hits::Part>(divide_up(end - begin, part_size)), end};
  std::vector<Worker> workers;
  for (Block& block : library_->make_blocks(set_, parallel.workers(result.parts.size()))) {
    workers.emplace_back(std::move(block));
  }
  std::vector<std::atomic<size_t>> counts(result.parts.size());
  std::atomic<size_t> total{0};
  parallel.run(result.parts.size(), [&](size_t index, size_t worker_index) {
    // Only earlier parts count, so that where the scan stops does not depend on the threads.
    if (total > hit_limit &&
        std::accumulate(counts.begin(), counts.begin() + index, size_t{0}) > hit_limit) {
      return;
    }
    Worker& worker = workers[worker_index];
    const size_t part_begin = begin + index * part_size;
    const size_t part_end = std::min(end, part_begin + part_size);
    worker.hit_count = 0;
    for (size_t at = part_begin; at < part_end; at += block_size) {
      worker.block.load(text, at, std::min(block_size, part_end - at));
      if (worker.block.has_no_letter()) continue;
      const double* block_priors = priors ? priors + (at - begin) : nullptr;
      const size_t count = find_in_block(worker, block_priors);
      if (count > 0) collect(worker, count, at - part_begin, block_priors);
    }
    result.parts[index] = {part_begin, {worker.hits.data(), worker.hits.data() + worker.hit_count}};
    counts[index] = worker.hit_count;
    total += worker.hit_count;
  });

  size_t kept = 0;
  for (size_t sum = 0; kept < result.parts.size() && sum <= hit_limit; ++kept) sum += counts[kept];
  result.parts.resize(kept);
  result.end = std::min(end, begin + kept * part_size);
  return result;
}

std::vector<int64_t> count_windows(const Library& library, const Text& text, size_t begin,
                                   size_t end, InstructionSet set, const Parallel& parallel) {
  if (begin > end || end > text.length()) throw std::invalid_argument("the range does not fit");
  std::vector<size_t> widths;
  for (const Motif& motif : library.motifs()) widths.push_back(motif.width);
  std::sort(widths.begin(), widths.end());
  widths.erase(std::unique(widths.begin(), widths.end()), widths.end());

  const size_t block_count = divide_up(end - begin, kMaxBlockSize);
  std::vector<Block> blocks = library.make_blocks(set, parallel.workers(block_count));
  std::vector<std::atomic<int64_t>> by_width(library.max_width() + 1);
  parallel.run(block_count, [&](size_t index, size_t worker) {
    Block& block = blocks[worker];
    const size_t at = begin + index * kMaxBlockSize;
    block.load(text, at, std::min(kMaxBlockSize, end - at));
    if (block.has_no_letter()) return;
    for (size_t width : widths) {
      int64_t count = 0;
      for (const Block::Piece& piece : block.pieces()) {
        block.for_each_run(piece, piece.begin, piece.end, width,
                           [&](size_t first, size_t last) { count += last - first; });
      }
      by_width[width] += count;
    }
  });
  std::vector<int64_t> counts;
  for (const Motif& motif : library.motifs()) counts.push_back(by_width[motif.width]);
  return counts;
}

}  // namespace genoml
