// Chains of bins, in the two forms that every emission reduces to.
//
// Discrete tracks are coded: a column of 16-bit codes stands for the distinct rows of some tracks,
// so their probabilities are one table look-up and their statistics one sum per code. Real tracks
// stay where the caller keeps them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace genoml {

// A step is one bin, or a jump over 2^kind bins that all have the commonest code.
constexpr uint8_t kPlainStep = 0, kLongestJump = 8, kFirstStep = kLongestJump + 1;
constexpr size_t kStepKinds = kFirstStep + 1;

struct CodedColumn {
  size_t size() const { return values.size() / tracks; }

  size_t tracks;
  // For each code and track, a row of the model's table of values, or -1 if missing.
  std::vector<int32_t> values;
};

// Bins x `width` numbers, NaN where missing.
struct RealMatrix {
  const void* data;
  bool is_float;
  size_t width;
};

struct Chain {
  size_t bins;
  std::vector<const uint16_t*> codes;  // for each column
  RealMatrix reals;
};

struct ChainSteps {
  std::vector<uint8_t> kinds;
  std::vector<uint16_t> codes;  // a jump has the code one past the last
};

// Of each real track's values that are not missing.
struct Moments {
  std::vector<double> counts, means, variances;
};

class Observations {
 public:
  // `real_tracks` are columns of each chain's matrix.
  Observations(std::vector<Chain> chains, std::vector<CodedColumn> columns,
               std::vector<size_t> real_tracks);

  // Whether a bin's emissions are one row of one table.
  bool is_tabled() const { return columns.size() == 1 && real_tracks.empty(); }

  // Finds the runs of the commonest code, if jumping over them would save much.
  void find_jumps();

  Moments moments() const;

  // Calls `visit(row)` with each of some bins' rows of reals, as floats or doubles.
  template <class Visit>
  void for_each_row(const Chain& chain, size_t begin, size_t count, Visit visit) const {
    const auto over = [&](const auto* row) {
      row += begin * chain.reals.width;
      for (size_t at = 0; at < count; ++at, row += chain.reals.width) visit(row);
    };
    if (chain.reals.is_float) return over(static_cast<const float*>(chain.reals.data));
    over(static_cast<const double*>(chain.reals.data));
  }

  const std::vector<Chain> chains;
  const std::vector<CodedColumn> columns;
  const std::vector<size_t> real_tracks;
  std::vector<ChainSteps> steps;  // for each chain, or empty
  uint16_t jumped_code = 0;
};

inline size_t bins_in(uint8_t kind) { return kind == kFirstStep ? 1 : size_t{1} << kind; }

}  // namespace genoml
