// Training, and scoring vectors.
#include "binding.h"
#include "kernels/convolution.h"
#include "svm/gradient.h"
#include "svm/smo.h"

namespace genoml {
namespace {

struct OwnedVectors {
  Array<double> values;
  std::optional<Array<int64_t>> begins, features;
  Vectors vectors;
};

OwnedVectors dense_vectors(const Array<double>& values) {
  if (values.ndim() != 2) throw py::value_error("vectors must be a matrix");
  return {values, {}, {}, {size_t(values.shape(0)), size_t(values.shape(1)), values.data()}};
}

OwnedVectors sparse_vectors(const Array<double>& values, const Array<int64_t>& begins,
                            const Array<int64_t>& features, size_t width) {
  const int64_t *first = begins.data(), *end = first + begins.size();
  if (first == end || *first < 0 || !std::is_sorted(first, end) || end[-1] > values.size() ||
      end[-1] > features.size() || width > UINT32_MAX ||
      std::any_of(features.data(), features.data() + end[-1],
                  [&](int64_t feature) { return size_t(feature) >= width; })) {
    throw std::invalid_argument("the sparse matrix is malformed, or has over 2^32 columns");
  }
  return {values,
          begins,
          features,
          {size_t(begins.size() - 1), width, values.data(), first, features.data()}};
}

struct OwnedSource {
  py::object owner;
  KernelSource source;
};

OwnedSource from_matrix(const Array<double>& matrix) {
  if (matrix.ndim() != 2 || matrix.shape(0) != matrix.shape(1)) {
    throw py::value_error("a kernel matrix must be square");
  }
  return {matrix, matrix_source(matrix.data(), matrix.shape(0))};
}

// `block(rows, columns)` gives that part of the kernel matrix.
OwnedSource from_function(const py::function& block, size_t size, double entry_cost) {
  const auto against = [block = py::handle(block)](const std::vector<uint32_t>& columns) {
    return [=](const std::vector<uint32_t>& rows, float* const* out, const Parallel&) {
      // Columns go in parts, so that a part in double precision stays small beside the cache.
      const size_t step = 1 + (size_t{1} << 23) / rows.size();
      const py::gil_scoped_acquire gil;
      for (size_t first = 0; first < columns.size(); first += step) {
        const size_t count = std::min(step, columns.size() - first);
        const std::optional values = Array<double>(block(Array<uint32_t>(rows.size(), rows.data()),
                                                         Array<uint32_t>(count, &columns[first])));
        const double* data = data_of(values, rows.size() * count);
        for (size_t row = 0; row < rows.size(); ++row) {
          std::copy_n(data + row * count, count, out[row] + first);
        }
      }
    };
  };
  return {block, {size, entry_cost, against}};
}

template <class Item>
std::vector<Item> as_vector(const Array<Item>& array, size_t size) {
  const Item* data = data_of(std::optional(array), size);
  return {data, data + size};
}

Dual make_dual(const Array<uint32_t>& items, const Array<double>& targets,
               const Array<double>& lower, const Array<double>& upper, double total) {
  const size_t size = items.size();
  return {as_vector(items, size), as_vector(targets, size), as_vector(lower, size),
          as_vector(upper, size), total};
}

template <class Solve>
py::tuple solve(const Dual& dual, size_t item_count, const Array<double>& start, size_t threads,
                Solve solver) {
  for (uint32_t item : dual.items) {
    if (item >= item_count) throw py::index_error("a variable's item is not in the kernel");
  }
  std::vector<double> first = as_vector(start, dual.size());
  Solution solution = without_gil(
      threads, [&](const Parallel& parallel) { return solver(std::move(first), parallel); });
  const double intercept = bias(dual, solution);
  return py::make_tuple(as_array(std::move(solution.coefficients)),
                        as_array(std::move(solution.residuals)), intercept, solution.iterations,
                        solution.converged);
}

py::tuple smo(const Dual& dual, const OwnedSource& owned, const Array<double>& start,
              double tolerance, size_t most_iterations, size_t cache_bytes, bool shrinking,
              size_t threads) {
  const SmoSettings settings{{tolerance, most_iterations}, cache_bytes, shrinking};
  return solve(dual, owned.source.size, start, threads, [&](auto first, const Parallel& parallel) {
    return solve_by_smo(dual, owned.source, std::move(first), settings, parallel);
  });
}

py::tuple gradients(const Dual& dual, Convolution& convolution, const Array<double>& start,
                    double tolerance, size_t most_iterations, size_t threads) {
  return solve(dual, convolution.size(), start, threads, [&](auto first, const Parallel& parallel) {
    const auto product = [&](const double* coefficients, double* products, bool precise) {
      if (precise) return convolution.multiply<double>(coefficients, products, parallel);
      convolution.multiply<float>(coefficients, products, parallel);
    };
    return solve_by_gradients(dual, convolution.size(), product, std::move(first),
                              {tolerance, most_iterations});
  });
}

py::array vector_sums(const VectorSums& sums, const OwnedVectors& x,
                      const Array<double>& coefficients, size_t threads) {
  if (coefficients.ndim() != 2 || size_t(coefficients.shape(1)) != sums.size()) {
    throw py::value_error("coefficients must be outputs x support vectors");
  }
  const size_t outputs = coefficients.shape(0);
  Array<double> values({x.vectors.count, outputs});
  double* data = values.mutable_data();
  without_gil(threads, [&](const Parallel& parallel) {
    sums.evaluate(x.vectors, coefficients.data(), outputs, data, parallel);
  });
  return values;
}

}  // namespace

void bind_svm(py::module_& module) {
  py::enum_<VectorFunction>(module, "VectorFunction")
      .value("linear", VectorFunction::linear)
      .value("poly", VectorFunction::polynomial)
      .value("rbf", VectorFunction::rbf)
      .value("sigmoid", VectorFunction::sigmoid);
  py::class_<VectorKernel>(module, "VectorKernel")
      .def(py::init<VectorFunction, double, double, unsigned>());
  py::class_<OwnedVectors>(module, "Vectors")
      .def(py::init(&dense_vectors))
      .def(py::init(&sparse_vectors));
  py::class_<VectorSums>(module, "VectorSums")
      .def(py::init([](const VectorKernel& kernel, const OwnedVectors& support) {
        return new VectorSums(kernel, support.vectors);
      }))
      .def("evaluate", &vector_sums);

  py::class_<OwnedSource>(module, "KernelSource")
      .def_static("from_matrix", &from_matrix)
      .def_static("from_function", &from_function)
      .def_static("from_vectors", [](const VectorKernel& kernel, const py::object& owned) {
        return OwnedSource{owned, vector_source(kernel, owned.cast<OwnedVectors&>().vectors)};
      });

  py::class_<Convolution>(module, "Convolution")
      .def(py::init([](const WordKernel& kernel, const OwnedText& owned, size_t threads) {
             return without_gil(threads, [&](const Parallel& parallel) {
               return new Convolution(kernel, owned.text, parallel);
             });
           }),
           py::keep_alive<1, 2>());
  module.def("has_table", &has_table);
  module.def("convolution_cost", [](const WordKernel& kernel, const OwnedText& owned) {
    return convolution_cost(kernel, owned.text);
  });

  py::class_<Dual>(module, "Dual").def(py::init(&make_dual));
  module.def("solve_by_smo", &smo);
  module.def("solve_by_gradients", &gradients);
}

}  // namespace genoml
