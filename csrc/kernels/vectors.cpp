#include "kernels/vectors.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "common/buffer.h"

namespace genoml {
namespace {

template <class Real>
const VectorLoops<Real>& loops() {
  const VectorKernels& kernels = vector_kernels_for(chosen_instruction_set());
  if constexpr (std::is_same_v<Real, float>) {
    return kernels.floats;
  } else {
    return kernels.doubles;
  }
}

// Dense vectors in groups of `lanes`, each group feature by feature.
template <class Real>
struct Interleaved {
  Interleaved(const Vectors& vectors, const uint32_t* items, size_t count, size_t lanes,
              const std::vector<double>& origin)
      : values(round_up(count, lanes) * vectors.width), norms(round_up(count, lanes)) {
    const size_t width = vectors.width;
    for (size_t first = 0; first < count; first += lanes) {
      const double* rows[kWidestPanel];
      for (size_t lane = 0; lane < lanes; ++lane) {
        rows[lane] = vectors.values + items[std::min(first + lane, count - 1)] * width;
      }
      Real* group = &values[first * width];
      for (size_t feature = 0; feature < width; ++feature) {
        const double centre = origin.empty() ? 0 : origin[feature];
        for (size_t lane = 0; lane < lanes; ++lane) {
          group[feature * lanes + lane] = rows[lane][feature] - centre;
        }
      }
      // From the values as stored, so that a vector's norm is the same in every lane.
      double squares[kWidestPanel] = {};
      for (size_t feature = 0; feature < width; ++feature, group += lanes) {
        for (size_t lane = 0; lane < lanes; ++lane)
          squares[lane] += double{group[lane]} * group[lane];
      }
      std::copy_n(squares, lanes, &norms[first]);
    }
  }

  Buffer<Real> values;
  std::vector<Real> norms;
};

template <class Real>
class DenseColumns : public VectorColumns<Real> {
 public:
  DenseColumns(const VectorKernel& kernel, const Vectors& vectors,
               const std::vector<uint32_t>& items, const std::vector<double>& origin)
      : kernel_(kernel),
        loops_(loops<Real>()),
        origin_(origin),
        count_(items.size()),
        panels_(vectors, items.data(), count_, loops_.panel_columns, origin) {}

  void evaluate(const Vectors& x, const std::vector<uint32_t>& rows, bool rows_in_order,
                const Parallel& parallel,
                const typename VectorColumns<Real>::Consume& consume) const override {
    // A chunk of columns and a block of rows share the second-level cache.
    constexpr size_t kMostColumns = 512, kBlockRows = 16 * kTileRows, kChunkBytes = 1 << 17;
    const size_t width = x.width, fitting = kChunkBytes / (sizeof(Real) * width + 1);
    const size_t chunk = std::min(kMostColumns, round_up(fitting + 1, kWidestPanel));
    const size_t span = rows_in_order ? count_ + 1 : 16 * chunk, spans = divide_up(count_, span);
    parallel.run(divide_up(rows.size(), kBlockRows) * spans, [&](size_t task, size_t) {
      const size_t first_row = task / spans * kBlockRows, begin = task % spans * span;
      const size_t count = std::min(kBlockRows, rows.size() - first_row);
      const Interleaved<Real> block(x, &rows[first_row], count, kTileRows, origin_);
      alignas(64) Real values[kTileRows][kMostColumns];
      for (size_t first = begin; first < std::min(count_, begin + span); first += chunk) {
        const size_t columns = std::min(chunk, count_ - first);
        for (size_t tile = 0; tile < count; tile += kTileRows) {
          loops_.inner_products(&block.values[tile * width], &panels_.values[first * width], width,
                                columns, values[0], kMostColumns);
          for (size_t row = tile; row < std::min(count, tile + kTileRows); ++row) {
            Real* own = values[row - tile];
            loops_.apply(kernel_, block.norms[row], &panels_.norms[first], columns, own);
            consume(first_row + row, first, own, columns);
          }
        }
      }
    });
  }

 private:
  const VectorKernel kernel_;
  const VectorLoops<Real>& loops_;
  const std::vector<double> origin_;
  const size_t count_;
  const Interleaved<Real> panels_;
};

template <class Real>
class SparseColumns : public VectorColumns<Real> {
 public:
  SparseColumns(const VectorKernel& kernel, const Vectors& vectors,
                const std::vector<uint32_t>& items)
      : kernel_(kernel),
        loops_(loops<Real>()),
        count_(items.size()),
        norms_(round_up(count_, kWidestPanel)) {
    size_t size = 0;
    for (uint32_t item : items) size += vectors.begins[item + 1] - vectors.begins[item];
    // With far more features than values, neighbouring features share a list.
    while (vectors.width >> shift_ > 2 * size) ++shift_;
    begins_.resize((vectors.width >> shift_) + 3);
    const auto for_each_value = [&](auto visit) {
      for (size_t column = 0; column < count_; ++column) {
        for (int64_t at = vectors.begins[items[column]]; at < vectors.begins[items[column] + 1];
             ++at) {
          visit(column, vectors.features[at], vectors.values[at]);
        }
      }
    };
    for_each_value([&](size_t, size_t feature, Real) { ++begins_[(feature >> shift_) + 2]; });
    std::partial_sum(begins_.begin(), begins_.end(), begins_.begin());
    entries_.resize(size);
    for_each_value([&](size_t column, size_t feature, Real value) {
      entries_[begins_[(feature >> shift_) + 1]++] = {uint32_t(column), uint32_t(feature), value};
      norms_[column] += value * value;
    });
  }

  void evaluate(const Vectors& x, const std::vector<uint32_t>& rows, bool, const Parallel& parallel,
                const typename VectorColumns<Real>::Consume& consume) const override {
    parallel.run_ranges(rows.size(), 32, [&](size_t begin, size_t end, size_t) {
      std::vector<Real> values;
      for (size_t row = begin; row < end; ++row) {
        values.assign(norms_.size(), 0);
        Real norm = 0;
        for (int64_t at = x.begins[rows[row]]; at < x.begins[rows[row] + 1]; ++at) {
          const size_t feature = x.features[at];
          const Real value = x.values[at];
          norm += value * value;
          const Entry* last = entries_.data() + begins_[(feature >> shift_) + 1];
          for (auto* entry = entries_.data() + begins_[feature >> shift_]; entry < last; ++entry) {
            if (entry->feature == uint32_t(feature)) values[entry->column] += value * entry->value;
          }
        }
        loops_.apply(kernel_, norm, norms_.data(), count_, values.data());
        consume(row, 0, values.data(), count_);
      }
    });
  }

 private:
  struct Entry {
    uint32_t column, feature;
    Real value;
  };

  const VectorKernel kernel_;
  const VectorLoops<Real>& loops_;
  const size_t count_;
  std::vector<Real> norms_;
  size_t shift_ = 0;
  std::vector<size_t> begins_;
  std::vector<Entry> entries_;
};

}  // namespace

std::vector<uint32_t> indices_below(size_t count) {
  std::vector<uint32_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

std::vector<double> origin_for(const VectorKernel& kernel, const Vectors& vectors) {
  if (kernel.function != VectorFunction::rbf || vectors.is_sparse()) return {};
  std::vector<double> mean(vectors.width);
  for (size_t row = 0; row < vectors.count; ++row) {
    const double* values = vectors.values + row * vectors.width;
    for (size_t at = 0; at < vectors.width; ++at) mean[at] += values[at];
  }
  for (double& sum : mean) sum /= std::max<size_t>(1, vectors.count);
  return mean;
}

bool floats_suffice(const VectorKernel& kernel, const Vectors& vectors,
                    const std::vector<double>& origin) {
  // The exponent's error is about 1e-7 of gamma times a squared norm.
  constexpr double kLargestExponent = 16, kFloatRange = 1e30;
  constexpr size_t kWorthwhileCount = 1000;
  if (origin.empty() || vectors.count < kWorthwhileCount) return false;
  if (kernel.gamma > kFloatRange || kernel.gamma < 1 / kFloatRange) return false;
  double total = 0, largest = 0;
  for (size_t row = 0; row < vectors.count; ++row) {
    const double* values = vectors.values + row * vectors.width;
    double norm = 0;
    for (size_t at = 0; at < vectors.width; ++at) {
      norm += (values[at] - origin[at]) * (values[at] - origin[at]);
    }
    total += norm;
    largest = std::max(largest, norm);
  }
  // With a tiny gamma, all that tells vectors apart lies in the values' last digits.
  return kernel.gamma * largest <= kLargestExponent && kernel.gamma * total / vectors.count > 0.01;
}

template <class Real>
std::unique_ptr<VectorColumns<Real>> VectorColumns<Real>::make(const VectorKernel& kernel,
                                                               const Vectors& vectors,
                                                               const std::vector<uint32_t>& items,
                                                               const std::vector<double>& origin) {
  if (vectors.is_sparse()) return std::make_unique<SparseColumns<Real>>(kernel, vectors, items);
  return std::make_unique<DenseColumns<Real>>(kernel, vectors, items, origin);
}

template class VectorColumns<float>;
template class VectorColumns<double>;

VectorSums::VectorSums(const VectorKernel& kernel, const Vectors& support)
    : count_(support.count),
      width_(support.width),
      is_sparse_(support.is_sparse()),
      columns_(VectorColumns<double>::make(kernel, support, indices_below(count_),
                                           origin_for(kernel, support))) {}

void VectorSums::evaluate(const Vectors& x, const double* coefficients, size_t outputs,
                          double* sums, const Parallel& parallel) const {
  if (x.width != width_ || x.is_sparse() != is_sparse_) {
    throw std::invalid_argument("the vectors differ in form from the support vectors");
  }
  const auto dot = vector_kernels_for(chosen_instruction_set()).dot;
  std::fill_n(sums, x.count * outputs, 0);
  columns_->evaluate(x, indices_below(x.count), true, parallel,
                     [&](size_t row, size_t first, const double* values, size_t count) {
                       for (size_t output = 0; output < outputs; ++output) {
                         sums[row * outputs + output] +=
                             dot(values, coefficients + output * count_ + first, count);
                       }
                     });
}

}  // namespace genoml
