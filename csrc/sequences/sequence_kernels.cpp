#include "sequences/sequence_kernels.h"

#include "common/simd.h"

namespace genoml::GENOML_TARGET {
namespace {

// Shifting 16-bit lanes is one instruction everywhere; callers mask off what crosses a byte.
inline Bytes shift_down(Bytes bytes, int bits) { return Bytes(Vector<uint16_t>(bytes) >> bits); }
inline Bytes shift_up(Bytes bytes, int bits) { return Bytes(Vector<uint16_t>(bytes) << bits); }

// Encodes by arithmetic on the ASCII bits. Returns false if a letter is not A, C, G or T.
bool encode_plain_dna(const char* letters, size_t count, uint8_t case_mask, uint8_t* codes) {
  constexpr size_t kNextBlock = 4096;  // arrives while this one is searched
  Bytes all_plain = ~Bytes{};
  const auto encode_vector = [&](size_t at) {
    __builtin_prefetch(letters + at + kNextBlock);
    const Bytes upper = load<Bytes>(letters + at) & case_mask;
    all_plain &= Bytes((upper == 'A') | (upper == 'C') | (upper == 'G') | (upper == 'T'));
    store(codes + at, (shift_down(upper, 1) ^ shift_down(upper, 2)) & 3);
  };
  for (size_t at = 0; at + kLanes < count; at += kLanes) encode_vector(at);
  encode_vector(count - kLanes);
  return lanes_at_most(all_plain, Bytes{}) == 0;
}

uint8_t encode(const Encoding& encoding, const char* letters, size_t count, uint8_t* codes) {
  // Short stretches, so that one ambiguous letter sends only its neighbours through the table.
  constexpr size_t kStretch = 512;
  const uint8_t case_mask = encoding.mask_lowercase ? 0xFF : 0xDF;
  uint8_t highest = 0;
  for (size_t begin = 0; begin < count; begin += kStretch) {
    const size_t size = count - begin < kStretch ? count - begin : kStretch;
    if (encoding.size == 4 && size >= kLanes &&
        encode_plain_dna(letters + begin, size, case_mask, codes + begin)) {
      continue;
    }
    for (size_t at = begin; at < begin + size; ++at) {
      codes[at] = encoding.codes[static_cast<uint8_t>(letters[at])];
    }
    for (size_t at = begin; at < begin + size; ++at) {
      highest = codes[at] > highest ? codes[at] : highest;
    }
  }
  return highest > encoding.size - 1 ? highest : encoding.size - 1;
}

void pack_quads(const uint8_t* codes, size_t count, uint8_t mask, uint8_t* quads) {
  for (size_t at = 0; at < count; at += kLanes) {
    Bytes packed = {};
    for (int letter = 0; letter < 4; ++letter) {
      packed |= shift_up(load<Bytes>(codes + at + letter), 2 * letter);
    }
    store(quads + at, packed & mask);
  }
}

}  // namespace

const SequenceKernels sequence_kernels = {encode, pack_quads};

}  // namespace genoml::GENOML_TARGET
