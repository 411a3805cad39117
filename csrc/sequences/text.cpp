#include "sequences/text.h"

#include <algorithm>

namespace genoml {

Text::Text(std::vector<std::string_view> sequences) : sequences_(std::move(sequences)) {
  begins_.reserve(sequences_.size() + 1);
  begins_.push_back(0);
  for (std::string_view letters : sequences_) begins_.push_back(length() + letters.size() + 1);
}

size_t Text::longest() const {
  size_t most = 0;
  for (std::string_view letters : sequences_) most = std::max(most, letters.size());
  return most;
}

size_t Text::sequence_at(size_t position) const {
  return std::upper_bound(begins_.begin(), begins_.end(), position) - begins_.begin() - 1;
}

std::vector<int64_t> count_letters(const Text& text, const Encoding& encoding) {
  std::vector<int64_t> counts(encoding.size + 1);
  for (size_t index = 0; index < text.sequence_count(); ++index) {
    const std::string_view letters = text.sequence(index);
    for (size_t at = 0; at < letters.size(); ++at) {
      const uint8_t code = encoding.codes[static_cast<uint8_t>(letters[at])];
      if (code == kForeignCode) throw ForeignLetter(index, at, letters[at]);
      ++counts[code];
    }
  }
  counts.pop_back();
  return counts;
}

}  // namespace genoml
