// Uninitialised, cache-aligned memory. Large buffers ask for huge pages, because faulting in small
// ones costs more than the scan that fills them. For the same reason the last few that were freed
// are kept, 64 MB at most, for the next step of a stream.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>

namespace genoml {

void* allocate_aligned(size_t bytes);
void free_aligned(void* memory, size_t bytes);

constexpr size_t divide_up(size_t count, size_t unit) { return (count + unit - 1) / unit; }
constexpr size_t round_up(size_t count, size_t unit) { return divide_up(count, unit) * unit; }

template <class Item>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t capacity)
      : items_(static_cast<Item*>(allocate_aligned(capacity * sizeof(Item))), Free{capacity}) {}

  // Makes room for `capacity` items, of which the first `kept` stay as they are.
  Item* reserve(size_t capacity, size_t kept = 0) {
    const size_t current = items_ ? items_.get_deleter().capacity : 0;
    if (capacity > current) {
      Buffer larger(std::max(capacity, 2 * current));
      std::copy_n(data(), kept, larger.data());
      *this = std::move(larger);
    }
    return data();
  }

  Item* data() { return items_.get(); }
  const Item* data() const { return items_.get(); }
  Item& operator[](size_t index) { return data()[index]; }
  const Item& operator[](size_t index) const { return data()[index]; }

 private:
  struct Free {
    void operator()(Item* items) const { free_aligned(items, capacity * sizeof(Item)); }
    size_t capacity;
  };
  std::unique_ptr<Item, Free> items_;
};

}  // namespace genoml
