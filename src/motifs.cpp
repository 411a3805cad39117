#include "binding.h"
#include "motifs/best.h"
#include "motifs/frequencies.h"
#include "motifs/scanner.h"

namespace genoml {
namespace {

using SharedLibrary = std::shared_ptr<Library>;
using PriorSpec = std::tuple<std::vector<double>, std::vector<double>, double, double>;

SharedLibrary make_library(const Array<double>& rows, const std::vector<size_t>& widths,
                           const std::vector<double>& background, const Encoding& encoding,
                           bool keep_unknown, Threshold::Kind kind, double threshold,
                           const std::optional<PriorSpec>& prior_spec, size_t threads) {
  std::vector<std::vector<double>> log_odds;
  const double* next = rows.data();
  for (size_t width : widths) {
    const size_t size = width * encoding.size;
    if (size > size_t(rows.data() + rows.size() - next)) throw py::value_error("too few scores");
    log_odds.emplace_back(next, next + size);
    next += size;
  }
  std::optional<PriorDistribution> priors;
  if (prior_spec) {
    const auto& [bins, weights, lowest, highest] = *prior_spec;
    priors = {bins, weights, lowest, highest};
  }
  return without_gil(threads, [&](const Parallel& parallel) {
    return std::make_shared<Library>(log_odds, background, encoding,
                                     keep_unknown ? Unknown::keep : Unknown::skip,
                                     Threshold{kind, threshold}, priors, parallel);
  });
}

template <class Get>
auto per_motif(Get get) {
  return [get](const Library& library) {
    Array<decltype(get(Motif{}))> values(library.motifs().size());
    std::transform(library.motifs().begin(), library.motifs().end(), values.mutable_data(), get);
    return values;
  };
}

Array<double> level_pvalues(const Library& library) {
  Array<double> pvalues(library.level_count());
  for (const Motif& motif : library.motifs()) {
    std::copy(motif.pvalues.begin(), motif.pvalues.end(),
              pvalues.mutable_data() + motif.first_level);
  }
  return pvalues;
}

Array<double> pvalues(const Library& library, const Array<uint32_t>& motifs,
                      const Array<double>& bits, size_t threads) {
  if (motifs.size() != bits.size()) throw py::value_error("each score needs a motif");
  Array<double> result(bits.size());
  double* out = result.mutable_data();
  without_gil(threads, [&](const Parallel& parallel) {
    library.pvalues(motifs.data(), bits.data(), bits.size(), parallel, out);
  });
  return result;
}

std::vector<int64_t> windows(const Library& library, const OwnedText& owned, size_t begin,
                             size_t end, size_t threads) {
  const InstructionSet set = chosen_instruction_set();
  return without_gil(threads, [&](const Parallel& parallel) {
    return count_windows(library, owned.text, begin, end, set, parallel);
  });
}

// Returns the position reached and the `wanted` columns.
py::tuple scan(const Scanner& scanner, const OwnedText& owned, size_t begin, size_t end,
               const std::optional<Array<double>>& priors,
               const std::optional<Array<int64_t>>& origins, size_t hit_limit,
               const py::frozenset& wanted, size_t threads) {
  const double* prior_data = data_of(priors, end - begin);
  const int64_t* origin_data = data_of(origins, owned.text.sequence_count());
  const Hits hits = without_gil(threads, [&](const Parallel& parallel) {
    return scanner.scan(owned.text, begin, end, prior_data, hit_limit, parallel);
  });

  // The columns share one buffer, which the next step can take over.
  const py::ssize_t count = hits.count();
  const size_t match_size = scanner.library().max_width();
  const size_t most_per_hit = 8 * wanted.size() + (wanted.contains("match") ? match_size : 0);
  auto buffer = std::make_unique<Buffer<char>>(round_up(count, 8) * most_per_hit);
  char* unused = buffer->data();
  const py::object owner = owner_of(std::move(buffer));
  py::dict arrays;
  HitColumns columns{};
  const auto provide = [&](const char* name, auto*& column) {
    using Item = std::remove_reference_t<decltype(*column)>;
    if (!wanted.contains(name)) return;
    const py::dtype type = std::is_same_v<Item, char> ? py::dtype("S" + std::to_string(match_size))
                                                      : py::dtype::of<Item>();
    column = reinterpret_cast<Item*>(unused);
    arrays[name] = py::array(type, std::vector{count}, column, owner);
    unused += round_up(count, 8) * type.itemsize();
  };
  provide("sequence", columns.sequence);
  provide("start", columns.start);
  provide("end", columns.end);
  provide("motif", columns.motif);
  provide("minus", columns.minus);
  provide("score", columns.score);
  provide("pvalue", columns.pvalue);
  provide("level", columns.level);
  provide("match", columns.match);
  without_gil(threads, [&](const Parallel& parallel) {
    hits.fill(scanner.library(), owned.text, origin_data, columns, parallel);
  });
  return py::make_tuple(hits.end, arrays);
}

Array<float> best(const BestScorer& scorer, const OwnedText& owned,
                  const std::optional<Array<int8_t>>& strands,
                  const std::optional<Array<int64_t>>& spans, size_t threads) {
  const size_t rows = owned.text.sequence_count();
  const WindowLimits limits{data_of(strands, rows), data_of(spans, 2 * rows)};
  Array<float> scores({rows, scorer.library().motifs().size()});
  float* out = scores.mutable_data();
  without_gil(threads,
              [&](const Parallel& parallel) { scorer.score(owned.text, limits, parallel, out); });
  return scores;
}

py::tuple locate(const BestScorer& scorer, const OwnedText& owned, const Array<int64_t>& spans,
                 const Array<uint32_t>& sequences, const Array<uint32_t>& motifs, size_t threads) {
  const WindowLimits limits{nullptr, data_of<int64_t>(spans, 2 * owned.text.sequence_count())};
  const size_t count = sequences.size();
  const uint32_t* motif_data = data_of<uint32_t>(motifs, count);
  Array<int64_t> starts(count);
  Array<uint32_t> minus(count);
  int64_t* starts_out = starts.mutable_data();
  uint32_t* minus_out = minus.mutable_data();
  without_gil(threads, [&](const Parallel& parallel) {
    scorer.locate(owned.text, limits, sequences.data(), motif_data, count, parallel, starts_out,
                  minus_out);
  });
  return py::make_tuple(starts, minus);
}

// The instruction set is read from the environment while the GIL still guards it.
template <class Engine, class... Options>
std::unique_ptr<Engine> make_engine(SharedLibrary library, Options... options, size_t threads) {
  const InstructionSet set = chosen_instruction_set();
  return without_gil(threads, [&](const Parallel& parallel) {
    return std::make_unique<Engine>(library, options..., set, parallel);
  });
}

}  // namespace

void bind_motifs(py::module_& module) {
  module.attr("MAX_MOTIF_WIDTH") = kMaxMotifWidth;
  module.attr("MAX_MOTIFS") = kMaxMotifs;

  module.def("smoothed", py::vectorize(&smoothed));
  module.def("scoring_background", &scoring_background);

  py::enum_<Threshold::Kind>(module, "ThresholdKind")
      .value("pvalue", Threshold::Kind::pvalue)
      .value("bits", Threshold::Kind::bits)
      .value("fraction", Threshold::Kind::fraction);

  py::class_<Library, SharedLibrary>(module, "Library")
      .def(py::init(&make_library))
      .def("thresholds", per_motif([](const Motif& motif) { return motif.bits(motif.allowance); }))
      .def("smallest_pvalues", per_motif([](const Motif& motif) { return motif.smallest_pvalue; }))
      .def("level_counts",
           per_motif([](const Motif& motif) { return int64_t{motif.allowance} + 1; }))
      .def("level_pvalues", &level_pvalues)
      .def("pvalues", &pvalues)
      .def("count_windows", &windows);

  py::class_<Scanner>(module, "Scanner")
      .def(py::init(&make_engine<Scanner, bool, double>))
      .def_property_readonly("has_index", &Scanner::has_index)
      .def_property_readonly("hit_rate", &Scanner::hit_rate)
      .def("scan", &scan);

  py::class_<BestScorer>(module, "BestScorer")
      .def(py::init(&make_engine<BestScorer, bool>))
      .def("score", &best)
      .def("locate", &locate);
}

}  // namespace genoml
