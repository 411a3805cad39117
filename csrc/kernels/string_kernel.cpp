#include "kernels/string_kernel.h"

#include <cmath>
#include <stdexcept>
#include <string>

namespace genoml {

StringKernel::StringKernel(const KernelSettings& settings)
    : settings(settings),
      encoder(settings.encoding),
      simd(string_kernels_for(chosen_instruction_set())) {
  if (settings.both_strands && settings.encoding.alphabet == Alphabet::protein) {
    throw std::invalid_argument("a protein has one strand");
  }
}

double StringKernel::scale_for(double self_similarity) const {
  if (!settings.normalize) return 1;
  if (!(self_similarity > 0)) {
    throw std::invalid_argument(
        "a sequence cannot be normalised: it has no word of known letters, or its similarity to "
        "itself is negative, as under kernel_type 1 beyond about 100 kb");
  }
  return 1 / std::sqrt(self_similarity);
}

std::vector<double> StringKernel::scales(const Text& text, const Parallel& parallel) const {
  if (!settings.normalize) return std::vector<double>(text.sequence_count(), 1);
  std::vector<double> values = self_similarities(text, parallel);
  for (size_t at = 0; at < values.size(); ++at) {
    try {
      values[at] = scale_for(values[at]);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(std::string(error.what()) + " (at index " + std::to_string(at) +
                                  ")");
    }
  }
  return values;
}

void StringKernel::gram(const Text& x, const Text& y, double* values,
                        const Parallel& parallel) const {
  Gram gram{values, x.sequence_count(), y.sequence_count(), &x == &y, scales(x, parallel),
            {},     settings.normalize, settings.gamma};
  gram.column_scales = gram.symmetric ? gram.row_scales : scales(y, parallel);
  if (gram.rows > 0 && gram.columns > 0) fill(x, y, gram, parallel);
}

std::vector<double> BlockKernel::self_similarities(const Text& text,
                                                   const Parallel& parallel) const {
  const Codes codes = encoder.encode_all(text);
  std::vector<double> similarities(codes.size());
  const size_t grain = 1 + kNanosecondsPerTask / (1 + row_cost(mean_length(text)));
  parallel.run_ranges(codes.size(), grain, [&](size_t begin, size_t end, size_t) {
    const std::unique_ptr<ColumnBlock> block = make_block(codes, codes);
    for (size_t index = begin; index < end; ++index) {
      double values[kBlockColumns] = {};
      block->load(index, 1);
      block->compare(index, values);
      similarities[index] = values[0];
    }
  });
  return similarities;
}

void BlockKernel::fill(const Text& x, const Text& y, const Gram& gram,
                       const Parallel& parallel) const {
  const Codes rows = encoder.encode_all(x);
  const Codes columns = gram.symmetric ? Codes() : encoder.encode_all(y);
  gram.fill([&] { return make_block(rows, gram.symmetric ? rows : columns); },
            kNanosecondsPerTask / row_cost(mean_length(x)), parallel);
}

}  // namespace genoml
