// Numbers as text. Each writer returns the end of what it wrote, and may scribble on the rest of
// `kNumberRoom` bytes, which lets it store whole words instead of looping over digits.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace genoml {

constexpr size_t kNumberRoom = 32;

namespace number_text {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
constexpr uint64_t kZeros = 0x3030303030303030;
constexpr uint32_t kEightDigits = 100000000;
constexpr int kExponentRange = 48;

// The four decimal digits of each number, one to a byte, the first in the lowest.
inline constexpr auto kQuadruples = [] {
  std::array<uint32_t, 10000> table{};
  for (uint32_t n = 0; n < table.size(); ++n) {
    table[n] = n / 1000 | n / 100 % 10 << 8 | n / 10 % 10 << 16 | n % 10 << 24;
  }
  return table;
}();

inline constexpr auto kPowersOfTen = [] {
  std::array<double, 2 * kExponentRange + 1> table{};
  double power = 1;
  for (int exponent = 0; exponent <= kExponentRange; ++exponent, power *= 10) {
    table[kExponentRange + exponent] = power;
    table[kExponentRange - exponent] = 1 / power;
  }
  return table;
}();

inline double power_of_ten(int exponent) { return kPowersOfTen[kExponentRange + exponent]; }

inline uint64_t eight_digits(uint32_t value) {
  return kQuadruples[value / 10000] | uint64_t{kQuadruples[value % 10000]} << 32;
}

inline void put_digits(char* out, uint64_t digits) {
  digits |= kZeros;
  std::memcpy(out, &digits, sizeof digits);
}

inline char* write_small(char* out, uint32_t value) {
  const uint64_t digits = eight_digits(value);
  const int leading_zeros = __builtin_ctzll(digits | uint64_t{1} << 56) / 8;
  put_digits(out, digits >> 8 * leading_zeros);
  return out + 8 - leading_zeros;
}

inline char* write_unsigned(char* out, uint64_t value) {
  if (value < kEightDigits) return write_small(out, value);
  const uint64_t high = value / kEightDigits;
  out = high < kEightDigits ? write_small(out, high) : write_unsigned(out, high);
  put_digits(out, eight_digits(value % kEightDigits));
  return out + 8;
}

// A positive number as `mantissa` x 10^(exponent - digits + 1), with exactly `digits` digits.
struct Decimal {
  uint32_t mantissa;
  int exponent;
};

// Takes only the digits from printf, because its decimal point follows the locale.
inline Decimal round_exactly(double value, int digits) {
  char text[kNumberRoom];
  std::snprintf(text, sizeof text, "%.*e", digits - 1, value);
  Decimal decimal{0, 0};
  const char* at = text;
  for (; *at != 'e'; ++at) {
    if (*at >= '0' && *at <= '9') decimal.mantissa = decimal.mantissa * 10 + (*at - '0');
  }
  decimal.exponent = std::atoi(at + 1);
  return decimal;
}

inline Decimal round_to_digits(double value, int digits) {
  uint64_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  int exponent = (int(bits >> 52) - 1023) * 78913 >> 18;  // times log10(2); at most one too low
  if (std::abs(exponent) >= kExponentRange - 8) return round_exactly(value, digits);
  exponent += value >= power_of_ten(exponent + 1);
  const double scaled = value * power_of_ten(digits - 1 - exponent);
  const uint32_t mantissa = uint32_t(scaled + 0.5);
  const bool near_tie = std::abs(scaled - mantissa) > 0.5 - 1e-6;
  if (near_tie) return round_exactly(value, digits);
  if (mantissa >= power_of_ten(digits)) return {mantissa / 10, exponent + 1};
  return {mantissa, exponent};
}

}  // namespace number_text

inline char* write_integer(char* out, int64_t value) {
  *out = '-';
  return number_text::write_unsigned(out + (value < 0), value < 0 ? -uint64_t(value) : value);
}

// As printf's %g with 1 to 8 digits, but NaN is spelled as R, pandas and polars all read it.
inline char* write_real(char* out, double value, int digits) {
  using namespace number_text;
  if (std::isnan(value)) return static_cast<char*>(std::memcpy(out, "NaN", 3)) + 3;
  *out = '-';
  out += value < 0;
  if (std::isinf(value)) return static_cast<char*>(std::memcpy(out, "inf", 3)) + 3;
  if (value == 0) return write_small(out, 0);

  const auto [mantissa, exponent] = round_to_digits(std::abs(value), digits);
  const uint64_t figures = eight_digits(mantissa) >> 8 * (8 - digits);
  const int significant = 8 - __builtin_clzll(figures) / 8;
  if (exponent < 0 && exponent >= -4) {
    std::memcpy(out, "0.000000", 8);
    put_digits(out + 1 - exponent, figures);
    return out + 1 - exponent + significant;
  }
  const bool scientific = exponent < 0 || exponent >= digits;
  const int whole = scientific ? 1 : exponent + 1;
  put_digits(out, figures);
  out[whole] = '.';
  put_digits(out + whole + 1, figures >> 8 * (whole & 7));
  out += significant > whole ? significant + 1 : whole;
  if (!scientific) return out;

  const int magnitude = std::abs(exponent);
  const int length = magnitude < 100 ? 2 : 3;
  out[0] = 'e';
  out[1] = exponent < 0 ? '-' : '+';
  put_digits(out + 2, kQuadruples[magnitude] >> 8 * (4 - length));
  return out + 2 + length;
}

}  // namespace genoml
