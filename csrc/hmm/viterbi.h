// The likeliest path of each chain, whose segments may have to have a least length.
//
// Only scores are kept for a block of bins. Followed back from its end, the paths of all states
// soon meet, and before that point one path is traced. So most bins never need each state's source.
//
// With least lengths, a state's score is that of paths that have been in it long enough: the better
// of staying, and of having entered exactly that many bins ago. So the lengths cost no states.
#pragma once

#include "hmm/forward_backward.h"

namespace genoml {

// `least_lengths` has one for each state; a chain shorter than all is one segment. Ties go to the
// lower state. Returns the paths' logarithms.
Likelihoods viterbi(const HmmModel& model, const Observations& observations,
                    const std::vector<size_t>& least_lengths, uint16_t* paths,
                    const Parallel& parallel);

}  // namespace genoml
