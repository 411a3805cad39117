// A chunk in logarithms, for where plain probabilities would underflow.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/cancellation.h"
#include "hmm/chunk.h"

namespace genoml {
namespace {

double log_sum(const double* logs, size_t count) {
  const double largest = *std::max_element(logs, logs + count);
  double sum = 0;
  for (size_t at = 0; at < count; ++at) sum += std::exp(logs[at] - largest);
  return std::isfinite(largest) ? largest + std::log(sum) : -INFINITY;
}

// Subtracts the largest, unless none is finite, and returns it.
double normalise(double* logs, size_t count) {
  const double largest = *std::max_element(logs, logs + count);
  for (size_t at = 0; at < count && std::isfinite(largest); ++at) logs[at] -= largest;
  return largest;
}

// A matrix times a vector, both as logarithms.
struct LogProduct {
  explicit LogProduct(const Pass& pass)
      : pass(pass), terms(pass.shape.states, pass.shape.stride), largest(pass.shape.states) {}

  // Leaves in `terms` what each row summed, over its `largest`.
  void multiply(const Rows& matrix, const double* vector, double* product) {
    const auto [states, stride] = pass.shape;
    for (size_t row = 0; row < states; ++row) {
      std::transform(matrix[row], matrix[row] + stride, vector, terms[row], std::plus());
    }
    pass.simd.exponentiate(pass.shape, states, terms[0], largest.data(), terms[0]);
    for (size_t row = 0; row < states; ++row) {
      const double sum = std::reduce(terms[row], terms[row] + states);
      product[row] = sum > 0 ? largest[row] + std::log(sum) : -INFINITY;
    }
  }

  const Pass& pass;
  Rows terms;
  std::vector<double> largest;
};

}  // namespace

void ChunkWorker::run_in_logarithms(Chunk& chunk, const Outputs& outputs) {
  const auto [states, stride] = pass_.shape;
  const Chain& chain = pass_.observations.chains[chunk.chain];
  const size_t bins = chunk.end_bin - chunk.first_bin;
  Rows emitted(bins, stride), forward(bins + 1, stride), posteriors(bins, stride);
  for (size_t bin = 0; bin < bins; bin += kPieceBins) {
    pass_.emissions.logarithms(chain, chunk.first_bin + bin, std::min(kPieceBins, bins - bin),
                               scratch_, emitted[bin]);
  }
  Rows leaving(states, stride, -INFINITY), entering(states, stride, -INFINITY);
  for (size_t at = 0; at < states * states; ++at) {
    const double logarithm = std::log(pass_.model.transitions[at]);
    leaving[at / states][at % states] = entering[at % states][at / states] = logarithm;
  }
  for (Message* message : {&chunk.forward_in, &chunk.backward_in}) message->resize(states);
  LogProduct product(pass_);

  std::copy_n(chunk.forward_in.data(), states, forward[0]);
  chunk.log_likelihood = chunk.first_bin == 0 ? 0 : -log_sum(forward[0], states);
  for (size_t bin = 0; bin < bins; ++bin) {
    poll_cancellation();
    double* own = forward[bin + 1];
    product.multiply(entering, forward[bin], own);
    for (size_t state = 0; state < states; ++state) {
      if (chunk.first_bin + bin == 0) own[state] = std::log(pass_.model.start[state]);
      own[state] += emitted[bin][state];
    }
    const double largest = normalise(own, states);
    chunk.log_likelihood += largest;
    if (!std::isfinite(largest)) {
      chunk.impossible_bin = chunk.first_bin + bin;
      chunk.forward_out = chunk.backward_out = Message(states);
      return;
    }
  }
  chunk.log_likelihood += log_sum(forward[bins], states);
  chunk.forward_out.assign(forward[bins], forward[bins] + states);

  Message backward = chunk.backward_in, both(stride);
  // The logarithm of the two messages' overlap at a row.
  const auto overlap = [&, states = states](size_t row) {
    std::transform(backward.begin(), backward.end(), forward[row], both.begin(), std::plus());
    return log_sum(both.data(), states);
  };
  for (size_t bin = bins; bin-- > 0;) {
    poll_cancellation();
    double whole = overlap(bin + 1);
    for (size_t state = 0; state < states; ++state) {
      if (std::isfinite(whole)) posteriors[bin][state] = std::exp(both[state] - whole);
      both[state] = backward[state] + emitted[bin][state];
    }
    product.multiply(leaving, both.data(), backward.data());
    if (outputs.sums && chunk.first_bin + bin == 0) {
      double* starts = outputs.sums->direct.data();
      std::transform(starts, starts + states, posteriors[0], starts, std::plus());
    } else if (outputs.sums && std::isfinite(whole = overlap(bin))) {
      for (size_t from = 0; from < states; ++from) {
        const double share = std::exp(forward[bin][from] + product.largest[from] - whole);
        double* counts = &outputs.sums->direct[(from + 1) * states];
        for (size_t to = 0; to < states; ++to) counts[to] += share * product.terms[from][to];
      }
    }
    normalise(backward.data(), states);
  }
  chunk.backward_out = backward;
  for (size_t bin = 0; bin < bins && outputs.sums; bin += kPieceBins) {
    pass_.emissions.add(chain, chunk.first_bin + bin, std::min(kPieceBins, bins - bin),
                        posteriors[bin], scratch_, outputs.sums->emissions);
  }
  report(chunk.first_bin, bins, posteriors[0], outputs);
}

}  // namespace genoml
