#include "api/boundary.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdio>
#include <new>
#include <numeric>
#include <string>

namespace genoml {
namespace {

// Not a string, since making one could fail too.
thread_local char message[512];

genoml_status fail(genoml_status status, const char* text) {
  std::snprintf(message, sizeof message, "%s", text);
  return status;
}

}  // namespace

genoml_status note_failure() noexcept {
  try {
    throw;
  } catch (const ForeignLetter& error) {
    std::snprintf(message, sizeof message,
                  "sequence %zu has '%c' (byte %d) at offset %zu, which is outside its alphabet",
                  error.sequence, std::isprint(error.letter) ? error.letter : '?', error.letter,
                  error.offset);
    return GENOML_INVALID_INPUT;
  } catch (const std::invalid_argument& error) {
    return fail(GENOML_INVALID_INPUT, error.what());
  } catch (const std::bad_alloc&) {
    return fail(GENOML_OUT_OF_MEMORY, "out of memory");
  } catch (const Stopped&) {
    return fail(GENOML_STOPPED, "the callback stopped the work");
  } catch (const std::exception& error) {
    return fail(GENOML_INTERNAL_ERROR, error.what());
  } catch (...) {
    return fail(GENOML_INTERNAL_ERROR, "an unknown exception was thrown");
  }
}

void require_pointers(std::initializer_list<const void*> pointers, size_t items) {
  const bool has_null = std::count(pointers.begin(), pointers.end(), nullptr) > 0;
  require(items == 0 || !has_null, "a required pointer is NULL");
}

void require_shares(const double* rows, size_t count, size_t width, const char* what) {
  require_pointers({rows});
  for (const double* row = rows; count-- > 0; row += width) {
    const double total = std::accumulate(row, row + width, 0.0);
    if (!(std::abs(total - 1) < 1e-3) || *std::min_element(row, row + width) < 0) {
      throw std::invalid_argument(std::string(what) + " must be 0 or more, and sum to 1");
    }
  }
}

Parallel parallel_of(int threads) {
  require(threads >= 1 && threads <= 1024, "threads must be from 1 to 1024");
  return {size_t(threads), {}};
}

Encoding encoding_of(genoml_alphabet alphabet, bool mask_lowercase) {
  require(unsigned(alphabet) <= GENOML_PROTEIN, "there is no such alphabet");
  constexpr Alphabet kAlphabets[] = {Alphabet::dna, Alphabet::rna, Alphabet::protein};
  return Encoding(kAlphabets[alphabet], mask_lowercase);
}

Text text_of(const genoml_sequence* sequences, size_t count) {
  require(count <= UINT32_MAX, "one call takes fewer than 2^32 sequences");
  require_pointers({sequences}, count);
  std::vector<std::string_view> views(count);
  for (size_t at = 0; at < count; ++at) {
    require(sequences[at].length <= PTRDIFF_MAX, "a sequence's length is negative");
    require_pointers({sequences[at].letters}, sequences[at].length);
    views[at] = {sequences[at].length ? sequences[at].letters : "", sequences[at].length};
  }
  return Text(std::move(views));
}

}  // namespace genoml

genoml_status genoml_check_version(int major, int minor) {
  return genoml::guarded([=] {
    genoml::require(major == GENOML_API_MAJOR && minor <= GENOML_API_MINOR,
                    "the program was built for another version of the genoml library");
  });
}

const char* genoml_error_message(void) { return genoml::message; }
