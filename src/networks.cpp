#include "binding.h"
#include "networks/sparse_candidates.h"

namespace genoml {
namespace {

// For each row of `resamples`, the genes in topological order, each followed by its parents and
// -1s.
py::array search_networks(const Array<double>& values, const Array<int64_t>& resamples,
                          const Array<uint64_t>& seeds, double prior_samples, size_t candidates,
                          size_t most_parents, size_t most_rounds, size_t threads) {
  const int64_t* rows = resamples.data();
  const auto is_row = [&](int64_t row) { return 0 <= row && row < values.shape(0); };
  if (values.ndim() != 2 || resamples.ndim() != 2 || resamples.size() == 0 ||
      most_parents > kMostParents || !std::all_of(rows, rows + resamples.size(), is_row)) {
    throw py::value_error("the samples do not fit the matrix");
  }
  const size_t count = resamples.shape(0), samples = resamples.shape(1), genes = values.shape(1);
  const uint64_t* own_seeds = data_of(std::optional(seeds), count);
  const double* matrix = values.data();
  Array<int32_t> families = uninitialised<int32_t>({count, genes, 1 + most_parents});
  int32_t* out = families.mutable_data();
  std::fill_n(out, families.size(), -1);
  without_gil(threads, [&](const Parallel& parallel) {
    parallel.run(count, [&](size_t task, size_t) {
      const Resample data{matrix, genes, rows + task * samples, samples};
      const auto scores =
          prior_samples > 0 ? discrete_scores(data, prior_samples) : gaussian_scores(data);
      const Dag dag =
          search_network(*scores, genes, {candidates, most_parents, most_rounds}, own_seeds[task]);
      int32_t* family = out + task * genes * (1 + most_parents);
      for (uint32_t gene : dag.order()) {
        family[0] = gene;
        std::copy(dag.parents(gene).begin(), dag.parents(gene).end(), family + 1);
        family += 1 + most_parents;
      }
    });
  });
  return families;
}

}  // namespace

void bind_networks(py::module_& module) {
  module.attr("MOST_PARENTS") = kMostParents;
  module.def("search_networks", &search_networks);
}

}  // namespace genoml
