#include "motifs/filter.h"

#include "motifs/distribution.h"

namespace genoml {

Filter::Filter(const Library& library, size_t letters, const MotifKernels& kernels)
    : library_(library),
      kernels_(kernels),
      letters_(letters),
      span_(letters != 4 ? 1 : __builtin_ctz(kernels.table_size) / 2),
      plane_count_(divide_up(letters, kernels.table_size - 1)) {}

Filter::Plan Filter::plan(StrandId strand) const {
  std::vector<int> selectivity = selectivity_of_columns(library_, strand);
  const size_t width = selectivity.size();
  Plan plan{strand, {}, 0};
  for (size_t column = 0; column < width; ++column) {
    if (column % span_ == 0) {
      plan.columns.push_back(column);
    } else {
      selectivity[plan.columns.back()] += selectivity[column];
    }
  }
  std::stable_sort(plan.columns.begin(), plan.columns.end(),
                   [&](uint32_t a, uint32_t b) { return selectivity[a] > selectivity[b]; });

  CoarseDistribution distribution(library_, strand);
  size_t best_count = 0;
  for (size_t count = 1; count <= plan.columns.size(); ++count) {
    const size_t column = plan.columns[count - 1];
    distribution.add_columns(column, std::min(width, column + span_));
    const double cost =
        count * plane_count_ * kernels_.step_cost + distribution.pass_rate() * kRescoreCost;
    if (count == 1 || cost < plan.cost) {
      best_count = count;
      plan.cost = cost;
    }
  }
  // Unknown letters and priors change the pass rates that this choice rests on.
  if (letters_ == library_.encoding().size && !library_.has_priors()) {
    plan.columns.resize(best_count);
  }
  return plan;
}

void Filter::add(const Plan& plan) {
  const int allowance = library_.motif_of(plan.strand).allowance;
  const size_t table_size = kernels_.table_size;
  for (size_t column : plan.columns) {
    for (size_t plane = 0; plane < plane_count_; ++plane) {
      offsets_.push_back(plane * kPlaneStride + column);
      for (size_t symbol = 0; symbol < table_size; ++symbol) {
        int shortfall = 0;
        if (letters_ == 4) {
          shortfall = library_.packed_shortfall(plan.strand, column, span_, symbol);
        } else if (const size_t code = plane * (table_size - 1) + symbol - 1;
                   symbol > 0 && code < letters_) {
          shortfall = library_.shortfall(plan.strand, column, code);
        }
        tables_.push_back(to_byte(shortfall, allowance));
      }
    }
  }
  strands_.push_back(plan.strand);
  first_steps_.push_back(offsets_.size());
}

void Filter::make_planes(const Block& block, Buffer<uint8_t>& planes) const {
  const size_t count = block.code_count() + kKernelSlack;
  const uint8_t* codes = block.codes();
  uint8_t* symbols = planes.reserve(plane_count_ * kPlaneStride);
  const uint8_t last_symbol = kernels_.table_size - 1;
  if (letters_ == 4) return block.kernels().pack_quads(codes, count, last_symbol, symbols);

  // Symbol 0 stands for the letters of other planes.
  for (size_t plane = 0; plane < plane_count_; ++plane, symbols += kPlaneStride) {
    for (size_t at = 0; at < count; ++at) {
      const uint8_t symbol = codes[at] + 1 - plane * last_symbol;
      symbols[at] = symbol <= last_symbol ? symbol : 0;
    }
  }
}

size_t Filter::run(size_t index, const uint8_t* planes, size_t size, int allowance,
                   Candidate* out) const {
  const size_t first = first_steps_[index];
  const Steps steps{&tables_[first * kernels_.table_size], &offsets_[first],
                    first_steps_[index + 1] - first};
  const uint8_t limit = to_byte(allowance, library_.motif_of(strands_[index]).allowance);
  return kernels_.filter(planes, size, steps, limit, strands_[index], out);
}

}  // namespace genoml
