#include "binding.h"
#include "hmm/row_coder.h"
#include "hmm/viterbi.h"

namespace genoml {
namespace {

template <class Item>
std::vector<Item> copy_of(const Array<Item>& array) {
  return {array.data(), array.data() + array.size()};
}

// The codes of a matrix's rows, or None if the distinct rows are too many.
template <class Value>
py::object code_rows(RowCoder& coder, const py::array_t<Value, py::array::c_style>& matrix) {
  if (matrix.ndim() != 2 || coder.tracks.empty() ||
      *std::max_element(coder.tracks.begin(), coder.tracks.end()) >= size_t(matrix.shape(1))) {
    throw py::value_error("the matrix lacks a track");
  }
  Array<uint32_t> codes(matrix.shape(0));
  uint32_t* data = codes.mutable_data();
  const bool fits = without_gil(1, [&](const Parallel&) {
    return coder.code(matrix.data(), matrix.shape(0), matrix.shape(1), data);
  });
  return fits ? py::object(codes) : py::none();
}

struct OwnedObservations {
  py::object owners;
  Observations observations;
  size_t bins;
};

// `codes` has each column's codes for all the chains together, and `reals` a matrix for each chain.
OwnedObservations make_observations(const std::vector<size_t>& lengths,
                                    const std::vector<Array<uint16_t>>& codes,
                                    const std::vector<Array<int32_t>>& values,
                                    const std::vector<py::array>& reals,
                                    const std::vector<size_t>& real_tracks) {
  std::vector<Chain> chains;
  size_t bins = 0;
  for (size_t length : lengths) {
    Chain chain{length, {}, {}};
    for (const auto& column : codes) chain.codes.push_back(column.data() + bins);
    if (!real_tracks.empty()) {
      const py::array& matrix = reals.at(chains.size());
      const bool is_float = py::isinstance<py::array_t<float, py::array::c_style>>(matrix);
      if (!(is_float || py::isinstance<py::array_t<double, py::array::c_style>>(matrix)) ||
          matrix.ndim() != 2 || size_t(matrix.shape(0)) != length ||
          size_t(matrix.shape(1)) <= *std::max_element(real_tracks.begin(), real_tracks.end())) {
        throw py::value_error("a chain's reals are not a matrix of its bins");
      }
      chain.reals = {matrix.data(), is_float, size_t(matrix.shape(1))};
    }
    chains.push_back(std::move(chain));
    bins += length;
  }
  std::vector<CodedColumn> columns;
  for (const auto& column : codes) {
    const Array<int32_t>& own = values.at(columns.size());
    const uint16_t* data = data_of(std::optional(column), bins);
    if (own.ndim() != 2 || own.shape(1) == 0 || own.shape(0) > UINT16_MAX ||
        (bins > 0 && *std::max_element(data, data + bins) >= own.shape(0))) {
      throw py::value_error("a code has no values");
    }
    columns.push_back({size_t(own.shape(1)), copy_of(own)});
  }
  return {py::make_tuple(codes, reals), {std::move(chains), std::move(columns), real_tracks}, bins};
}

HmmModel make_model(const Array<double>& start, const Array<double>& transitions,
                    const Array<double>& value_logs,
                    const std::vector<std::array<Array<double>, 3>>& gaussians) {
  const size_t states = start.size();
  if (states < 1 || states > kMostStates || size_t(transitions.size()) != states * states) {
    throw py::value_error("the transitions do not fit the states");
  }
  HmmModel model{states, copy_of(start), copy_of(transitions), copy_of(value_logs), {}};
  for (const auto& [means, variances, weights] : gaussians) {
    const size_t components = std::max<size_t>(1, means.size() / states),
                 size = components * states;
    const auto data = [=](const Array<double>& own) { return data_of(std::optional(own), size); };
    model.gaussians.push_back(
        gaussian_track(states, components, data(means), data(variances), data(weights)));
  }
  return model;
}

void check_match(const HmmModel& model, const Observations& observations) {
  bool fits = model.gaussians.size() == observations.real_tracks.size();
  for (const CodedColumn& column : observations.columns) {
    for (int64_t value : column.values)
      fits &= (value + 1) * model.states <= model.value_logs.size();
  }
  if (!fits) throw py::value_error("the model does not fit the observations");
}

py::tuple as_tuple(Likelihoods likelihoods, const py::object& result) {
  const auto [chain, bin] = likelihoods.impossible;
  const py::object impossible =
      chain == SIZE_MAX ? py::object(py::none()) : py::make_tuple(chain, bin);
  return py::make_tuple(as_array(std::move(likelihoods.by_chain)), impossible, result);
}

// `wanted` is "likelihoods", "statistics", "posteriors" or "likeliest".
py::tuple run(const HmmModel& model, const OwnedObservations& owned, const std::string& wanted,
              size_t threads) {
  check_match(model, owned.observations);
  HmmStatistics statistics;
  Wanted outputs;
  py::object result = py::none();
  if (wanted == "statistics") outputs.statistics = &statistics;
  if (wanted == "posteriors") {
    Array<double> posteriors = uninitialised<double>({owned.bins, model.states});
    outputs.posteriors = posteriors.mutable_data();
    result = posteriors;
  } else if (wanted == "likeliest") {
    Array<uint16_t> states(owned.bins);
    outputs.likeliest = states.mutable_data();
    result = states;
  }
  Likelihoods likelihoods = without_gil(threads, [&](const Parallel& parallel) {
    return forward_backward(model, owned.observations, outputs, parallel);
  });
  if (outputs.statistics) {
    py::list gaussians;
    for (std::vector<double>& sums : statistics.gaussians)
      gaussians.append(as_array(std::move(sums)));
    result = py::make_tuple(as_array(std::move(statistics.starts)),
                            as_array(std::move(statistics.transitions)),
                            as_array(std::move(statistics.values)), gaussians);
  }
  return as_tuple(std::move(likelihoods), result);
}

py::tuple best_paths(const HmmModel& model, const OwnedObservations& owned,
                     const std::vector<size_t>& least_lengths, size_t threads) {
  check_match(model, owned.observations);
  if (least_lengths.size() != model.states ||
      std::count(least_lengths.begin(), least_lengths.end(), 0)) {
    throw py::value_error("each state needs a least length");
  }
  Array<uint16_t> paths(owned.bins);
  uint16_t* data = paths.mutable_data();
  return as_tuple(without_gil(threads,
                              [&](const Parallel& parallel) {
                                return viterbi(model, owned.observations, least_lengths, data,
                                               parallel);
                              }),
                  paths);
}

}  // namespace

void bind_hmm(py::module_& module) {
  module.attr("MAX_STATES") = kMostStates;
  module.def("gaussian_origin", [](const Array<double>& means, const Array<double>& variances) {
    return gaussian_origin(means.size(), means.data(),
                           data_of(std::optional(variances), means.size()));
  });
  module.def("most_codes", &most_codes);
  py::class_<RowCoder>(module, "RowCoder")
      .def(py::init<std::vector<size_t>, size_t>())
      .def("code", &code_rows<uint8_t>, py::arg().noconvert())
      .def("code", &code_rows<float>, py::arg().noconvert())
      .def("code", &code_rows<double>, py::arg().noconvert())
      .def("rows",
           [](const RowCoder& coder) {
             return Array<double>({coder.counts.size(), coder.tracks.size()}, coder.rows.data());
           })
      .def("counts", [](const RowCoder& coder) { return as_array(std::vector(coder.counts)); });

  py::class_<OwnedObservations>(module, "Observations")
      .def(py::init(&make_observations))
      .def(
          "find_jumps", [](OwnedObservations& owned) { owned.observations.find_jumps(); },
          py::call_guard<py::gil_scoped_release>())
      .def("moments", [](const OwnedObservations& owned) {
        const Moments moments =
            without_gil(1, [&](const Parallel&) { return owned.observations.moments(); });
        return py::make_tuple(moments.counts, moments.means, moments.variances);
      });
  py::class_<HmmModel>(module, "HmmModel").def(py::init(&make_model));
  module.def("forward_backward", &run);
  module.def("viterbi", &best_paths);
}

}  // namespace genoml
