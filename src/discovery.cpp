#include <cmath>

#include "binding.h"
#include "motifs/site_set.h"

namespace genoml {
namespace {

std::vector<double> flattened(const SiteSet& set, const Array<double>& frequencies) {
  if (frequencies.ndim() != 2 || size_t(frequencies.shape(1)) != set.letters()) {
    throw py::value_error("expected positions x letters");
  }
  return {frequencies.data(), frequencies.data() + frequencies.size()};
}

SiteSet* make_site_set(const OwnedText& owned, const Encoding& encoding, bool both_strands) {
  return without_gil(
      1, [&](const Parallel&) { return new SiteSet(owned.text, encoding, both_strands); });
}

Array<int64_t> count_words(const SiteSet& set, size_t length, bool once) {
  return as_array(without_gil(1, [&](const Parallel&) { return set.count_words(length, once); }));
}

py::tuple expect(const SiteSet& set, const Array<double>& frequencies, double share, size_t flank,
                 size_t sequences, size_t threads) {
  const std::vector<double> motif = flattened(set, frequencies);
  ExpectedSites expected = without_gil(threads, [&](const Parallel& parallel) {
    return set.expect(motif, share, flank, sequences, parallel);
  });
  const std::vector<size_t> shape = {expected.counts.size() / set.letters(), set.letters()};
  return py::make_tuple(as_array(std::move(expected.counts)).reshape(shape), expected.sites,
                        expected.sequences);
}

Array<float> best_scores(const SiteSet& set, const Array<double>& frequencies, size_t threads) {
  const std::vector<double> motif = flattened(set, frequencies);
  return as_array(without_gil(
      threads, [&](const Parallel& parallel) { return set.best_scores(motif, parallel); }));
}

void erase(SiteSet& set, const Array<double>& frequencies, float threshold, size_t threads) {
  const std::vector<double> motif = flattened(set, frequencies);
  without_gil(threads, [&](const Parallel& parallel) { set.erase(motif, threshold, parallel); });
}

}  // namespace

void bind_discovery(py::module_& module) {
  // SciPy has this too, but takes longer to import than a small search takes to run.
  module.def("log_gamma", py::vectorize([](double value) { return std::lgamma(value); }));
  py::class_<SiteSet>(module, "SiteSet")
      .def(py::init(&make_site_set))
      .def("__len__", &SiteSet::size)
      .def("count_words", &count_words)
      .def("set_background", &SiteSet::set_background, py::call_guard<py::gil_scoped_release>())
      .def("expect", &expect)
      .def("best_scores", &best_scores)
      .def("erase", &erase);
}

}  // namespace genoml
