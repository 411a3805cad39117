#include "preprocessing/donors.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "common/buffer.h"
#include "kernels/vectors.h"

namespace genoml {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

size_t count_gaps(const double* values, size_t count) {
  return std::count_if(values, values + count, [](double value) { return std::isnan(value); });
}

}  // namespace

// The best donors so far for one gap, as a heap with the farthest on top.
class Donors::Nearest {
 public:
  using Donor = std::pair<double, uint32_t>;

  Nearest(Donor* room, size_t capacity)
      : room_(room), capacity_(capacity), limit_(capacity ? kInfinity : 0) {}

  double limit() const { return limit_; }

  void offer(Donor donor) {
    if (size_ == capacity_) {
      if (!(donor < room_[0])) return;
      std::pop_heap(room_, room_ + size_--);
    }
    room_[size_++] = donor;
    std::push_heap(room_, room_ + size_);
    if (size_ == capacity_) limit_ = room_[0].first;
  }

  void write(const double* feature, size_t stride, size_t k, double* values, double* distances) {
    std::sort_heap(room_, room_ + size_);
    for (size_t at = 0; at < k; ++at) {
      values[at] = at < size_ ? feature[room_[at].second * stride] : NAN;
      distances[at] = at < size_ ? room_[at].first : NAN;
    }
  }

 private:
  Donor* room_;
  size_t capacity_, size_ = 0;
  double limit_;
};

GappyRows Donors::Packed::from(size_t first) const {
  return {values.data() + first * width, &norms[first], &gap_counts[first], &gap_begins[first],
          gaps.data()};
}

Donors::Donors(const double* values, size_t count, size_t width)
    : loops_(vector_kernels_for(chosen_instruction_set()).floats),
      kernels_(donor_kernels_for(chosen_instruction_set())),
      values_(values),
      width_(width),
      means_(width),
      known_(width),
      order_(indices_below(count)) {
  for (const double* row = values; row < values + count * width; row += width) {
    for (size_t feature = 0; feature < width; ++feature) {
      if (!std::isnan(row[feature])) means_[feature] += row[feature], ++known_[feature];
    }
  }
  for (size_t feature = 0; feature < width; ++feature) {
    means_[feature] /= std::max<size_t>(known_[feature], 1);
  }
  double largest = 1e-100;
  for (const double* row = values; row < values + count * width; row += width) {
    for (size_t feature = 0; feature < width; ++feature) {
      largest = std::max(largest, std::abs(row[feature] - means_[feature]));
    }
  }
  scale_ = 1 / largest;
  // In a sorted matrix every donor would be nearer than the last, and none could be ruled out.
  std::shuffle(order_.begin(), order_.end(), std::mt19937());
  panels_ = pack(values, order_, loops_.panel_columns);
}

Donors::Packed Donors::pack(const double* rows, const std::vector<uint32_t>& order,
                            size_t group) const {
  const size_t padded = round_up(order.size(), group);
  Packed packed{group, width_, std::vector<float>(padded * width_), {}, {}, {0}, {}};
  for (size_t at = 0; at < padded; ++at) {
    float* values = &packed.values[at / group * group * width_ + at % group];
    double norm = 0;
    for (size_t feature = 0; at < order.size() && feature < width_; ++feature) {
      const float value = (rows[order[at] * width_ + feature] - means_[feature]) * scale_;
      if (std::isnan(value)) packed.gaps.push_back(feature);
      const float kept = std::isnan(value) ? -0.0f : value + 0.0f;  // the sum turns -0 into 0
      values[feature * group] = kept;
      norm += double(kept) * kept;
    }
    packed.norms.push_back(norm);
    packed.gap_counts.push_back(packed.gaps.size() - packed.gap_begins.back());
    packed.gap_begins.push_back(packed.gaps.size());
  }
  return packed;
}

void Donors::find(const double* queries, size_t count, size_t k, double* values, double* distances,
                  const Parallel& parallel) const {
  std::vector<size_t> gaps_before = {0};
  for (size_t row = 0; row < count; ++row) {
    gaps_before.push_back(gaps_before.back() + count_gaps(queries + row * width_, width_));
  }
  parallel.run_ranges(count, kBlockQueries, [&](size_t begin, size_t end, size_t) {
    const size_t first = gaps_before[begin] * k;
    find_for_block(queries + begin * width_, end - begin, k, values + first, distances + first);
  });
}

void Donors::find_for_block(const double* queries, size_t count, size_t k, double* values,
                            double* distances) const {
  const Packed block = pack(queries, indices_below(count), kBlockQueries);
  const Packed tiles = pack(queries, indices_below(count), kTileRows);
  std::vector<Nearest::Donor> room(block.gaps.size() * k);
  std::vector<Nearest> nearest;
  for (uint32_t feature : block.gaps) {
    nearest.emplace_back(&room[nearest.size() * k], std::min(k, known_[feature]));
  }
  float limits[kBlockQueries], products[kBlockQueries * kWidestPanel] = {};
  std::fill_n(limits, kBlockQueries, -kInfinity);
  std::fill_n(limits, count, kInfinity);

  const auto measure = [&](size_t query, uint32_t donor) {
    const double* own = values_ + donor * width_;
    const double distance = kernels_.mean_squared_difference(queries + query * width_, own, width_);
    if (std::isnan(distance)) return;
    double limit = 0;
    for (size_t gap = block.gap_begins[query]; gap < block.gap_begins[query + 1]; ++gap) {
      if (distance <= nearest[gap].limit() && !std::isnan(own[block.gaps[gap]])) {
        nearest[gap].offer({distance, donor});
      }
      limit = std::max(limit, nearest[gap].limit());
    }
    // Rounded up, and kept above what single precision loses to underflow.
    limits[query] = limit * scale_ * scale_ * (1 + 1e-6) + 1e-30;
  };

  Candidate found[kBlockQueries * kWidestPanel];
  const size_t panel = panels_.group;
  for (size_t first = 0; first < order_.size(); first += panel) {
    const GappyRows donors = panels_.from(first);
    for (size_t row = 0; row < count; row += kTileRows) {
      loops_.inner_products(tiles.from(row).values, donors.values, width_, panel,
                            products + row * panel, panel);
    }
    const size_t size =
        kernels_.find_candidates(block.from(0), donors, width_, products, limits, found);
    for (const Candidate* pair = found; pair < found + size; ++pair) {
      const size_t place = first + pair->donor;
      if (pair->query < count && place < order_.size()) measure(pair->query, order_[place]);
    }
  }
  for (size_t gap = 0; gap < nearest.size(); ++gap) {
    nearest[gap].write(values_ + block.gaps[gap], width_, k, values + gap * k, distances + gap * k);
  }
}

}  // namespace genoml
