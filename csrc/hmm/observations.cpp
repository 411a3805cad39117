#include "hmm/observations.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace genoml {

Observations::Observations(std::vector<Chain> chains, std::vector<CodedColumn> columns,
                           std::vector<size_t> real_tracks)
    : chains(std::move(chains)), columns(std::move(columns)), real_tracks(std::move(real_tracks)) {}

void Observations::find_jumps() {
  constexpr size_t kFewestBins = 10000;
  if (!is_tabled()) return;
  std::vector<size_t> repeats(columns[0].size() + 1);
  size_t bins = 0;
  for (const Chain& chain : chains) {
    const uint16_t* codes = chain.codes[0];
    for (size_t at = 1, run = 0; at < chain.bins; ++at) {
      const bool is_repeat = codes[at] == codes[at - 1];
      run += is_repeat;
      if (!is_repeat || at + 1 == chain.bins) repeats[codes[at - 1]] += std::exchange(run, 0);
    }
    bins += chain.bins;
  }
  jumped_code = std::max_element(repeats.begin(), repeats.end()) - repeats.begin();
  if (bins < kFewestBins || 4 * repeats[jumped_code] < bins) return;

  steps.resize(chains.size());
  for (size_t index = 0; index < chains.size(); ++index) {
    const uint16_t* codes = chains[index].codes[0];
    ChainSteps& own = steps[index];
    const auto add = [&](uint8_t kind, uint16_t code) {
      own.kinds.push_back(kind);
      own.codes.push_back(code);
    };
    for (size_t at = 0, end = chains[index].bins; at < end;) {
      size_t run = 0;
      while (at > 0 && at + run < end && codes[at + run] == jumped_code) ++run;
      for (uint8_t kind = kLongestJump; run > 1; --kind) {
        for (; run >= bins_in(kind); run -= bins_in(kind), at += bins_in(kind)) {
          add(kind, columns[0].size());
        }
      }
      if (at == end) break;
      add(at == 0 ? kFirstStep : kPlainStep, codes[at]);
      ++at;
    }
    own.kinds.shrink_to_fit();
    own.codes.shrink_to_fit();
  }
}

Moments Observations::moments() const {
  const size_t tracks = real_tracks.size();
  // Sums are about each track's first value, so that a large mean costs no digits.
  std::vector<double> origins(tracks, NAN), counts(tracks), sums(tracks), squares(tracks);
  for (size_t index = 0; index < chains.size() && tracks > 0; ++index) {
    for_each_row(chains[index], 0, chains[index].bins, [&](const auto* row) {
      for (size_t track = 0; track < tracks; ++track) {
        const double value = row[real_tracks[track]];
        if (std::isnan(value)) continue;
        if (counts[track]++ == 0) origins[track] = value;
        sums[track] += value - origins[track];
        squares[track] += (value - origins[track]) * (value - origins[track]);
      }
    });
  }
  for (size_t track = 0; track < tracks; ++track) {
    const double shift = sums[track] / counts[track];
    squares[track] = squares[track] / counts[track] - shift * shift;
    sums[track] = origins[track] + shift;
  }
  return {counts, sums, squares};
}

}  // namespace genoml
