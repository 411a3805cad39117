// A sequence is an Euler path through the graph whose edges are its doublets. Fix each letter's
// last exit so that these form a random tree towards the final letter, order the other exits at
// random, and walk (Altschul and Erickson 1985; the tree is drawn by Wilson's loop-erased walk).
#include "sequences/shuffle.h"

#include <utility>

namespace genoml {
namespace {

// SplitMix64, since the standard's distributions differ between platforms.
class Random {
 public:
  Random(uint64_t seed, uint64_t stream) : state_(seed) {
    state_ = next() + stream;
    state_ = next();
  }
  size_t below(size_t limit) { return (static_cast<__uint128_t>(next()) * limit) >> 64; }

 private:
  uint64_t next() {
    uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }
  uint64_t state_;
};

void shuffle_codes(std::string& codes, size_t symbols, Random random) {
  if (codes.size() < 3) return;
  std::vector<std::string> exits(symbols);
  for (size_t at = 1; at < codes.size(); ++at) exits[codes[at - 1]].push_back(codes[at]);

  const size_t final_letter = codes.back();
  std::vector<char> in_tree(symbols);
  in_tree[final_letter] = true;
  for (size_t start = 0; start < symbols; ++start) {
    if (exits[start].empty()) continue;
    for (size_t letter = start; !in_tree[letter]; letter = exits[letter].back()) {
      std::swap(exits[letter].back(), exits[letter][random.below(exits[letter].size())]);
    }
    for (size_t letter = start; !in_tree[letter]; letter = exits[letter].back()) {
      in_tree[letter] = true;
    }
  }
  for (size_t letter = 0; letter < symbols; ++letter) {
    std::string& targets = exits[letter];
    if (targets.empty()) continue;
    for (size_t free = targets.size() - (letter != final_letter); free > 1; --free) {
      std::swap(targets[free - 1], targets[random.below(free)]);
    }
  }
  std::vector<size_t> taken(symbols);
  for (size_t at = 1; at < codes.size(); ++at) {
    codes[at] = exits[codes[at - 1]][taken[codes[at - 1]]++];
  }
}

}  // namespace

std::vector<std::string> shuffle_doublets(const Text& text, const Encoding& encoding, uint64_t seed,
                                          const Parallel& parallel) {
  const std::string symbols = std::string(letters_of(encoding.alphabet)) + unknown_letter(encoding);
  std::vector<std::string> shuffled(text.sequence_count());
  parallel.run(shuffled.size(), [&](size_t index, size_t) {
    std::string sequence(text.sequence(index));
    for (size_t at = 0; at < sequence.size(); ++at) {
      const uint8_t code = encoding.codes[static_cast<uint8_t>(sequence[at])];
      if (code == kForeignCode) throw ForeignLetter(index, at, sequence[at]);
      sequence[at] = code;
    }
    shuffle_codes(sequence, symbols.size(), Random(seed, index));
    for (char& code : sequence) code = symbols[code];
    shuffled[index] = std::move(sequence);
  });
  return shuffled;
}

}  // namespace genoml
