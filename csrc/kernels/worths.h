// What two words are worth under each word kernel, by their Hamming distance.
#pragma once

#include <cstddef>
#include <vector>

namespace genoml {

// The number of words within `mismatches` of both (Leslie et al. 2004).
std::vector<double> mismatch_worths(size_t length, size_t mismatches, size_t letters);

// LS-GKM's kernel types (Ghandi et al. 2014), up to a distance of `limit`.
std::vector<double> gapped_worths(size_t length, size_t informative, size_t limit, size_t type,
                                  size_t letters);

inline bool is_rbf_type(size_t type) { return type == 3 || type == 5 || type == 6; }
inline bool is_centred_type(size_t type) { return type == 4 || type == 5; }

}  // namespace genoml
