// A cache-sized stretch of a `Text`, encoded, with the knowledge of which windows in it can be
// used.
#pragma once

#include <vector>

#include "common/buffer.h"
#include "sequences/sequence_kernels.h"
#include "sequences/text.h"

namespace genoml {

// What becomes of a window with unknown letters: it is skipped, or kept if most letters are known.
enum class Unknown { skip, keep };

class Block {
 public:
  // Kernels work in whole tiles of vectors, so this many codes past the last window can be read.
  static constexpr size_t kSlack = 1024;

  // The part of one sequence in the block. `begin` is negative if the sequence began earlier.
  struct Piece {
    size_t sequence;
    ptrdiff_t begin;
    ptrdiff_t end;
  };

  Block(const Encoding& encoding, Unknown unknown, size_t max_width, InstructionSet set);

  // Encodes the windows that start at `size` positions of the text. Throws `ForeignLetter`.
  void load(const Text& text, size_t begin, size_t size);

  size_t size() const { return size_; }
  size_t code_count() const { return size_ + max_width_ - 1; }
  const std::vector<Piece>& pieces() const { return pieces_; }
  const SequenceKernels& kernels() const { return kernels_; }

  // Only letters, and the unknown code where `keeps_unknown()`. Boundaries and skipped letters are
  // overwritten with noise, which unlike a run of one letter seldom matches anything.
  const uint8_t* codes() const { return codes_.data(); }
  bool keeps_unknown() const { return has_unknown_ && unknown_ == Unknown::keep; }
  bool is_clean() const { return is_clean_; }            // every window is usable
  bool has_no_letter() const { return has_no_letter_; }  // if so, ask nothing else

  bool is_usable(size_t start, size_t width) const {
    if (is_clean_) return true;
    const size_t tolerated = unknown_ == Unknown::keep ? (width - 1) / 2 : 0;
    return flaws_before_[start + width] - flaws_before_[start] <= tolerated;
  }

  // Calls `visit(begin, end)` for each run of usable windows that start in [begin, end) of a piece.
  template <class Visit>
  void for_each_run(const Piece& piece, ptrdiff_t begin, ptrdiff_t end, size_t width,
                    Visit visit) const {
    begin = std::max({begin, piece.begin, ptrdiff_t{0}});
    end = std::min({end, piece.end - ptrdiff_t(width) + 1, ptrdiff_t(size_)});
    while (begin < end) {
      ptrdiff_t run_end = has_unknown_ ? begin : end;
      while (run_end < end && is_usable(run_end, width)) ++run_end;
      if (run_end > begin) visit(size_t(begin), size_t(run_end));
      begin = run_end + 1;
    }
  }

 private:
  void hide_flaws();

  const Encoding& encoding_;
  const SequenceKernels& kernels_;
  Unknown unknown_;
  size_t max_width_;
  size_t size_ = 0;
  bool is_clean_ = true;
  bool has_unknown_ = false;
  bool has_no_letter_ = false;
  std::vector<Piece> pieces_;
  Buffer<uint8_t> codes_;
  Buffer<uint32_t> flaws_before_;  // an unknown letter counts 1, a boundary `max_width_`
};

}  // namespace genoml
