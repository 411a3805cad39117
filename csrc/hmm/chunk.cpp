#include "hmm/chunk.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/cancellation.h"

namespace genoml {
namespace {

Rows exponentiated_table(const Pass& pass, std::vector<double>& largest) {
  if (!pass.observations.is_tabled()) return {};
  const size_t size = pass.observations.columns[0].size();
  Rows table(size + 1, pass.shape.stride, -INFINITY);
  for (size_t code = 0; code <= size; ++code) {
    // The row past the last is 0, and so gives jumps emissions of 1.
    std::copy_n(pass.emissions.table(0)[code], pass.shape.states, table[code]);
  }
  largest.resize(size + 1);
  pass.simd.exponentiate(pass.shape, size + 1, table[0], largest.data(), table[0]);
  return table;
}

size_t chunk_steps_for(const Observations& observations, size_t states) {
  size_t longest = 1;
  for (const Chain& chain : observations.chains) longest = std::max(longest, chain.bins);
  return std::min(longest, std::clamp<size_t>(32768 / states, 1024, 4096));
}

Message as_message(const double* values, size_t states) {
  const double largest = *std::max_element(values, values + states);
  Message message(states);
  for (size_t state = 0; state < states; ++state)
    message[state] = std::log(values[state] / largest);
  return message;
}

}  // namespace

Pass::Pass(const HmmModel& model, const Observations& observations, bool with_jumps)
    : model(model),
      observations(observations),
      has_jumps(with_jumps && !observations.steps.empty()),
      has_zeros(*std::min_element(model.transitions.begin(), model.transitions.end()) < 1e-100),
      simd(hmm_kernels_for(chosen_instruction_set())),
      shape{model.states, simd.stride_for(model.states)},
      emissions(model, observations, shape),
      table(exponentiated_table(*this, table_logs)),
      matrices(model, shape, has_jumps ? table[observations.jumped_code] : nullptr,
               has_jumps ? table_logs[observations.jumped_code] : 0),
      chunk_steps(chunk_steps_for(observations, model.states)) {}

Sums::Sums(const Pass& pass)
    : emissions(pass.emissions.sum_rows(), pass.shape.stride),
      gradients((kStepKinds + 1) * pass.shape.states, pass.shape.stride),
      direct((pass.shape.states + 1) * pass.shape.states) {}

void Sums::add(const Pass& pass, const Sums& other) {
  const auto add_all = [](const double* from, size_t size, double* to) {
    for (size_t at = 0; at < size; ++at) to[at] += from[at];
  };
  const auto [states, stride] = pass.shape;
  add_all(other.emissions[0], pass.emissions.sum_rows() * stride, emissions[0]);
  add_all(other.gradients[0], kStepKinds * states * stride, gradients[0]);
  add_all(other.direct.data(), direct.size(), direct.data());
}

ChunkWorker::ChunkWorker(const Pass& pass)
    : pass_(pass),
      capacity_(pass.chunk_steps + 2 * kWarmUpSteps),
      piece_steps_(
          std::max(kPieceBins, pass.has_jumps * pass.chunk_steps)),  // long enough to sort by kind
      scratch_(pass.emissions),
      emitted_(pass.observations.is_tabled() ? 0 : capacity_, pass.shape.stride),
      forward_(capacity_ + 1, pass.shape.stride),
      backward_(capacity_ + 3, pass.shape.stride),
      posteriors_(piece_steps_, pass.shape.stride),
      gradients_(piece_steps_, pass.shape.stride),
      emission_rows_(capacity_),
      largest_(capacity_),
      forward_scales_(capacity_),
      backward_scales_(capacity_),
      kinds_(capacity_, kPlainStep),
      by_kind_((kStepKinds + 1) * piece_steps_) {
  for (size_t step = 0; step < capacity_ && !pass.observations.is_tabled(); ++step) {
    emission_rows_[step] = emitted_[step];
  }
}

bool ChunkWorker::run(Chunk& chunk, const Outputs& outputs) {
  poll_cancellation();
  chunk.impossible_bin = kNowhere;
  bool are_sums_sound = true;
  if (!chunk.needs_logarithms) {
    const WithoutSubnormals guard;
    const Span span = prepare(chunk);
    if (pass_messages(chunk, span) && (are_sums_sound = smooth(chunk, span, outputs))) return true;
  }
  chunk.needs_logarithms = true;
  run_in_logarithms(chunk, outputs);
  return are_sums_sound;
}

ChunkWorker::Span ChunkWorker::prepare(const Chunk& chunk) {
  const Chain& chain = pass_.observations.chains[chunk.chain];
  const size_t reach = chunk.is_given ? 0 : kWarmUpSteps;
  const size_t first = chunk.first_step - std::min(reach, chunk.first_step);
  const size_t steps = std::min(pass_.steps_in(chunk.chain), chunk.end_step + reach) - first;

  const ChainSteps* jumps = pass_.has_jumps ? &pass_.observations.steps[chunk.chain] : nullptr;
  kinds_[0] = first == 0 ? kFirstStep : kPlainStep;
  const uint8_t* kinds = jumps ? &jumps->kinds[first] : kinds_.data();
  const uint16_t* codes = nullptr;
  if (pass_.observations.is_tabled()) {
    codes = (jumps ? jumps->codes.data() : chain.codes[0]) + first;
    for (size_t step = 0; step < steps; ++step) {
      emission_rows_[step] = pass_.table[codes[step]];
      largest_[step] = pass_.table_logs[codes[step]] + pass_.matrices.log_scale(kinds[step]);
    }
  }
  for (size_t step = 0; step < steps && !codes; step += kPieceBins) {
    const size_t count = std::min(kPieceBins, steps - step);
    double* logs = posteriors_[0];
    pass_.emissions.logarithms(chain, first + step, count, scratch_, logs);
    pass_.simd.exponentiate(pass_.shape, count, logs, &largest_[step], emitted_[step]);
  }
  return {
      chunk.first_step - first,
      chunk.end_step - first,
      codes,
      {steps, kinds, emission_rows_.data(), pass_.matrices.matrices(), pass_.matrices.transposes(),
       forward_[0], backward_[0], forward_scales_.data(), backward_scales_.data()}};
}

bool ChunkWorker::pass_messages(Chunk& chunk, const Span& span) {
  const size_t states = pass_.shape.states, steps = span.sweep.steps;
  const auto enter = [&](const Message& message, double* row) {
    const bool is_given = chunk.is_given && !message.empty();
    std::fill_n(row, pass_.shape.stride, 0);
    for (size_t at = 0; at < states; ++at) row[at] = is_given ? std::exp(message[at]) : 1;
  };
  enter(chunk.forward_in, forward_[0]);
  enter(chunk.backward_in, backward_[steps]);
  if (!pass_.simd.sweep(pass_.shape, span.sweep, std::max(span.end, steps - span.begin))) {
    return false;
  }
  if (pass_.has_zeros && has_lost_a_state(chunk, span)) return false;
  if (chunk.first_step > 0) {
    if (!chunk.is_given) chunk.forward_in = as_message(forward_[span.begin], states);
    chunk.backward_out = as_message(backward_[span.begin], states);
  }
  if (chunk.end_step < pass_.steps_in(chunk.chain)) {
    if (!chunk.is_given) chunk.backward_in = as_message(backward_[span.end], states);
    chunk.forward_out = as_message(forward_[span.end], states);
  }
  return true;
}

// Usually the likeliest state feeds all the others with far more than has underflowed. Where
// transitions are forbidden, a state may get nothing, and yet be needed later.
bool ChunkWorker::has_lost_a_state(const Chunk& chunk, const Span& span) {
  constexpr double kLeastArriving = 1e-150;
  const auto [states, stride] = pass_.shape;
  const Rows none(1, stride);
  for (size_t step = span.begin + (chunk.first_step == 0); step < span.end; step += kPieceBins) {
    const size_t count = std::min(kPieceBins, span.end - step);
    pass_.simd.linear(pass_.shape, {forward_[step], states, stride}, count,
                      pass_.matrices.matrices(), none[0], gradients_[0]);
    size_t lost = 0;
    for (size_t row = 0; row < count; ++row) {
      for (size_t state = 0; state < states; ++state)
        lost += gradients_[row][state] < kLeastArriving;
    }
    if (lost > 0) return true;
  }
  return false;
}

bool ChunkWorker::smooth(Chunk& chunk, const Span& span, const Outputs& outputs) {
  const Shape shape = pass_.shape;
  int64_t doublings = 0;
  for (size_t step = span.begin; step < span.end; step += piece_steps_) {
    const size_t count = std::min(piece_steps_, span.end - step);
    const size_t bin = chunk.first_bin + step - span.begin;  // unless there are jumps
    if (!pass_.simd.smooth(shape, span.sweep, step, step + count, posteriors_[0],
                           outputs.sums ? gradients_[0] : nullptr, doublings)) {
      return false;
    }
    if (Sums* sums = outputs.sums) {
      add_by_kind(span, step, count, *sums);
      if (!span.codes) {
        pass_.emissions.add(pass_.observations.chains[chunk.chain], bin, count, posteriors_[0],
                            scratch_, sums->emissions);
      }
    }
    report(bin, count, posteriors_[0], outputs);
  }
  const auto total = [](const double* values, size_t count) {
    return std::reduce(values, values + count);
  };
  const double growth =
      total(forward_[span.end], shape.states) / total(forward_[span.begin], shape.states);
  chunk.log_likelihood = std::log(growth) + total(&largest_[span.begin], span.end - span.begin) -
                         doublings * std::log(2.0);
  return true;
}

void ChunkWorker::add_by_kind(const Span& span, size_t first, size_t count, Sums& sums) {
  const Shape shape = pass_.shape;
  const uint8_t* kinds = span.sweep.kinds + first;
  const auto add = [&](uint8_t kind, const uint32_t* steps, size_t size) {
    if (size == 0) return;
    pass_.simd.add_outer(shape, {forward_[first], shape.states, shape.stride}, gradients_[0], steps,
                         size, sums.gradients[kind * shape.states]);
    if (span.codes && bins_in(kind) == 1) {
      pass_.simd.scatter(shape, posteriors_[0], span.codes + first, steps, size, sums.emissions[0]);
    }
  };
  if (!pass_.has_jumps) {
    const size_t firsts = kinds[0] == kFirstStep;
    add(kFirstStep, scratch_.in_order, firsts);
    return add(kPlainStep, scratch_.in_order + firsts, count - firsts);
  }
  // Most steps are plain, and would wait on one count in memory.
  uint32_t *plain = &by_kind_[0], *others = &by_kind_[kStepKinds * count];
  size_t sizes[kStepKinds] = {}, plains = 0;
  for (size_t step = 0; step < count; ++step) {
    plain[plains] = others[step - plains] = step;
    plains += kinds[step] == kPlainStep;
  }
  for (size_t at = 0; at < count - plains; ++at) {
    const uint8_t kind = kinds[others[at]];
    by_kind_[kind * count + sizes[kind]++] = others[at];
  }
  sizes[kPlainStep] = plains;
  for (size_t kind = 0; kind < kStepKinds; ++kind) add(kind, &by_kind_[kind * count], sizes[kind]);
}

void ChunkWorker::report(size_t first_bin, size_t count, const double* posteriors,
                         const Outputs& outputs) const {
  const auto [states, stride] = pass_.shape;
  if (outputs.posteriors) {
    pass_.simd.unpad(pass_.shape, posteriors, count, outputs.posteriors + first_bin * states);
  }
  for (size_t bin = 0, state = 0; bin < count && outputs.likeliest; ++bin) {
    const double* row = posteriors + bin * stride;
    if (!(row[state] > 0.51)) state = std::max_element(row, row + states) - row;
    outputs.likeliest[first_bin + bin] = state;
  }
}

}  // namespace genoml
