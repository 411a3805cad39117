#include "motifs/best.h"

#include <cmath>
#include <limits>
#include <mutex>
#include <stdexcept>

namespace genoml {
namespace {

constexpr size_t kBlockSize = 4096;
constexpr size_t kMaxLanes = 32;
constexpr uint32_t kNoWindow = std::numeric_limits<uint32_t>::max();

std::pair<ptrdiff_t, ptrdiff_t> starts_within(WindowLimits limits, const Block::Piece& piece,
                                              size_t width) {
  if (limits.spans == nullptr) return {piece.begin, piece.end};
  const int64_t* span = limits.spans + 2 * piece.sequence;
  return {piece.begin + span[0] - ptrdiff_t(width) + 1, piece.begin + span[1]};
}

bool allows(WindowLimits limits, size_t sequence, StrandId strand) {
  return limits.strands == nullptr || limits.strands[sequence] == int(strand % 2);
}

}  // namespace

struct BestScorer::Worker {
  explicit Worker(Block block) : block(std::move(block)) {}

  Block block;
  Buffer<uint8_t> quads;
  std::vector<uint32_t> lowest;  // pieces x (strands + kMaxLanes)
};

BestScorer::BestScorer(std::shared_ptr<const Library> library, bool both_strands,
                       InstructionSet set, const Parallel& parallel)
    : library_(std::move(library)),
      set_(set),
      kernels_(motif_kernels_for(set)),
      both_strands_(both_strands) {
  const size_t letters = library_->encoding().size + (library_->unknown() == Unknown::keep);
  if (library_->has_priors() || (both_strands && library_->encoding().size != 4)) {
    throw std::invalid_argument("best scores take no priors, and only nucleotides have strands");
  }
  span_ = letters == 4 ? 4 : 1;
  symbols_ = letters == 4 ? 256 : letters;
  for (size_t strand = 0; strand < 2 * library_->motifs().size(); strand += both_strands ? 1 : 2) {
    strands_.push_back(strand);
  }
  std::stable_sort(strands_.begin(), strands_.end(), [&](StrandId a, StrandId b) {
    return library_->motif_of(a).width < library_->motif_of(b).width;
  });

  size_t bytes = 0;
  for (size_t at = 0; at < strands_.size(); ++at) {
    const size_t width = library_->motif_of(strands_[at]).width;
    if (groups_.empty() || groups_.back().width != width ||
        groups_.back().strand_count == lanes_of(groups_.back())) {
      groups_.push_back({width, width > 64, bytes, at, 0});  // a column falls short by <= 1000
      bytes += divide_up(width, span_) * symbols_ * kernels_.lanes;
    }
    ++groups_.back().strand_count;
  }
  std::fill_n(tables_.reserve(bytes), bytes, 0);
  parallel.run(groups_.size(), [&](size_t index, size_t) {
    const Group& group = groups_[index];
    group.is_wide ? fill_tables<uint32_t>(group) : fill_tables<uint16_t>(group);
  });
}

template <class Lane>
void BestScorer::fill_tables(const Group& group) {
  Lane* vector = reinterpret_cast<Lane*>(&tables_[group.first_byte]);
  for (size_t column = 0; column < group.width; column += span_) {
    for (size_t symbol = 0; symbol < symbols_; ++symbol, vector += lanes_of(group)) {
      for (size_t lane = 0; lane < group.strand_count; ++lane) {
        const StrandId strand = strands_[group.first_strand + lane];
        vector[lane] = span_ == 1 ? library_->shortfall(strand, column, symbol)
                                  : library_->packed_shortfall(strand, column, span_, symbol);
      }
    }
  }
}

void BestScorer::score_block(Worker& worker, WindowLimits limits) const {
  const Block& block = worker.block;
  const uint8_t* plane = block.codes();
  if (span_ == 4) {
    uint8_t* quads = worker.quads.reserve(block.code_count() + kKernelSlack);
    block.kernels().pack_quads(plane, block.code_count(), 0xFF, quads);
    plane = quads;
  }
  const size_t stride = strands_.size() + kMaxLanes;
  worker.lowest.resize(block.pieces().size() * stride);
  // Groups go outside, so that one group's tables stay in cache for all the pieces.
  for (const Group& group : groups_) {
    const auto lower = group.is_wide ? kernels_.lowest32 : kernels_.lowest16;
    const size_t steps = divide_up(group.width, span_);
    uint32_t* lowest = &worker.lowest[group.first_strand];
    for (const Block::Piece& piece : block.pieces()) {
      const auto [begin, end] = starts_within(limits, piece, group.width);
      // This also clears what the previous group's spare lanes left here.
      std::fill_n(lowest, kMaxLanes, kNoWindow);
      block.for_each_run(piece, begin, end, group.width, [&](size_t first, size_t last) {
        lower(plane + first, last - first, &tables_[group.first_byte], steps, span_, symbols_,
              lowest);
      });
      lowest += stride;
    }
  }
}

void BestScorer::score(const Text& text, WindowLimits limits, const Parallel& parallel,
                       float* out) const {
  const size_t motif_count = library_->motifs().size();
  std::fill_n(out, text.sequence_count() * motif_count, std::numeric_limits<float>::quiet_NaN());

  const size_t block_count = divide_up(text.length(), kBlockSize);
  std::vector<Worker> workers;
  for (Block& block : library_->make_blocks(set_, parallel.workers(block_count))) {
    workers.emplace_back(std::move(block));
  }
  std::mutex shared_rows;
  parallel.run(block_count, [&](size_t index, size_t worker_index) {
    Worker& worker = workers[worker_index];
    const size_t begin = index * kBlockSize;
    worker.block.load(text, begin, std::min(kBlockSize, text.length() - begin));
    if (worker.block.has_no_letter()) return;
    score_block(worker, limits);

    const uint32_t* lowest = worker.lowest.data();
    for (const Block::Piece& piece : worker.block.pieces()) {
      std::unique_lock<std::mutex> lock(shared_rows, std::defer_lock);
      if (piece.begin < 0 || piece.end >= ptrdiff_t(kBlockSize)) lock.lock();
      float* row = out + piece.sequence * motif_count;
      for (size_t at = 0; at < strands_.size(); ++at) {
        const StrandId strand = strands_[at];
        if (lowest[at] == kNoWindow || !allows(limits, piece.sequence, strand)) continue;
        const float bits = library_->motif_of(strand).bits(lowest[at]);
        row[strand / 2] = row[strand / 2] > bits ? row[strand / 2] : bits;  // replaces NaN too
      }
      lowest += strands_.size() + kMaxLanes;
    }
  });
}

void BestScorer::locate(const Text& text, WindowLimits limits, const uint32_t* sequences,
                        const uint32_t* motifs, size_t count, const Parallel& parallel,
                        int64_t* starts, uint32_t* minus) const {
  std::vector<Block> blocks = library_->make_blocks(set_, parallel.workers(count));
  parallel.run(count, [&](size_t pair, size_t worker) {
    const size_t sequence = sequences[pair], width = library_->motifs().at(motifs[pair]).width;
    if (sequence >= text.sequence_count()) throw std::out_of_range("there is no such sequence");
    Block& block = blocks[worker];
    block.load(text, text.begin(sequence), text.sequence(sequence).size() + 1);
    starts[pair] = -1;
    minus[pair] = 0;
    if (block.has_no_letter()) return;
    int lowest = std::numeric_limits<int>::max();
    const auto [begin, end] = starts_within(limits, block.pieces()[0], width);
    block.for_each_run(block.pieces()[0], begin, end, width, [&](size_t first, size_t last) {
      for (size_t start = first; start < last; ++start) {
        for (StrandId strand = 2 * motifs[pair]; strand <= 2 * motifs[pair] + both_strands_;
             ++strand) {
          int sum = 0;
          for (size_t column = 0; column < width && sum < lowest; ++column) {
            sum += library_->shortfall(strand, column, block.codes()[start + column]);
          }
          if (sum >= lowest || !allows(limits, sequence, strand)) continue;
          lowest = sum;
          starts[pair] = start;
          minus[pair] = strand % 2;
        }
      }
    });
  });
}

}  // namespace genoml
