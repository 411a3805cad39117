// What the C API's functions share: checking arguments, and turning exceptions into a status.
#pragma once

#include <initializer_list>
#include <stdexcept>
#include <string>

#include "common/parallel.h"
#include "include/genoml.h"
#include "sequences/text.h"

namespace genoml {

struct Stopped {};

// For the exception that is being handled.
genoml_status note_failure() noexcept;

template <class Work>
genoml_status guarded(Work work) noexcept {
  try {
    work();
    return GENOML_OK;
  } catch (...) {
    return note_failure();
  }
}

// Sets `*handle` to what `make` returns, or to null.
template <class Handle, class Make>
genoml_status made(Handle** handle, Make make) noexcept {
  return guarded([&] {
    if (!handle) throw std::invalid_argument("there is no place for the handle");
    *handle = nullptr;
    *handle = make();
  });
}

inline void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

// Runs `work`, and says which item its complaint is about.
template <class Work>
void about(const char* kind, size_t index, Work work) {
  try {
    work();
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(kind + (" " + std::to_string(index)) + ": " + error.what());
  }
}

// Pointers to no items at all may be null.
void require_pointers(std::initializer_list<const void*> pointers, size_t items = 1);
void require_shares(const double* rows, size_t count, size_t width, const char* what);

Parallel parallel_of(int threads);
Encoding encoding_of(genoml_alphabet alphabet, bool mask_lowercase = false);
Text text_of(const genoml_sequence* sequences, size_t count);

}  // namespace genoml
