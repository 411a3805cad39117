#include "sequences/block.h"

namespace genoml {

Block::Block(const Encoding& encoding, Unknown unknown, size_t max_width, InstructionSet set)
    : encoding_(encoding),
      kernels_(sequence_kernels_for(set)),
      unknown_(unknown),
      max_width_(max_width) {}

void Block::load(const Text& text, size_t begin, size_t size) {
  size_ = size;
  const ptrdiff_t count = code_count();
  uint8_t* codes = codes_.reserve(count + kSlack);
  pieces_.clear();
  has_unknown_ = has_no_letter_ = false;
  is_clean_ = true;

  ptrdiff_t filled = 0;
  for (size_t index = text.sequence_at(begin); filled < count; ++index) {
    if (index == text.sequence_count()) {
      std::fill(codes + filled, codes + count, kBoundaryCode);
      break;
    }
    const std::string_view letters = text.sequence(index);
    const ptrdiff_t piece_begin = ptrdiff_t(text.begin(index)) - ptrdiff_t(begin);
    const ptrdiff_t piece_end = piece_begin + ptrdiff_t(letters.size());
    if (piece_begin < ptrdiff_t(size)) pieces_.push_back({index, piece_begin, piece_end});

    const ptrdiff_t stop = std::min(piece_end, count);
    const uint8_t highest = kernels_.encode(encoding_, letters.data() + (filled - piece_begin),
                                            stop - filled, codes + filled);
    if (highest == kForeignCode) {
      const size_t offset = std::find(codes + filled, codes + stop, highest) - codes - piece_begin;
      throw ForeignLetter(index, offset, letters[offset]);
    }
    has_unknown_ |= highest == encoding_.size;
    filled = stop;
    if (filled < count) {
      codes[filled++] = kBoundaryCode;
      is_clean_ = false;
    }
  }
  std::fill_n(codes + count, kSlack, 0);
  is_clean_ &= !has_unknown_;
  if (!is_clean_) hide_flaws();
}

void Block::hide_flaws() {
  const size_t count = code_count();
  const uint8_t letters = encoding_.size;
  uint8_t* codes = codes_.data();
  uint32_t* flaws_before = flaws_before_.reserve(count + 1);

  uint8_t lowest = kBoundaryCode;
  for (size_t at = 0; at < count; ++at) lowest = std::min(lowest, codes[at]);
  has_no_letter_ = lowest >= letters;
  if (has_no_letter_) return;

  uint32_t flaws = flaws_before[0] = 0;
  for (size_t at = 0; at < count; ++at) {
    if (codes[at] >= letters) {
      const bool is_boundary = codes[at] == kBoundaryCode;
      flaws += is_boundary ? max_width_ : 1;
      if (is_boundary || unknown_ == Unknown::skip) {
        codes[at] = uint32_t(at * at * 0x9E3779B1) >> 30;
      }
    }
    flaws_before[at + 1] = flaws;
  }
}

}  // namespace genoml
