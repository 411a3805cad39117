// Runs every engine on each instruction set, on one thread and on three. Each result must agree
// with the baseline's, and those that have a short plain form must agree with that too.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <string>

#include "hmm/viterbi.h"
#include "kernels/convolution.h"
#include "kernels/local_alignment.h"
#include "kernels/weighted_degree.h"
#include "kernels/worths.h"
#include "motifs/best.h"
#include "motifs/scanner.h"
#include "networks/sparse_candidates.h"
#include "preprocessing/donors.h"
#include "svm/attribution.h"
#include "svm/mutagenesis.h"
#include "svm/smo.h"
#include "svm/word_scores.h"

namespace genoml {
namespace {

using Numbers = std::vector<double>;

const Encoding kDna(Alphabet::dna, false);
const KernelSettings kBothStrands{kDna, true, true, 0};
std::mt19937 generator;
int failures = 0;

void expect_close(const std::string& what, const Numbers& found, const Numbers& expected,
                  double tolerance) {
  const auto is_close = [=](double a, double b) {
    return std::abs(a - b) <= tolerance * (1 + std::abs(b));
  };
  if (!found.empty() &&
      std::equal(found.begin(), found.end(), expected.begin(), expected.end(), is_close))
    return;
  std::printf("FAILED: %s\n", what.c_str());
  ++failures;
}

Numbers uniform(size_t count, double low, double high) {
  Numbers values(count);
  for (double& value : values) value = low + (high - low) * generator() / generator.max();
  return values;
}

Numbers shares(size_t rows, size_t width, double sharpness = 1) {
  Numbers values = uniform(rows * width, 0.1, 1);
  for (double& value : values) value = std::pow(value, sharpness);
  for (auto row = values.begin(); row != values.end(); row += width) {
    const double total = std::accumulate(row, row + width, 0.0);
    std::for_each(row, row + width, [=](double& value) { value /= total; });
  }
  return values;
}

struct Dna {
  Dna(size_t count, size_t length) : strings(count, std::string(length, 'A')) {
    for (std::string& string : strings) {
      for (char& letter : string) letter = "ACGTacgt"[generator() % 8];
    }
  }
  Text text() const { return Text({strings.begin(), strings.end()}); }

  std::vector<std::string> strings;
};

Numbers motifs(const Parallel& parallel) {
  std::vector<Numbers> log_odds;
  while (log_odds.size() < 300) {
    for (double& value : log_odds.emplace_back(shares(6 + generator() % 20, 4, 5)))
      value = std::log2(4 * value);
  }
  const auto library =
      std::make_shared<Library>(log_odds, Numbers(4, 0.25), kDna, Unknown::skip,
                                Threshold{Threshold::Kind::pvalue, 1e-4}, std::nullopt, parallel);
  const Dna dna(3, 4000);
  const Text text = dna.text();
  Numbers plain, best(3 * log_odds.size(), -1e9);
  for (size_t index = 0; index < 3; ++index) {
    const std::string& letters = dna.strings[index];
    for (size_t start = 0; start < letters.size(); ++start) {
      for (StrandId strand = 0; strand < 2 * log_odds.size(); ++strand) {
        const Motif& motif = library->motif_of(strand);
        if (start + motif.width > letters.size()) continue;
        int shortfall = 0;
        for (size_t at = 0; at < motif.width; ++at) {
          shortfall += library->shortfall(strand, at, kDna.codes[uint8_t(letters[start + at])]);
        }
        if (shortfall <= motif.allowance)
          plain.insert(plain.end(),
                       {double(text.begin(index) + start), double(strand), double(shortfall)});
        double& own = best[index * log_odds.size() + strand / 2];
        own = std::max(own, motif.bits(shortfall));
      }
    }
  }
  for (double expected_letters : {1.0, 1e12}) {  // without the index, and with it
    const Scanner scanner(library, true, expected_letters, chosen_instruction_set(), parallel);
    Numbers found;
    for (const Hits::Part& part :
         scanner.scan(text, 0, text.length(), nullptr, 1 << 20, parallel).parts) {
      for (Hit hit : part.hits)
        found.insert(found.end(),
                     {double(part.begin + hit.offset), double(hit.strand), double(hit.shortfall)});
    }
    expect_close("hits", found, plain, 0);
  }
  std::vector<float> scores(best.size());
  BestScorer(library, true, chosen_instruction_set(), parallel)
      .score(text, {}, parallel, scores.data());
  expect_close("best scores", {scores.begin(), scores.end()}, best, 1e-6);
  return plain;
}

Numbers gram_of(const StringKernel& kernel, const Text& text, const Parallel& parallel) {
  Numbers values(text.sequence_count() * text.sequence_count());
  kernel.gram(text, text, values.data(), parallel);
  return values;
}

Numbers words(const Parallel& parallel) {
  const Dna dna(70, 90);
  const Text text = dna.text();
  const WordKernel kernel(kBothStrands, 8, gapped_worths(8, 6, 2, 0, 4), {}, GramMethod::pairs);
  const Numbers gram = gram_of(kernel, text, parallel), weights = uniform(70, -1, 1);
  for (GramMethod method : {GramMethod::masks, GramMethod::profiles}) {
    expect_close("Gram methods",
                 gram_of(WordKernel(kBothStrands, 8, kernel.worths, {}, method), text, parallel),
                 gram, 1e-12);
  }
  Numbers plain, products(70), table(table_size(kernel));
  for (size_t row = 0; row < 70; ++row)
    plain.push_back(std::inner_product(weights.begin(), weights.end(), &gram[70 * row], 0.0));
  Convolution convolution(kernel, text, parallel);
  convolution.multiply<float>(weights.data(), products.data(), parallel);
  expect_close("convolution", products, plain, 1e-4);
  convolution.tabulate(weights.data(), {kernel.worths}, table.data(), parallel);
  expect_close("table", score_by_table(kernel, table.data(), text, parallel), plain, 1e-10);

  const Support support(kernel, text, weights.data(), parallel);
  Numbers by_table(70 * 4 * 90), by_pairs = by_table;
  mutate_by_table(kernel, table.data(), text, {by_table.data(), 90}, parallel);
  mutate_by_pairs(kernel, support, text, {by_pairs.data(), 90}, parallel);
  expect_close("mutagenesis", by_table, by_pairs, 1e-9);
  std::vector<AttributionEntry> entries(table.size());
  convolution.tabulate(weights.data(), attribution_worths(kernel), &entries[0].own, parallel);
  attribute_by_table(kernel, entries.data(), text, {by_table.data(), 90}, parallel);
  attribute_by_pairs(kernel, support, text, {by_pairs.data(), 90}, parallel);
  expect_close("attributions", by_table, by_pairs, 1e-5);
  return gram;
}

Numbers positions(const Parallel& parallel) {
  const Dna dna(40, 50);
  Numbers scores(25, -2),
      values = gram_of(WeightedDegreeKernel(kBothStrands, 6, 2), dna.text(), parallel);
  for (size_t letter = 0; letter < 4; ++letter) scores[6 * letter] = 2;
  for (double value :
       gram_of(LocalAlignmentKernel(kBothStrands, {scores, 5, 1, 0.5}), dna.text(), parallel))
    values.push_back(value);
  return values;
}

Numbers solver(const Parallel& parallel) {
  constexpr size_t kCount = 1300, kWidth = 11;
  const Numbers values = uniform(kCount * kWidth, -1, 1);
  const Vectors vectors{kCount, kWidth, values.data()};
  const VectorKernel rbf{VectorFunction::rbf, 0.3, 0, 0};
  Dual dual{indices_below(kCount), {}, {}, {}};
  for (size_t at = 0; at < kCount; ++at) {
    const bool is_positive = values[at * kWidth] * values[at * kWidth + 1] > 0;
    dual.targets.push_back(is_positive ? 1 : -1);
    dual.lower.push_back(is_positive ? 0 : -1);
    dual.upper.push_back(is_positive ? 1 : 0);
  }
  const Solution solution = solve_by_smo(dual, vector_source(rbf, vectors), Numbers(kCount),
                                         {{1e-5, 1 << 20}, 1 << 20, true}, parallel);
  Numbers sums(kCount), plain(kCount), scores(kCount);
  VectorSums(rbf, vectors)
      .evaluate(vectors, solution.coefficients.data(), 1, sums.data(), parallel);
  for (size_t row = 0; row < kCount; ++row) {
    scores[row] = dual.targets[row] - solution.residuals[row];
    for (size_t other = 0; other < kCount; ++other) {
      double square = 0;
      for (size_t at = 0; at < kWidth; ++at)
        square += std::pow(values[row * kWidth + at] - values[other * kWidth + at], 2);
      plain[row] += solution.coefficients[other] * std::exp(-rbf.gamma * square);
    }
  }
  expect_close("vector sums", sums, plain, 1e-10);
  expect_close("residuals", scores, plain, 1e-4);
  return sums;
}

// With Gaussians, or else with runs of one code.
Numbers hmm_with(size_t states, bool is_real, const Parallel& parallel) {
  constexpr size_t kBins = 11000;
  const Numbers means = uniform(2 * states, -2, 2), ones(2 * states, 1), halves(2 * states, 0.5),
                values = uniform(2 * kBins, -3, 3);
  HmmModel model{
      states, shares(1, states), shares(states, states, 3), uniform(3 * states, -4, 0), {}};
  if (is_real)
    model.gaussians = {gaussian_track(states, 1, means.data(), ones.data(), ones.data()),
                       gaussian_track(states, 2, means.data(), ones.data(), halves.data())};
  std::vector<uint16_t> codes(kBins), path(kBins);
  for (uint16_t& code : codes) code = generator() % 4 ? 0 : generator() % 3;
  Observations observations({{kBins, {codes.data()}, {values.data(), false, 2}}}, {{1, {0, 1, 2}}},
                            is_real ? std::vector<size_t>{0, 1} : std::vector<size_t>{});
  observations.find_jumps();

  const auto density = [](double x) { return std::exp(-x * x / 2) / std::sqrt(2 * M_PI); };
  Numbers plain(2), messages[2];  // sums over paths, and then the best
  for (size_t bin = 0; bin < kBins; ++bin) {
    for (size_t kind : {0, 1}) {
      const auto combine = [=](double a, double b) { return kind ? std::max(a, b) : a + b; };
      Numbers next = bin == 0 ? model.start : Numbers(states);
      for (size_t to = 0; to < states; ++to) {
        for (size_t from = 0; from < messages[kind].size(); ++from)
          next[to] =
              combine(next[to], messages[kind][from] * model.transitions[from * states + to]);
        const double x = values[2 * bin], y = values[2 * bin + 1];
        next[to] *= std::exp(model.value_logs[codes[bin] * states + to]);
        if (is_real)
          next[to] *= density(x - means[to]) *
                      (density(y - means[2 * to]) + density(y - means[2 * to + 1])) / 2;
      }
      const double total = std::accumulate(next.begin(), next.end(), 0.0, combine);
      for (double& value : next) value /= total;
      plain[kind] += std::log(total);
      messages[kind] = next;
    }
  }
  HmmStatistics statistics;
  const Numbers found{
      forward_backward(model, observations, {&statistics}, parallel).by_chain[0],
      viterbi(model, observations, std::vector<size_t>(states, 1), path.data(), parallel)
          .by_chain[0]};
  expect_close("likelihoods", found, plain, 1e-11);
  Numbers all(kBins * states);
  forward_backward(model, observations, {nullptr, all.data()}, parallel);
  statistics.gaussians.insert(statistics.gaussians.end(),
                              {statistics.transitions, statistics.values});
  for (const Numbers& own : statistics.gaussians) all.insert(all.end(), own.begin(), own.end());
  if (is_real) all.insert(all.end(), path.begin(), path.end());
  return all;
}

Numbers hmms(const Parallel& parallel) {
  Numbers all;
  for (size_t states : {2, 3, 15, 17}) {
    for (bool is_real : {false, true}) {
      for (double value : hmm_with(states, is_real, parallel)) all.push_back(value);
    }
  }
  return all;
}

Numbers donors(const Parallel& parallel) {
  const size_t count = 200, width = 21, k = 3;
  Numbers rows = uniform(count * width, 0, 1);
  for (size_t at = 0; at < rows.size(); at += 10) rows[at] = NAN;
  Numbers values(rows.size() / 10 * k), distances = values;
  Donors(rows.data(), count, width)
      .find(rows.data(), count, k, &values[0], &distances[0], parallel);
  values.insert(values.end(), distances.begin(), distances.end());
  return values;
}

// A chain, whose neighbours alone should be joined.
Numbers networks(const Parallel&) {
  const size_t count = 500, genes = 6;
  Numbers values = uniform(count * genes, 0, 1), joined(genes * genes), expected = joined;
  for (size_t at = 0; at < values.size(); ++at) values[at] += at % genes ? values[at - 1] : 0;
  std::vector<int64_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  const auto scores = gaussian_scores({values.data(), genes, rows.data(), count});
  const Dag dag = search_network(*scores, genes, {5, 5, 10}, 0);
  for (uint32_t gene = 0; gene < genes; ++gene) {
    if (gene > 0) expected[(gene - 1) * genes + gene] = 1;
    for (uint32_t other : dag.parents(gene))
      joined[std::min(gene, other) * genes + std::max(gene, other)] = 1;
  }
  expect_close("a chain", joined, expected, 0);
  return joined;
}

struct Case {
  std::string name;
  Numbers (*run)(const Parallel&);
  double tolerance;
};

}  // namespace
}  // namespace genoml

int main() {
  using namespace genoml;
  const Case cases[] = {
      {"motifs", motifs, 0},    {"words", words, 0},  {"positions", positions, 1e-12},
      {"solver", solver, 1e-3}, {"hmms", hmms, 1e-8}, {"donors", donors, 1e-12},
      {"networks", networks, 0}};
  for (const Case& own : cases) {
    Numbers baseline;
    for (InstructionSet set : supported_instruction_sets()) {
      setenv("GENOML_FAST_SIMD", name_of(set).c_str(), 1);
      const auto run = [&](size_t threads) {
        generator.seed(1);
        return own.run({threads, {}});
      };
      const Numbers found = run(1);
      if (baseline.empty()) baseline = found;
      expect_close(own.name + " against the baseline", found, baseline, own.tolerance);
      expect_close(own.name + " on threads", run(3), found, 0);
      std::printf("%s on %s\n", own.name.c_str(), name_of(set).c_str());
    }
  }
  return failures > 0;
}
