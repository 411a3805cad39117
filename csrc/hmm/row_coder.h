// Numbers the distinct rows of some tracks, in order of appearance.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

namespace genoml {

// Several tracks share a column only while its table stays small beside the bins.
inline size_t most_codes(size_t tracks, size_t bins) {
  return tracks == 1 ? UINT16_MAX : std::clamp<size_t>(bins / 32, 2048, UINT16_MAX);
}

class RowCoder {
 public:
  RowCoder(std::vector<size_t> tracks, size_t most_rows)
      : tracks(std::move(tracks)), most_rows_(most_rows), slots_(64, kEmpty) {}

  // False if the distinct rows became too many.
  template <class Value, class Code>
  bool code(const Value* matrix, size_t bins, size_t width, Code* codes) {
    std::vector<double> row(tracks.size());
    for (size_t bin = 0; bin < bins; ++bin, matrix += width) {
      if (bin > 0 && std::memcmp(matrix, matrix - width, width * sizeof(Value)) == 0) {
        ++counts[codes[bin] = codes[bin - 1]];
        continue;
      }
      for (size_t at = 0; at < row.size(); ++at) {
        const double value = matrix[tracks[at]];
        row[at] = std::isnan(value) ? NAN : value + 0.0;  // one pattern of bits for each value
      }
      uint32_t& slot = slot_for(row.data());
      if (slot != kEmpty) {
        ++counts[codes[bin] = slot];
        continue;
      }
      if (counts.size() == most_rows_) return false;
      codes[bin] = slot = counts.size();
      counts.push_back(1);
      rows.insert(rows.end(), row.begin(), row.end());
      if (4 * counts.size() > slots_.size()) grow();
    }
    return true;
  }

  const std::vector<size_t> tracks;
  std::vector<double> rows;
  std::vector<int64_t> counts;

 private:
  static constexpr uint32_t kEmpty = UINT32_MAX;

  uint32_t& slot_for(const double* row) {
    const size_t width = tracks.size();
    uint64_t hash = 0;
    for (size_t at = 0; at < width; ++at) {
      uint64_t bits;
      std::memcpy(&bits, row + at, sizeof bits);
      hash = ((hash << 23 | hash >> 41) ^ bits ^ bits >> 32) * 0x9E3779B97F4A7C15;
    }
    for (size_t slot = hash >> 32;; ++slot) {
      uint32_t& code = slots_[slot & (slots_.size() - 1)];
      if (code == kEmpty || std::memcmp(&rows[code * width], row, width * sizeof(double)) == 0) {
        return code;
      }
    }
  }

  void grow() {
    slots_.assign(2 * slots_.size(), kEmpty);
    for (size_t code = 0; code < counts.size(); ++code)
      slot_for(&rows[code * tracks.size()]) = code;
  }

  size_t most_rows_;
  std::vector<uint32_t> slots_;
};

}  // namespace genoml
