#include "common/buffer.h"

#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace genoml {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = 2 << 20;
constexpr size_t kMostPagesKept = 16;

// An address, with the number of its huge pages in the low bits. Atomics, unlike a lock, survive a
// fork.
std::atomic<uintptr_t> kept[2];

// Rounded up to a few sizes, so that buffers of about one size can stand in for each other. Pages
// that are never touched cost nothing.
size_t huge_pages_for(size_t bytes) {
  const size_t pages = bytes < kHugePage / 2 ? 0 : divide_up(bytes, kHugePage);
  return pages > 2 ? round_up(pages, 8) : pages;
}

void* address_of(uintptr_t entry) { return reinterpret_cast<void*>(entry / kHugePage * kHugePage); }

}  // namespace

void* allocate_aligned(size_t bytes) {
  const size_t pages = huge_pages_for(bytes);
  for (std::atomic<uintptr_t>& slot : kept) {
    uintptr_t entry = slot;
    if (pages > 0 && entry % kHugePage == pages && slot.compare_exchange_strong(entry, 0)) {
      return address_of(entry);
    }
  }
  void* memory = nullptr;
  const size_t size = pages > 0 ? pages * kHugePage : std::max<size_t>(bytes, 1);
  if (posix_memalign(&memory, pages > 0 ? kHugePage : kCacheLine, size) != 0)
    throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  if (pages > 0) madvise(memory, size, MADV_HUGEPAGE);
#endif
  return memory;
}

void free_aligned(void* memory, size_t bytes) {
  const size_t pages = huge_pages_for(bytes);
  if (pages == 0 || pages > kMostPagesKept) return std::free(memory);
  uintptr_t entry = reinterpret_cast<uintptr_t>(memory) + pages;
  for (std::atomic<uintptr_t>& slot : kept) {
    if ((entry = slot.exchange(entry)) == 0) return;
  }
  std::free(address_of(entry));
}

}  // namespace genoml
