#include <cstring>

#include "binding.h"
#include "genes/decoder.h"

namespace genoml {
namespace {

std::vector<float> floats(const Array<float>& array, size_t size) {
  const float* data = data_of(std::optional(array), size);
  return {data, data + size};
}

Signal make_signal(const Array<float>& cores, const Array<float>& weights, int first,
                   double least) {
  const size_t width = weights.size() / kSignalWords;
  if (width > kWidestSignal || first > 0 || first < -int(kWidestSignal)) {
    throw py::value_error("a signal is too wide");
  }
  return {floats(cores, kHexamers), floats(weights, width * kSignalWords), first, least};
}

StrandGrammar make_grammar(const std::array<std::optional<Signal>, kSignalKinds>& signals,
                           const Array<float>& exons, const Array<float>& introns,
                           const Array<float>& content, bool is_reverse, uint64_t stops) {
  StrandGrammar grammar;
  for (int kind = 0; kind < kSignalKinds; ++kind) {
    if (signals[kind]) grammar.signals[kind] = *signals[kind];
  }
  if (grammar.has_utrs() == grammar.signals[kGeneClose].weights.empty()) {
    throw py::value_error("UTRs need both ends");
  }
  std::memcpy(grammar.exons, floats(exons, sizeof grammar.exons / 4).data(), sizeof grammar.exons);
  std::memcpy(&grammar.introns, floats(introns, sizeof(Lengths) / 4).data(), sizeof(Lengths));
  grammar.content = floats(content, 3 * kHexamers * kTracks);
  grammar.context = is_reverse ? 0 : 5;
  grammar.stops = stops;
  return grammar;
}

// Rows of sequence, gene, start, end, track and whether it is reversed; and each row's score.
py::tuple decode(const GeneDecoder& decoder, const OwnedText& owned, const Encoding& encoding,
                 const Array<double>& cut_costs, size_t threads) {
  const double* costs = data_of(std::optional(cut_costs), 2 * owned.text.sequence_count());
  const std::vector<GeneSegment> segments = without_gil(threads, [&](const Parallel& parallel) {
    return decoder.decode(owned.text, encoding, costs, parallel);
  });
  std::vector<int64_t> rows;
  std::vector<double> scores;
  for (const GeneSegment& own : segments) {
    rows.insert(rows.end(),
                {own.sequence, own.gene, own.start, own.end, own.track, own.is_reverse});
    scores.push_back(own.score);
  }
  return py::make_tuple(as_array(std::move(rows)).reshape({-1, 6}), as_array(std::move(scores)));
}

}  // namespace

void bind_genes(py::module_& module) {
  module.attr("TABLED_LENGTHS") = kTabledLengths;
  module.attr("TAIL_SLOPES") = std::vector(kTailSlopes, kTailSlopes + kTails);
  py::class_<Signal>(module, "GeneSignal").def(py::init(&make_signal));
  py::class_<StrandGrammar>(module, "StrandGrammar").def(py::init(&make_grammar));
  py::class_<GeneDecoder>(module, "GeneDecoder")
      .def(py::init<StrandGrammar, StrandGrammar>())
      .def("decode", &decode);
}

}  // namespace genoml
