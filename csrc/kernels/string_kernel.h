// What all string kernels share: a raw similarity R, and K = R(x, y) / sqrt(R(x, x) R(y, y)).
#pragma once

#include <vector>

#include "common/parallel.h"
#include "kernels/gram.h"
#include "kernels/string_kernels.h"
#include "sequences/windows.h"

namespace genoml {

struct KernelSettings {
  Encoding encoding;
  bool both_strands;  // adds R(x, reverse complement of y)
  bool normalize;
  double gamma;  // if not 0, the kernel is exp(gamma (K - 1))
};

class StringKernel {
 public:
  explicit StringKernel(const KernelSettings& settings);
  virtual ~StringKernel() = default;

  // Writes the kernel between the sequences of x (rows) and y (columns), which may be one object.
  void gram(const Text& x, const Text& y, double* values, const Parallel& parallel) const;

  // R(x, x) of each sequence.
  virtual std::vector<double> self_similarities(const Text& text,
                                                const Parallel& parallel) const = 0;

  // The factor that normalises a sequence, or 1 if the kernel is not normalised.
  double scale_for(double self_similarity) const;
  std::vector<double> scales(const Text& text, const Parallel& parallel) const;

  const KernelSettings settings;
  const Encoder encoder;
  const StringKernels& simd;

 protected:
  virtual void fill(const Text& x, const Text& y, const Gram& gram,
                    const Parallel& parallel) const = 0;
};

// A kernel whose one method is a `ColumnBlock` over codes.
class BlockKernel : public StringKernel {
 public:
  using Codes = std::vector<std::vector<uint8_t>>;
  using StringKernel::StringKernel;

  std::vector<double> self_similarities(const Text& text, const Parallel& parallel) const override;

 protected:
  virtual std::unique_ptr<ColumnBlock> make_block(const Codes& x, const Codes& y) const = 0;
  // Roughly the nanoseconds that comparing one sequence with a block takes.
  virtual double row_cost(double length) const = 0;

 private:
  void fill(const Text& x, const Text& y, const Gram& gram,
            const Parallel& parallel) const override;
};

inline double mean_length(const Text& text) {
  return double(text.length()) / std::max<size_t>(1, text.sequence_count());
}

constexpr double kNanosecondsPerTask = 1e6;

}  // namespace genoml
