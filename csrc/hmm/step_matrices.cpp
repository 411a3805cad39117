#include "hmm/step_matrices.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/cancellation.h"

namespace genoml {
namespace {

// The matrix that a jump is the square of.
size_t root_of(uint8_t kind) { return kind == 1 ? kStepKinds : kind - 1; }

}  // namespace

StepMatrices::StepMatrices(const HmmModel& model, Shape shape, const double* jumped,
                           double jumped_log)
    : shape_(shape),
      has_jumps_(jumped != nullptr),
      matrices_((kStepKinds + 1) * shape.states, shape.stride),
      transposes_((kStepKinds + 1) * shape.states, shape.stride) {
  const size_t states = shape.states;
  for (size_t from = 0; from < states; ++from) {
    const double* row = &model.transitions[from * states];
    std::copy_n(row, states, matrices_[kPlainStep * states + from]);
    std::copy_n(model.start.data(), states, matrices_[kFirstStep * states + from]);
    for (size_t to = 0; has_jumps_ && to < states; ++to) {
      matrices_[kStepKinds * states + from][to] = row[to] * jumped[to];
    }
  }
  for (uint8_t kind = 1; has_jumps_ && kind <= kLongestJump; ++kind) {
    const double* root = matrices_[root_of(kind) * states];
    double *square = matrices_[kind * states], largest = 1e-100;
    add_product(root, root, 1, square);
    for (const double* row = square; row < square + states * shape.stride; row += shape.stride) {
      largest = std::max(largest, std::accumulate(row, row + states, 0.0));
    }
    factors_[kind] = 1 / largest;
    for (size_t at = 0; at < states * shape.stride; ++at) square[at] *= factors_[kind];
    log_scales_[kind] = 2 * (kind == 1 ? jumped_log : log_scales_[kind - 1]) + std::log(largest);
  }
  for (size_t kind = 0; kind <= kStepKinds; ++kind) {
    transpose(matrices_[kind * states], transposes_[kind * states]);
  }
}

void StepMatrices::transpose(const double* from, double* to) const {
  for (size_t row = 0; row < shape_.states; ++row) {
    for (size_t at = 0; at < shape_.states; ++at)
      to[at * shape_.stride + row] = from[row * shape_.stride + at];
  }
}

void StepMatrices::add_product(const double* left, const double* right, double factor,
                               double* __restrict out) const {
  const auto [states, stride] = shape_;
  for (size_t row = 0; row < states; ++row) {
    poll_cancellation();
    for (size_t inner = 0; inner < states; ++inner) {
      const double weight = factor * left[row * stride + inner];
      for (size_t at = 0; at < states; ++at)
        out[row * stride + at] += weight * right[inner * stride + at];
    }
  }
}

void StepMatrices::add_counts(Rows& gradients, HmmStatistics& statistics,
                              double* jumped_bins) const {
  const size_t states = shape_.states;
  for (uint8_t kind = kLongestJump; has_jumps_ && kind > 0; --kind) {
    const double *root = transposes_[root_of(kind) * states], *own = gradients[kind * states];
    add_product(own, root, factors_[kind], gradients[root_of(kind) * states]);
    add_product(root, own, factors_[kind], gradients[root_of(kind) * states]);
  }
  for (size_t from = 0; from < states; ++from) {
    for (size_t to = 0; to < states; ++to) {
      const auto uses = [&](size_t kind) {
        return matrices_[kind * states + from][to] * gradients[kind * states + from][to];
      };
      statistics.starts[to] += uses(kFirstStep);
      statistics.transitions[from * states + to] += uses(kPlainStep) + uses(kStepKinds);
      if (has_jumps_) jumped_bins[to] += uses(kStepKinds);
    }
  }
}

}  // namespace genoml
