// Rows of the kernel among some items, of which the most recently used stay within a budget.
#pragma once

#include <cstdint>
#include <vector>

#include "common/buffer.h"
#include "svm/smo_kernels.h"
#include "svm/sources.h"

namespace genoml {

// Rows and columns are given as places among the items.
class RowCache {
 public:
  RowCache(const KernelSource& source, std::vector<uint32_t> items, size_t bytes);

  // Sets `sums` to the distinct `rows` times their weights, added in the order given. So neither
  // the budget nor the number of threads changes a bit of it.
  void combine(const std::vector<uint32_t>& rows, const std::vector<double>& weights,
               std::vector<double>& sums, const Parallel& parallel);

  // Writes the kernel among `places`, which may repeat.
  void square(const std::vector<uint32_t>& places, float* values, size_t stride,
              const Parallel& parallel);

  // Returns the bytes that another cache may use meanwhile. If fewer than `wanted` are left of the
  // budget, the rows are freed.
  size_t make_room(size_t wanted);

 private:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  // Makes at most `capacity_` rows present.
  void fetch(const uint32_t* rows, size_t count, const Parallel& parallel);
  float* row_at(uint32_t slot) { return &slabs_[slot / slab_rows_][slot % slab_rows_ * stride_]; }

  const KernelSource& source_;
  const SmoKernels& simd_;
  const std::vector<uint32_t> items_;
  const size_t budget_, stride_, capacity_, slab_rows_;
  FillRows fill_;
  std::vector<Buffer<float>> slabs_;
  std::vector<uint32_t> slot_of_;
  struct Slot {
    uint32_t row;
    size_t last_used;
  };
  std::vector<Slot> slots_;
  size_t clock_ = 0;
};

}  // namespace genoml
