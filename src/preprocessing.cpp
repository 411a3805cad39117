#include <algorithm>
#include <cmath>

#include "binding.h"
#include "preprocessing/donors.h"

namespace genoml {
namespace {

struct OwnedDonors {
  Array<double> values;
  Donors donors;
};

OwnedDonors* make_donors(const Array<double>& values) {
  if (values.ndim() != 2 || values.size() == 0) throw py::value_error("expected a matrix");
  const double* data = values.data();
  const size_t count = values.shape(0), width = values.shape(1);
  return new OwnedDonors{
      values, without_gil(1, [&](const Parallel&) { return Donors(data, count, width); })};
}

py::tuple find(const OwnedDonors& owned, const Array<double>& queries, size_t k, size_t threads) {
  if (queries.ndim() != 2 || size_t(queries.shape(1)) != owned.donors.width() || k == 0) {
    throw py::value_error("the queries do not fit the donors");
  }
  const double* data = queries.data();
  const size_t count = queries.shape(0);
  const size_t gaps =
      std::count_if(data, data + queries.size(), [](double value) { return std::isnan(value); });
  auto values = uninitialised<double>({gaps, k}), distances = uninitialised<double>({gaps, k});
  double *to_values = values.mutable_data(), *to_distances = distances.mutable_data();
  without_gil(threads, [&](const Parallel& parallel) {
    owned.donors.find(data, count, k, to_values, to_distances, parallel);
  });
  return py::make_tuple(values, distances);
}

}  // namespace

void bind_preprocessing(py::module_& module) {
  py::class_<OwnedDonors>(module, "Donors").def(py::init(&make_donors)).def("find", &find);
}

}  // namespace genoml
