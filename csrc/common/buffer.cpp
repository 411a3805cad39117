#include "common/buffer.h"

#include <sys/mman.h>

#include <new>

namespace genoml {

void* allocate_aligned(size_t bytes) {
  constexpr size_t kCacheLine = 64;
  constexpr size_t kHugePage = 2 << 20;
  const size_t alignment = bytes >= kHugePage / 2 ? kHugePage : kCacheLine;
  bytes = round_up(std::max<size_t>(bytes, 1), alignment);
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, bytes) != 0) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  if (alignment == kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

}  // namespace genoml
