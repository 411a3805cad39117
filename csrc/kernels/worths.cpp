#include "kernels/worths.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "kernels/word_kernel.h"

namespace genoml {
namespace {

void check_length(size_t length, size_t letters) {
  if (length < 1 || length > (letters == 4 ? 32 : 12)) {
    throw std::invalid_argument("a word has 1 to 32 bases, or 1 to 12 amino acids");
  }
}

// Over all words, the product of a filter's weights at their distances from two words. Where those
// two differ, a word has the first's letter, the second's, or neither.
std::vector<double> self_convolution(const std::vector<double>& filter, size_t length,
                                     size_t letters, size_t limit) {
  const auto weight = [&](size_t distance) {
    return distance < filter.size() ? filter[distance] : 0;
  };
  std::vector<double> sums(limit + 1);
  for (size_t apart = 0; apart <= limit; ++apart) {
    for (size_t elsewhere = 0; elsewhere <= length - apart; ++elsewhere) {
      for (size_t neither = 0; neither <= apart && elsewhere + neither < filter.size(); ++neither) {
        const double ways = binomial(length - apart, elsewhere) * std::pow(letters - 1, elsewhere) *
                            binomial(apart, neither) * std::pow(letters - 2, neither);
        for (size_t first = 0; first <= apart - neither; ++first) {
          sums[apart] += ways * binomial(apart - neither, first) *
                         weight(elsewhere + neither + first) * weight(elsewhere + apart - first);
        }
      }
    }
  }
  return sums;
}

// The filter that estimates l-mer counts from gapped k-mer counts: a sum of Krawtchouk polynomials,
// in whole numbers because its terms cancel.
std::vector<double> estimating_filter(size_t length, size_t informative, size_t letters) {
  std::vector<double> filter;
  for (size_t distance = 0; distance <= length; ++distance) {
    __int128 sum = 0;
    for (size_t shared = 0; shared <= std::min(distance, informative); ++shared) {
      __int128 power = shared % 2 ? -1 : 1;
      for (size_t rest = 0; rest <= std::min(informative - shared, length - distance); ++rest) {
        sum += power * int64_t(binomial(distance, shared)) *
               int64_t(binomial(length - distance, rest));
        power *= letters - 1;
      }
    }
    filter.push_back(double(sum) / std::pow(letters, length));
  }
  return filter;
}

}  // namespace

std::vector<double> mismatch_worths(size_t length, size_t mismatches, size_t letters) {
  check_length(length, letters);
  if (mismatches >= length) throw std::invalid_argument("m must be from 0 to k - 1");
  return self_convolution(std::vector<double>(mismatches + 1, 1), length, letters,
                          std::min(2 * mismatches, length));
}

std::vector<double> gapped_worths(size_t length, size_t informative, size_t limit, size_t type,
                                  size_t letters) {
  check_length(length, letters);
  if (informative < 1 || informative > length || limit > length - informative || type > 6) {
    throw std::invalid_argument(
        "k must be from 1 to l, d from 0 to l - k, and the type from 0 to 6");
  }
  std::vector<double> worths;
  if (type == 0 || type == 6) {
    while (worths.size() <= limit) worths.push_back(binomial(length - worths.size(), informative));
    return worths;
  }
  worths = estimating_filter(length, informative, letters);
  if (type == 1) return {worths.begin(), worths.begin() + limit + 1};
  worths.erase(std::find_if(worths.begin(), worths.end(), [](double own) { return own <= 0; }),
               worths.end());
  return self_convolution(worths, length, letters, limit);
}

}  // namespace genoml
