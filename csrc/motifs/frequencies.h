// The frequencies that log-odds are taken of.
#pragma once

#include <numeric>
#include <vector>

namespace genoml {

// After adding `pseudocount` sites, drawn from the background, to a motif's own.
inline double smoothed(double frequency, double sites, double background, double pseudocount) {
  const double share = pseudocount / (sites + pseudocount);
  return frequency * (1 - share) + background * share;
}

// Alike on both strands if both are read, and nowhere 0.
inline std::vector<double> scoring_background(const std::vector<double>& stated,
                                              bool both_strands) {
  constexpr double kFloor = 5e-7;  // added to each frequency, as FIMO does, so that none is zero
  std::vector<double> shares = stated;
  for (size_t at = 0; at < shares.size(); ++at) {
    if (both_strands) shares[at] = (stated[at] + stated[stated.size() - 1 - at]) / 2;
    shares[at] += kFloor;
  }
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= total;
  return shares;
}

}  // namespace genoml
