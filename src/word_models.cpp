// Using a model that has a word kernel.
#include "binding.h"
#include "kernels/convolution.h"
#include "kernels/masks.h"
#include "svm/attribution.h"
#include "svm/mutagenesis.h"
#include "svm/word_scores.h"

namespace genoml {
namespace {

const double* coefficients_of(const Array<double>& coefficients, const OwnedText& support) {
  return data_of(std::optional(coefficients), support.text.sequence_count());
}

template <class Real>
const Real* table_of(const WordKernel& kernel, const Array<Real>& table, size_t per_word = 1) {
  if (!has_table(kernel)) throw py::value_error("the kernel has no table");
  return data_of(std::optional(table), per_word * table_size(kernel));
}

template <class Real>
py::array tabulate(const WordKernel& kernel, const OwnedText& support,
                   const Array<double>& coefficients,
                   const std::vector<std::vector<double>>& worths, size_t threads) {
  if (!has_table(kernel)) throw py::value_error("the kernel has no table");
  const double* weights = coefficients_of(coefficients, support);
  Array<Real> table = uninitialised<Real>({worths.size() * table_size(kernel)});
  Real* data = table.mutable_data();
  without_gil(threads, [&](const Parallel& parallel) {
    Convolution(kernel, support.text, parallel).tabulate(weights, worths, data, parallel);
  });
  return table;
}

py::array score_by_masks(const WordKernel& kernel, const OwnedText& support,
                         const Array<double>& coefficients, const OwnedText& x, size_t threads) {
  const double* weights = coefficients_of(coefficients, support);
  return as_array(without_gil(threads, [&](const Parallel& parallel) {
    return product_by_masks(kernel, x.text, support.text, weights, parallel);
  }));
}

py::array score_windows(const WordKernel& kernel, const Array<double>& table, const OwnedText& x,
                        const Array<int64_t>& sequences, const Array<int64_t>& offsets,
                        size_t width, size_t threads) {
  const double* values = table_of(kernel, table);
  const WindowPlaces places = checked_places(x.text, sequences, offsets, width);
  if (width < kernel.length) throw py::value_error("a window is shorter than a word");
  return as_array(without_gil(threads, [&](const Parallel& parallel) {
    return score_windows_by_table(kernel, values, x.text, places, width, parallel);
  }));
}

template <class Fill>
py::array letter_values(const WordKernel& kernel, const OwnedText& x, size_t threads, Fill fill) {
  const size_t positions = x.text.longest();
  Array<double> values =
      uninitialised<double>({x.text.sequence_count(), kernel.settings.encoding.size, positions});
  const LetterValues out{values.mutable_data(), positions};
  without_gil(threads, [&](const Parallel& parallel) { fill(out, parallel); });
  return values;
}

template <auto kCompute>
py::array by_pairs(const WordKernel& kernel, const OwnedText& support,
                   const Array<double>& coefficients, const OwnedText& x, size_t threads) {
  const double* weights = coefficients_of(coefficients, support);
  return letter_values(kernel, x, threads, [&](LetterValues out, const Parallel& parallel) {
    kCompute(kernel, Support(kernel, support.text, weights, parallel), x.text, out, parallel);
  });
}

}  // namespace

void bind_word_models(py::module_& module) {
  module.def("score_table", [](const WordKernel& kernel, const OwnedText& support,
                               const Array<double>& coefficients, size_t threads) {
    return tabulate<double>(kernel, support, coefficients, {kernel.worths}, threads);
  });
  module.def("attribution_table", [](const WordKernel& kernel, const OwnedText& support,
                                     const Array<double>& coefficients, size_t threads) {
    return tabulate<float>(kernel, support, coefficients, attribution_worths(kernel), threads);
  });

  module.def("score_by_table", [](const WordKernel& kernel, const Array<double>& table,
                                  const OwnedText& x, size_t threads) {
    const double* values = table_of(kernel, table);
    return as_array(without_gil(threads, [&](const Parallel& parallel) {
      return score_by_table(kernel, values, x.text, parallel);
    }));
  });
  module.def("score_windows_by_table", &score_windows);
  module.def("product_by_masks", &score_by_masks);
  module.def("mask_cost_per_letter", &mask_cost_per_letter);

  module.def("attribute_by_table", [](const WordKernel& kernel, const Array<float>& table,
                                      const OwnedText& x, size_t threads) {
    const auto* entries = reinterpret_cast<const AttributionEntry*>(table_of(kernel, table, 4));
    return letter_values(kernel, x, threads, [&](LetterValues out, const Parallel& parallel) {
      attribute_by_table(kernel, entries, x.text, out, parallel);
    });
  });
  module.def("mutate_by_table", [](const WordKernel& kernel, const Array<double>& table,
                                   const OwnedText& x, size_t threads) {
    const double* values = table_of(kernel, table);
    return letter_values(kernel, x, threads, [&](LetterValues out, const Parallel& parallel) {
      mutate_by_table(kernel, values, x.text, out, parallel);
    });
  });
  module.def("attribute_by_pairs", &by_pairs<attribute_by_pairs>);
  module.def("mutate_by_pairs", &by_pairs<mutate_by_pairs>);
}

}  // namespace genoml
