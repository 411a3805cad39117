#include "binding.h"
#include "kernels/local_alignment.h"
#include "kernels/weighted_degree.h"
#include "kernels/word_kernel.h"
#include "kernels/worths.h"

namespace genoml {
namespace {

py::array gram(const StringKernel& kernel, const OwnedText& x, const OwnedText& y, size_t threads) {
  Array<double> values = uninitialised<double>({x.text.sequence_count(), y.text.sequence_count()});
  double* data = values.mutable_data();
  without_gil(threads,
              [&](const Parallel& parallel) { kernel.gram(x.text, y.text, data, parallel); });
  return values;
}

template <auto kMethod>
py::array for_each_sequence(const StringKernel& kernel, const OwnedText& owned, size_t threads) {
  return as_array(without_gil(
      threads, [&](const Parallel& parallel) { return (kernel.*kMethod)(owned.text, parallel); }));
}

}  // namespace

void bind_kernels(py::module_& module) {
  py::class_<KernelSettings>(module, "KernelSettings")
      .def(py::init<Encoding, bool, bool, double>());

  py::class_<StringKernel>(module, "StringKernel")
      .def("gram", &gram)
      .def("self_similarities", &for_each_sequence<&StringKernel::self_similarities>)
      .def("scales", &for_each_sequence<&StringKernel::scales>);

  module.def("mismatch_worths", &mismatch_worths);
  module.def("gapped_worths", &gapped_worths);
  module.def("is_rbf_type", &is_rbf_type);
  module.def("is_centred_type", &is_centred_type);

  py::enum_<GramMethod>(module, "GramMethod")
      .value("cheapest", GramMethod::cheapest)
      .value("pairs", GramMethod::pairs)
      .value("masks", GramMethod::masks)
      .value("profiles", GramMethod::profiles);

  py::class_<WordKernel, StringKernel>(module, "WordKernel")
      .def(py::init([](const KernelSettings& settings, size_t length, std::vector<double> worths,
                       uint8_t peak, double half_life, GramMethod method) {
        return new WordKernel(settings, length, std::move(worths), {peak, half_life}, method);
      }))
      .def("gram_cost", [](const WordKernel& kernel, const OwnedText& x, const OwnedText& y) {
        return kernel.gram_cost(x.text, y.text);
      });

  py::class_<WeightedDegreeKernel, StringKernel>(module, "WeightedDegreeKernel")
      .def(py::init<const KernelSettings&, size_t, size_t>());

  py::class_<LocalAlignmentKernel, StringKernel>(module, "LocalAlignmentKernel")
      .def(py::init([](const KernelSettings& settings, std::vector<double> substitutions,
                       double gap_open, double gap_extend, double beta) {
        return new LocalAlignmentKernel(settings,
                                        {std::move(substitutions), gap_open, gap_extend, beta});
      }));
}

}  // namespace genoml
