#include "kernels/word_list.h"

#include <stdexcept>

#include "kernels/words.h"

namespace genoml {

void WordList::add(const WordKernel& kernel, const Text& text, size_t begin, size_t end,
                   bool forward_only) {
  const size_t strands = forward_only ? 1 : kernel.strands();
  size_t size = words.size();
  const size_t most = size + strands * (text.begin(end) - text.begin(begin));
  if (most > INT32_MAX) throw std::invalid_argument("a kernel takes 2^31 words at once at most");
  words.resize(most);
  weights.resize(most);
  Words own;
  for (size_t index = begin; index < end; ++index) {
    own.load(kernel, text, whole(text, index));
    for (size_t strand = 0; strand < strands; ++strand) {
      for (size_t at = 0; at < own.count(); ++at) {
        if (own.weights[at] == 0) continue;
        words[size] = strand ? reverse_complement(own.packed[at], kernel.length) : own.packed[at];
        weights[size++] = own.weights[at];
      }
    }
    begins.push_back(size);
  }
  words.resize(size);
  weights.resize(size);
}

}  // namespace genoml
