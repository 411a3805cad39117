#include "io/table.h"

#include <algorithm>
#include <limits>
#include <stdexcept>

namespace genoml {

StringView StringView::of(std::string_view text, size_t offset_in_buffer) {
  StringView view{int32_t(text.size()), {}, 0, 0};
  if (text.size() <= kInline) {
    text.copy(reinterpret_cast<char*>(&view) + sizeof view.length, kInline);
  } else {
    text.copy(view.prefix, sizeof view.prefix);
    view.offset = int32_t(offset_in_buffer);
  }
  return view;
}

Labels::Labels(const std::vector<std::string_view>& labels) : offsets{0} {
  for (std::string_view label : labels) {
    views.push_back(StringView::of(label, bytes.size()));
    bytes += label;
    if (bytes.size() > size_t(std::numeric_limits<int32_t>::max())) {
      throw std::length_error("the names in one table exceed 2 GB");
    }
    offsets.push_back(bytes.size());
    longest = std::max(longest, label.size());
  }
  bytes.append(kPadding, '\0');
}

void ColumnValues::reject_code() { throw std::out_of_range("a column's code has no label"); }

}  // namespace genoml
