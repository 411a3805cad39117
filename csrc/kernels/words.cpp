#include "kernels/words.h"

#include <cstring>

namespace genoml {

void Words::load(const WordKernel& kernel, const Text& text, Stretch stretch) {
  constexpr uint8_t kMatchesNothing = 0xFF;
  const bool all_known = kernel.encoder.encode(text, stretch, codes);
  const size_t letters = codes.size(), length = kernel.length, bits = kernel.letter_bits;
  const size_t count = std::max(letters + 1, length) - length;
  const uint8_t unknown = kernel.settings.encoding.size;
  const uint8_t* __restrict from = codes.data();

  packed.resize(count);
  uint64_t* __restrict words = packed.data();
  const uint64_t word_bits = ~uint64_t{0} >> (64 - length * bits), letter_bits = (1 << bits) - 1;
  uint64_t word = 0;
  for (size_t at = 0; count > 0 && at + 1 < length; ++at) {
    word = word << bits | (from[at] & letter_bits);
  }
  for (size_t at = 0; at < count; ++at) {
    word = word << bits | (from[at + length - 1] & letter_bits);
    words[at] = word & word_bits;
  }

  weights.assign(count, 1);
  const size_t centre = count / 2, reach = kernel.centre_weights.size();
  for (size_t at = centre - std::min(centre, reach); at < std::min(count, centre + reach); ++at) {
    const size_t distance = std::max(at, centre) - std::min(at, centre);
    if (distance < reach) weights[at] = kernel.centre_weights[distance];
  }
  for (size_t at = 0, run = 0; !all_known && at < letters; ++at) {
    run = from[at] == unknown ? 0 : run + 1;
    if (run < length && at + 1 >= length) weights[at + 1 - length] = 0;
  }

  targets_[0].assign(letters + 2 * kPadding, kMatchesNothing);
  uint8_t* __restrict forward = &targets_[0][kPadding];
  for (size_t at = 0; at < letters; ++at) {
    forward[at] = from[at] == unknown ? kMatchesNothing : from[at];
  }
  if (!kernel.settings.both_strands) return;
  targets_[1].assign(letters + 2 * kPadding, kMatchesNothing);
  for (size_t at = 0; at < letters; at += 8) {
    // Eight letters at once; the padding takes what spills over, and still matches nothing.
    uint64_t eight;
    std::memcpy(&eight, forward + at, 8);
    eight = __builtin_bswap64(eight) ^ 0x0303030303030303;
    std::memcpy(&targets_[1][kPadding + letters - at - 8], &eight, 8);
  }
}

double Words::squared_weights() const {
  uint64_t sum = 0;
  for (uint8_t weight : weights) sum += uint16_t(weight * weight);
  return sum;
}

double PairFinder::similarity(const Words& x, const Words& y) {
  // Whole numbers, so that the order of the pairs, which depends on the strip's width, is no
  // matter.
  double counts[kLongestWord + 1] = {}, sum = 0;
  between(x, y, kernel_.limit(),
          [&](const WordPair& pair) { counts[pair.distance] += pair.weight; });
  for (size_t at = 0; at <= kernel_.limit(); ++at) sum += counts[at] * kernel_.worths[at];
  return sum;
}

double PairFinder::self_similarity(const Words& x) {
  double counts[kLongestWord + 1] = {x.squared_weights()}, sum = 0;
  within(x, x.count(), kernel_.limit(),
         [&](const WordPair& pair) { counts[pair.distance] += pair.weight; });
  for (size_t at = 0; at <= kernel_.limit(); ++at) sum += counts[at] * kernel_.worths[at];
  return sum;
}

}  // namespace genoml
