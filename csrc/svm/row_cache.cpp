#include "svm/row_cache.h"

#include <algorithm>

namespace genoml {
namespace {

constexpr size_t kFewestRows = 16;
constexpr size_t kMostRowsAtOnce = 1024;
constexpr size_t kSlabBytes = 32 << 20;
constexpr double kGatherCost = 6;

}  // namespace

RowCache::RowCache(const KernelSource& source, std::vector<uint32_t> items, size_t bytes)
    : source_(source),
      simd_(smo_kernels_for(chosen_instruction_set())),
      items_(std::move(items)),
      budget_(bytes),
      stride_(round_up(items_.size() + 1, kSmoPadding)),
      capacity_(std::max(kFewestRows, std::min(items_.size(), bytes / (stride_ * sizeof(float))))),
      slab_rows_(std::clamp<size_t>(kSlabBytes / (stride_ * sizeof(float)), 1, capacity_)),
      slot_of_(items_.size(), kAbsent) {}

size_t RowCache::make_room(size_t wanted) {
  const size_t used = slots_.size() * stride_ * sizeof(float);
  if (used + wanted <= budget_) return budget_ - used;
  slabs_.clear();
  slots_.clear();
  std::fill(slot_of_.begin(), slot_of_.end(), kAbsent);
  return budget_;
}

void RowCache::fetch(const uint32_t* rows, size_t count, const Parallel& parallel) {
  ++clock_;
  std::vector<uint32_t> missing;
  for (const uint32_t* row = rows; row < rows + count; ++row) {
    if (slot_of_[*row] == kAbsent) {
      missing.push_back(*row);
    } else {
      slots_[slot_of_[*row]].last_used = clock_;
    }
  }
  if (missing.empty()) return;

  const size_t wanted = std::min(capacity_, slots_.size() + missing.size());
  while (slots_.size() < wanted) {
    if (slots_.size() % slab_rows_ == 0) slabs_.emplace_back(slab_rows_ * stride_);
    slots_.push_back({kAbsent, 0});
  }
  std::vector<uint32_t> oldest = indices_below(slots_.size());
  std::nth_element(
      oldest.begin(), oldest.begin() + missing.size() - 1, oldest.end(),
      [&](uint32_t a, uint32_t b) { return slots_[a].last_used < slots_[b].last_used; });

  std::vector<float*> out;
  for (uint32_t& row : missing) {
    const uint32_t slot = oldest[out.size()];
    if (slots_[slot].row != kAbsent) slot_of_[slots_[slot].row] = kAbsent;
    slots_[slot] = {row, clock_};
    slot_of_[row] = slot;
    out.push_back(row_at(slot));
    row = items_[row];
  }
  if (!fill_) fill_ = source_.against(items_);
  fill_(missing, out.data(), parallel);
}

void RowCache::combine(const std::vector<uint32_t>& rows, const std::vector<double>& weights,
                       std::vector<double>& sums, const Parallel& parallel) {
  sums.assign(items_.size(), 0);
  const size_t step = std::min(capacity_, kMostRowsAtOnce);
  for (size_t first = 0; first < rows.size(); first += step) {
    const size_t count = std::min(step, rows.size() - first);
    fetch(&rows[first], count, parallel);
    std::vector<const float*> values(count);
    for (size_t at = 0; at < count; ++at) values[at] = row_at(slot_of_[rows[first + at]]);
    // Long stretches stream best, and short work is not worth a thread.
    const size_t share = divide_up(items_.size(), parallel.threads);
    const size_t grain = round_up(std::max({share, (size_t{1} << 19) / count, size_t{1024}}), 64);
    parallel.run_ranges(items_.size(), grain, [&](size_t begin, size_t end, size_t) {
      simd_.add_rows(values.data(), &weights[first], count, begin, end, sums.data());
    });
  }
}

void RowCache::square(const std::vector<uint32_t>& places, float* values, size_t stride,
                      const Parallel& parallel) {
  const bool is_most_of_matrix = places.size() >= items_.size() && items_.size() <= capacity_;
  if (is_most_of_matrix) fetch(indices_below(items_.size()).data(), items_.size(), parallel);
  const bool prefers_cache = is_most_of_matrix || source_.entry_cost > kGatherCost;
  std::vector<uint32_t> columns, missing;
  std::vector<float*> out;
  for (uint32_t place : places) {
    columns.push_back(items_[place]);
    if (prefers_cache && slot_of_[place] != kAbsent) {
      const float* row = row_at(slot_of_[place]);
      for (size_t at = 0; at < places.size(); ++at) values[at] = row[places[at]];
    } else {
      missing.push_back(items_[place]);
      out.push_back(values);
    }
    values += stride;
  }
  if (!missing.empty()) source_.against(columns)(missing, out.data(), parallel);
}

}  // namespace genoml
