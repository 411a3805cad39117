// The vector primitives, and the only code that differs between instruction sets.
//
// Include this from kernel files alone. They are compiled once per target, inside a namespace named
// after it, and keep to raw buffers: a `std::` template instantiated here could be linked into the
// baseline with instructions that it may not use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#if defined(GENOML_TARGET_AVX2) || defined(GENOML_TARGET_AVX512)
#include <immintrin.h>
#elif defined(GENOML_TARGET_NEON)
#include <arm_neon.h>
#endif

namespace genoml::GENOML_TARGET {

#if defined(GENOML_TARGET_AVX512)
constexpr size_t kLanes = 64;
#elif defined(GENOML_TARGET_AVX2)
constexpr size_t kLanes = 32;
#else
constexpr size_t kLanes = 16;
#endif

#if defined(GENOML_TARGET_AVX512) || defined(GENOML_TARGET_NEON)
constexpr size_t kRegisters = 32;
#else
constexpr size_t kRegisters = 16;
#endif

template <class Lane, size_t kBytes>
struct VectorOf {
  typedef Lane Type __attribute__((vector_size(kBytes)));
};
template <class Lane, size_t kBytes = kLanes>
using Vector = typename VectorOf<Lane, kBytes>::Type;
using Bytes = Vector<uint8_t>;

template <class Value>
inline Value load(const void* from) {
  Value value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class Value>
inline void store(void* to, Value value) {
  std::memcpy(to, &value, sizeof value);
}

template <class Lanes>
inline Lanes minimum(Lanes a, Lanes b) {
  return a < b ? a : b;
}

template <class Lanes>
inline Lanes maximum(Lanes a, Lanes b) {
  return a > b ? a : b;
}

template <class Lane>
inline Vector<Lane> broadcast(Lane value) {
  return value - Vector<Lane>{};
}

using Floats = Vector<float>;
using Doubles = Vector<double>;
constexpr size_t kDoubleLanes = kLanes / sizeof(double);

// a * b + c. The baseline rounds twice and the others once, so results may differ in the last bit.
// `load_as_doubles` widens floats from memory.
#if defined(GENOML_TARGET_AVX512)
inline Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
inline Doubles multiply_add(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }
inline Doubles load_as_doubles(const float* from) {
  return _mm512_maskz_cvtps_pd(0xFF, load<__m256>(from));
}
#elif defined(GENOML_TARGET_AVX2)
inline Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
inline Doubles multiply_add(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }
inline Doubles load_as_doubles(const float* from) { return _mm256_cvtps_pd(load<__m128>(from)); }
#else
#if defined(GENOML_TARGET_NEON)
inline Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
inline Doubles multiply_add(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }
#else
inline Floats multiply_add(Floats a, Floats b, Floats c) { return a * b + c; }
inline Doubles multiply_add(Doubles a, Doubles b, Doubles c) { return a * b + c; }
#endif
inline Doubles load_as_doubles(const float* from) { return Doubles{from[0], from[1]}; }
#endif

inline Doubles load_as_doubles(const double* from) { return load<Doubles>(from); }

// These also take narrower vectors of doubles. `larger` is `maximum` as one instruction, where the
// compiler would reuse a comparison and blend.
using TwoDoubles = Vector<double, 16>;
#if defined(GENOML_TARGET_AVX2) || defined(GENOML_TARGET_AVX512)
using FourDoubles = Vector<double, 32>;
inline TwoDoubles multiply_add(TwoDoubles a, TwoDoubles b, TwoDoubles c) {
  return _mm_fmadd_pd(a, b, c);
}
inline TwoDoubles larger(TwoDoubles a, TwoDoubles b) { return _mm_max_pd(a, b); }
inline FourDoubles larger(FourDoubles a, FourDoubles b) { return _mm256_max_pd(a, b); }
inline bool any_above(TwoDoubles values, double limit) {
  return _mm_movemask_pd(TwoDoubles(values > limit)) != 0;
}
inline bool any_above(FourDoubles values, double limit) {
  return _mm256_movemask_pd(FourDoubles(values > limit)) != 0;
}
#else
inline TwoDoubles larger(TwoDoubles a, TwoDoubles b) { return maximum(a, b); }
inline bool any_above(TwoDoubles values, double limit) {
  return maximum(values[0], values[1]) > limit;
}
#endif
#if defined(GENOML_TARGET_AVX512)
inline FourDoubles multiply_add(FourDoubles a, FourDoubles b, FourDoubles c) {
  return _mm256_fmadd_pd(a, b, c);
}
inline Doubles larger(Doubles a, Doubles b) { return _mm512_maskz_max_pd(0xFF, a, b); }
inline Doubles spread_lane(Doubles values, size_t lane) {
  return _mm512_maskz_permutexvar_pd(0xFF, _mm512_set1_epi64(lane), values);
}
inline bool any_above(Doubles values, double limit) {
  return _mm512_cmp_pd_mask(values, broadcast(limit), _CMP_GT_OQ) != 0;
}
#endif

template <class Lanes>
inline Lanes spread_lane(Lanes values, size_t lane) {
  return values[lane] - Lanes{};
}

// Bytes from memory, each in a 16-bit lane.
template <class Shorts>
inline Shorts widen(const uint8_t* from) {
#if defined(GENOML_TARGET_AVX2) || defined(GENOML_TARGET_AVX512)
  return Shorts(_mm256_cvtepu8_epi16(load<__m128i>(from)));  // g++ 12 would convert by halves
#else
  return __builtin_convertvector(load<Vector<uint8_t, sizeof(Shorts) / 2> >(from), Shorts);
#endif
}

// The sum of all lanes, which must fit 16 bits.
template <class Shorts>
inline uint16_t sum_of_shorts(Shorts shorts) {
  using Quads = Vector<uint64_t, 16>;
  Quads halves[sizeof shorts / sizeof(Quads)];
  store(halves, shorts);
  Quads sum = {};
  for (const Quads& half : halves) sum += half;
  return (sum[0] + sum[1]) * 0x0001000100010001 >> 48;
}

#if defined(GENOML_TARGET_AVX2) || defined(GENOML_TARGET_AVX512)
inline uint32_t sum_of_32_bytes(__m256i bytes) {
  __m128i sums = _mm_adds_epu8(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1));
  sums = _mm_adds_epu8(sums, _mm_unpackhi_epi64(sums, sums));
  return _mm_cvtsi128_si32(_mm_sad_epu8(sums, _mm_setzero_si128()));
}
#endif

// `Table` holds `kTableSize` bytes, which `look_up` indexes in every lane at once, in roughly
// `kLookUpCost` nanoseconds with its load and add.
// `lanes_at_most` sets bit i where a[i] <= b[i]. `sum_of_bytes` is exact below 255, and 255 or more
// otherwise.
#if defined(GENOML_TARGET_AVX512)

constexpr size_t kTableSize = 64;
constexpr double kLookUpCost = 0.3;
using Table = __m512i;
inline Table load_table(const uint8_t* from) { return load<Table>(from); }
inline Bytes look_up(Table table, Bytes indices) {
  // The unmasked form makes g++ 12 warn of an uninitialised value inside its own header.
  return Bytes(_mm512_maskz_permutexvar_epi8(~0ULL, __m512i(indices), table));
}
inline Bytes add_saturating(Bytes a, Bytes b) {
  return Bytes(_mm512_adds_epu8(__m512i(a), __m512i(b)));
}
inline uint64_t lanes_at_most(Bytes a, Bytes b) {
  return _mm512_cmple_epu8_mask(__m512i(a), __m512i(b));
}
inline uint32_t sum_of_bytes(Bytes bytes) {
  __m256i halves[2];
  store(halves, bytes);
  return sum_of_32_bytes(_mm256_adds_epu8(halves[0], halves[1]));
}

#elif defined(GENOML_TARGET_AVX2)

constexpr size_t kTableSize = 16;
constexpr double kLookUpCost = 0.25;
using Table = __m256i;
inline Table load_table(const uint8_t* from) {
  return _mm256_broadcastsi128_si256(load<__m128i>(from));
}
inline Bytes look_up(Table table, Bytes indices) {
  return Bytes(_mm256_shuffle_epi8(table, __m256i(indices)));
}
inline Bytes add_saturating(Bytes a, Bytes b) {
  return Bytes(_mm256_adds_epu8(__m256i(a), __m256i(b)));
}
inline uint64_t lanes_at_most(Bytes a, Bytes b) {
  return static_cast<uint32_t>(_mm256_movemask_epi8(__m256i(a <= b)));
}
inline uint32_t sum_of_bytes(Bytes bytes) { return sum_of_32_bytes(__m256i(bytes)); }

#elif defined(GENOML_TARGET_NEON)

constexpr size_t kTableSize = 64;
constexpr double kLookUpCost = 0.5;
using Table = uint8x16x4_t;
inline Table load_table(const uint8_t* from) { return vld1q_u8_x4(from); }
inline Bytes look_up(Table table, Bytes indices) {
  return Bytes(vqtbl4q_u8(table, uint8x16_t(indices)));
}
inline Bytes add_saturating(Bytes a, Bytes b) {
  return Bytes(vqaddq_u8(uint8x16_t(a), uint8x16_t(b)));
}
inline uint64_t lanes_at_most(Bytes a, Bytes b) {
  const Bytes weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
  const uint8x16_t bits = uint8x16_t(Bytes(a <= b) & weights);
  return vaddv_u8(vget_low_u8(bits)) | uint64_t{vaddv_u8(vget_high_u8(bits))} << 8;
}
inline uint32_t sum_of_bytes(Bytes bytes) { return vaddlvq_u8(uint8x16_t(bytes)); }

#else

constexpr size_t kTableSize = 64;
constexpr double kLookUpCost = 8;
using Table = const uint8_t*;
inline Table load_table(const uint8_t* from) { return from; }
inline Bytes look_up(Table table, Bytes indices) {
  Bytes values = {};
  for (size_t lane = 0; lane < kLanes; ++lane) values[lane] = table[indices[lane]];
  return values;
}
inline Bytes add_saturating(Bytes a, Bytes b) { return a + minimum(Bytes(~a), b); }
inline uint64_t lanes_at_most(Bytes a, Bytes b) {
  uint64_t bits = 0;
  for (size_t lane = 0; lane < kLanes; ++lane) bits |= uint64_t{a[lane] <= b[lane]} << lane;
  return bits;
}
inline uint32_t sum_of_bytes(Bytes bytes) {
  const auto pairs = Vector<uint16_t>(bytes);
  return sum_of_shorts((pairs & 255) + (pairs >> 8));
}

#endif

}  // namespace genoml::GENOML_TARGET
