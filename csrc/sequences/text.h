// A collection of sequences, seen as one line of positions with a boundary after each sequence.
//
// The letters stay where the caller keeps them and are encoded a block at a time, in cache. That
// spares a copy of the genome and lets threads share the encoding.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "sequences/alphabet.h"

namespace genoml {

class Text {
 public:
  explicit Text(std::vector<std::string_view> sequences);

  size_t sequence_count() const { return sequences_.size(); }
  size_t length() const { return begins_.back(); }
  std::string_view sequence(size_t index) const { return sequences_[index]; }
  size_t begin(size_t index) const { return begins_[index]; }

  size_t longest() const;

  // The sequence that holds a position, or whose boundary it is.
  size_t sequence_at(size_t position) const;

 private:
  std::vector<std::string_view> sequences_;
  std::vector<size_t> begins_;
};

struct ForeignLetter : std::invalid_argument {
  ForeignLetter(size_t sequence, size_t offset, unsigned char letter)
      : std::invalid_argument("a sequence holds a character outside its alphabet"),
        sequence(sequence),
        offset(offset),
        letter(letter) {}

  size_t sequence;
  size_t offset;
  unsigned char letter;
};

// How often each letter of the alphabet occurs. Throws `ForeignLetter`.
std::vector<int64_t> count_letters(const Text& text, const Encoding& encoding);

}  // namespace genoml
