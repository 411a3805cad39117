#include "sequences/windows.h"

#include <algorithm>

#include "common/buffer.h"

namespace genoml {

bool Encoder::encode(const Text& text, Stretch stretch, std::vector<uint8_t>& codes) const {
  const char* letters = text.sequence(stretch.sequence).data() + stretch.begin;
  codes.resize(stretch.length);
  if (kernels_.encode(encoding_, letters, stretch.length, codes.data()) < encoding_.size) {
    return true;
  }
  const size_t at = std::find(codes.begin(), codes.end(), kForeignCode) - codes.begin();
  if (at < codes.size()) throw ForeignLetter(stretch.sequence, stretch.begin + at, letters[at]);
  return false;
}

std::vector<std::vector<uint8_t>> Encoder::encode_all(const Text& text) const {
  std::vector<std::vector<uint8_t>> codes(text.sequence_count());
  for (size_t index = 0; index < codes.size(); ++index) {
    encode(text, whole(text, index), codes[index]);
  }
  return codes;
}

std::vector<uint8_t> reverse_complement(const std::vector<uint8_t>& codes) {
  std::vector<uint8_t> other(codes.rbegin(), codes.rend());
  for (uint8_t& code : other) code = code < 4 ? 3 - code : code;
  return other;
}

std::vector<int64_t> count_known_windows(const Text& text, const Encoder& encoder, size_t width,
                                         const Parallel& parallel) {
  std::vector<int64_t> counts(text.sequence_count());
  const size_t grain = sequences_per_task(text, 1 << 20);
  parallel.run_ranges(counts.size(), grain, [&](size_t begin, size_t end, size_t) {
    std::vector<uint8_t> codes;
    for (size_t index = begin; index < end; ++index) {
      if (encoder.encode(text, whole(text, index), codes)) {
        counts[index] = std::max(codes.size() + 1, width) - width;
        continue;
      }
      size_t run = 0;
      for (uint8_t code : codes) {
        run = code < encoder.encoding().size ? run + 1 : 0;
        counts[index] += run >= width;
      }
    }
  });
  return counts;
}

WindowPlaces find_known_windows(const Text& text, const Encoder& encoder, const int64_t* firsts,
                                size_t width, size_t step, size_t begin, size_t end) {
  WindowPlaces places;
  std::vector<uint8_t> codes;
  for (size_t index = text.sequence_at(begin);
       index < text.sequence_count() && text.begin(index) < end; ++index) {
    const size_t origin = text.begin(index), first = firsts[index];
    const size_t from = first + round_up(std::max(begin, origin + first) - origin - first, step);
    const size_t until = std::min(text.sequence(index).size(), end - origin + width - 1);
    if (from + width > until) continue;
    const bool all_known = encoder.encode(text, {index, from, until - from}, codes);
    const auto next_unknown = [&](size_t at) -> size_t {
      return std::find(codes.begin() + at, codes.end(), encoder.encoding().size) - codes.begin();
    };
    size_t unknown = all_known ? codes.size() : next_unknown(0);
    for (size_t at = 0; at + width <= codes.size(); at += step) {
      if (unknown < at) unknown = next_unknown(at);
      if (unknown < at + width) continue;
      places.sequences.push_back(index);
      places.offsets.push_back(from + at);
    }
  }
  return places;
}

size_t sequences_per_task(const Text& text, double letters_per_task) {
  return 1 + letters_per_task * text.sequence_count() / (text.length() + 1);
}

}  // namespace genoml
