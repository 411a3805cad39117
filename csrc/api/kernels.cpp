// String kernels, and SVMs on them.
#include <cmath>
#include <numeric>
#include <string>

#include "api/boundary.h"
#include "kernels/convolution.h"
#include "kernels/weighted_degree.h"
#include "kernels/worths.h"
#include "svm/word_scores.h"

using namespace genoml;

struct genoml_kernel {
  std::shared_ptr<const StringKernel> kernel;
};

struct genoml_svm {
  std::shared_ptr<const StringKernel> kernel;
  double bias;
  // Either a table of all words, or else the support vectors.
  Buffer<double> table = {};
  std::vector<std::string> support = {};
  std::vector<double> coefficients = {};
};

namespace {

constexpr size_t kCellsAtOnce = 1 << 23;

KernelSettings settings_of(const genoml_kernel_options* options) {
  require_pointers({options});
  return {encoding_of(options->alphabet), options->both_strands != 0, options->normalize != 0, 0};
}

// Returns the error's sequence as counted in the caller's array.
template <class Work>
void from_sequence(size_t first, Work work) {
  try {
    work();
  } catch (ForeignLetter& error) {
    error.sequence += first;
    throw;
  }
}

}  // namespace

genoml_gapped_kmer genoml_default_gapped_kmer(void) { return {11, 7, 3, 2, 1, 50, 50}; }

genoml_status genoml_kernel_new_gapped_kmer(const genoml_gapped_kmer* parameters,
                                            const genoml_kernel_options* options,
                                            genoml_kernel** kernel) {
  return made(kernel, [&] {
    require_pointers({parameters});
    const auto [l, k, d, type, gamma, peak, half_life] = *parameters;
    KernelSettings settings = settings_of(options);
    CentreWeights centre;
    if (is_rbf_type(type)) {
      require(gamma > 0 && std::isfinite(gamma) && settings.normalize,
              "this type needs a gamma above 0, and normalisation");
      settings.gamma = gamma;
    }
    if (is_centred_type(type)) {
      require(peak >= 1 && peak <= 255, "M must be from 1 to 255");
      centre = {uint8_t(peak), half_life};
    }
    const std::vector<double> worths = gapped_worths(l, k, d, type, settings.encoding.size);
    return new genoml_kernel{std::make_shared<WordKernel>(settings, l, worths, centre)};
  });
}

genoml_status genoml_kernel_new_mismatch(int k, int m, const genoml_kernel_options* options,
                                         genoml_kernel** kernel) {
  return made(kernel, [&] {
    const KernelSettings settings = settings_of(options);
    const std::vector<double> worths = mismatch_worths(k, m, settings.encoding.size);
    return new genoml_kernel{std::make_shared<WordKernel>(settings, k, worths, CentreWeights())};
  });
}

genoml_status genoml_kernel_new_weighted_degree(int degree, int shift,
                                                const genoml_kernel_options* options,
                                                genoml_kernel** kernel) {
  return made(kernel, [&] {
    require(shift >= 0, "the shift must be 0 or more");
    const KernelSettings settings = settings_of(options);
    return new genoml_kernel{std::make_shared<WeightedDegreeKernel>(settings, degree, shift)};
  });
}

void genoml_kernel_free(genoml_kernel* kernel) { delete kernel; }

genoml_status genoml_gram(const genoml_kernel* kernel, const genoml_sequence* x, size_t rows,
                          const genoml_sequence* y, size_t columns, int threads, double* values) {
  return guarded([&] {
    require_pointers({kernel});
    require_pointers({values}, rows * columns);
    const Text first = text_of(x, rows), second = text_of(y, columns);
    kernel->kernel->gram(first, x == y && rows == columns ? first : second, values,
                         parallel_of(threads));
  });
}

genoml_status genoml_svm_new(const genoml_kernel* kernel, const genoml_sequence* support,
                             const double* coefficients, size_t count, double bias, int threads,
                             genoml_svm** svm) {
  return made(svm, [&] {
    require_pointers({kernel});
    require_pointers({coefficients}, count);
    require(std::isfinite(std::accumulate(coefficients, coefficients + count, bias)),
            "the coefficients and the bias must be finite");
    const Text text = text_of(support, count);
    const Parallel parallel = parallel_of(threads);
    genoml_svm model{kernel->kernel, bias};
    const auto* words = dynamic_cast<const WordKernel*>(model.kernel.get());
    if (words && has_table(*words) && words->settings.gamma == 0) {
      double* table = model.table.reserve(table_size(*words));
      Convolution(*words, text, parallel).tabulate(coefficients, {words->worths}, table, parallel);
    } else {
      // Whatever is wrong with a support vector shows against any one of them.
      std::vector<double> values(count);
      model.kernel->gram(text_of(support, std::min<size_t>(count, 1)), text, values.data(),
                         parallel);
      for (size_t at = 0; at < count; ++at) model.support.emplace_back(text.sequence(at));
      model.coefficients.assign(coefficients, coefficients + count);
    }
    return new genoml_svm(std::move(model));
  });
}

void genoml_svm_free(genoml_svm* svm) { delete svm; }

genoml_status genoml_svm_score(const genoml_svm* svm, const genoml_sequence* sequences,
                               size_t count, int threads, double* scores) {
  return guarded([&] {
    require_pointers({svm});
    require_pointers({sequences, scores}, count);
    const Parallel parallel = parallel_of(threads);
    if (svm->table.data()) {
      const auto& words = static_cast<const WordKernel&>(*svm->kernel);
      for (double sum :
           score_by_table(words, svm->table.data(), text_of(sequences, count), parallel)) {
        *scores++ = sum + svm->bias;
      }
      return;
    }
    const Text support({svm->support.begin(), svm->support.end()});
    const size_t width = svm->support.size(), step = 32 + kCellsAtOnce / (width + 1);
    Buffer<double> values(std::min(step, count) * width);
    for (size_t first = 0; first < count; first += step) {
      const Text part = text_of(sequences + first, std::min(step, count - first));
      from_sequence(first, [&] { svm->kernel->gram(part, support, values.data(), parallel); });
      for (size_t row = 0; row < part.sequence_count(); ++row) {
        *scores++ = std::inner_product(svm->coefficients.begin(), svm->coefficients.end(),
                                       values.data() + row * width, svm->bias);
      }
    }
  });
}
