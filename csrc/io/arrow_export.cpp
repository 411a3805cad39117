#include "io/arrow_export.h"

#include <limits>
#include <stdexcept>

#include "common/buffer.h"

namespace genoml {
namespace {

using Type = Column::Type;
constexpr size_t kRowsPerTask = 1 << 16;
constexpr size_t kAlignment = 64;

// What a schema or array owns. A consumer may move children out and release them in any order.
template <class Node>
struct Owned {
  ~Owned() {
    for (Node& child : children) {
      if (child.release != nullptr) child.release(&child);
    }
  }
  void add_children(size_t count) {
    children.resize(count);
    for (Node& child : children) child_pointers.push_back(&child);
  }
  static void release(Node* node) {
    delete static_cast<Owned*>(node->private_data);
    node->release = nullptr;
  }

  std::vector<Node> children;
  std::vector<Node*> child_pointers;
  std::string name;
  std::shared_ptr<Buffer<char>> memory;
  std::shared_ptr<const Labels> labels;
  const void* buffers[4] = {};  // validity, values or views, string data, its size
  int64_t string_bytes = 0;
};

ArrowSchema adopt(std::unique_ptr<Owned<ArrowSchema>> owned, const char* format) {
  ArrowSchema schema{};
  schema.format = format;
  schema.name = owned->name.c_str();
  schema.n_children = owned->children.size();
  schema.children = owned->child_pointers.data();
  schema.release = Owned<ArrowSchema>::release;
  schema.private_data = owned.release();
  return schema;
}

ArrowArray adopt(std::unique_ptr<Owned<ArrowArray>> owned, size_t rows, size_t buffers) {
  ArrowArray array{};
  array.length = rows;
  array.n_buffers = buffers;
  array.buffers = owned->buffers;
  array.n_children = owned->children.size();
  array.children = owned->child_pointers.data();
  array.release = Owned<ArrowArray>::release;
  array.private_data = owned.release();
  return array;
}

const char* format_of(Type type) {
  static const char* const kFormats[] = {"i", "l", "f", "g", "vu", "vu"};
  return kFormats[static_cast<int>(type)];
}

bool is_string(const Column& column) {
  return column.type == Type::label || column.type == Type::text;
}

size_t value_bytes(const Column& column, size_t rows) {
  return round_up(rows * (is_string(column) ? sizeof(StringView) : column.item_size), kAlignment);
}

size_t text_bytes(const Column& column, size_t rows) {
  const size_t bytes = column.type == Type::text ? rows * column.item_size : 0;
  if (bytes > size_t(std::numeric_limits<int32_t>::max())) {
    throw std::length_error("a column of text exceeds 2 GB");
  }
  return round_up(bytes, kAlignment);
}

template <class Value>
void copy_values(ColumnValues column, size_t begin, size_t end, char* to) {
  Value* values = reinterpret_cast<Value*>(to);
  for (size_t row = begin; row < end; ++row) values[row] = column.at<Value>(row);
}

void copy_rows(const Column& column, size_t begin, size_t end, char* values, char* text) {
  StringView* views = reinterpret_cast<StringView*>(values);
  if (column.type == Type::label) {
    const ColumnValues codes = column;
    const StringView* label_views = column.labels->views.data();
    for (size_t row = begin; row < end; ++row) views[row] = label_views[codes.code_at(row)];
  } else if (column.type == Type::text) {
    for (size_t row = begin; row < end; ++row) {
      const size_t offset = row * column.item_size;
      std::memcpy(text + offset, column.text_at(row).data(), column.item_size);
      views[row] = StringView::of(column.text_at(row), offset);
    }
  } else if (column.item_size == 4) {
    copy_values<uint32_t>(column, begin, end, values);
  } else {
    copy_values<uint64_t>(column, begin, end, values);
  }
}

}  // namespace

void export_arrow(const std::vector<std::string>& names, const std::vector<Column>& columns,
                  size_t rows, const Parallel& parallel, ArrowSchema* schema, ArrowArray* array) {
  // One allocation for all columns wastes the least of its huge pages.
  std::vector<size_t> offsets{0};
  for (const Column& column : columns) {
    offsets.push_back(offsets.back() + value_bytes(column, rows) + text_bytes(column, rows));
  }
  const auto memory = std::make_shared<Buffer<char>>(offsets.back());
  const auto values_of = [&](size_t index) { return memory->data() + offsets[index]; };
  const auto text_of = [&](size_t index) {
    return values_of(index) + value_bytes(columns[index], rows);
  };

  // Neighbouring tasks take different columns, so that threads do not wait for the same page.
  const Parallel copiers = rows * columns.size() < kRowsPerTask ? Parallel{} : parallel;
  copiers.run(divide_up(rows, kRowsPerTask) * columns.size(), [&](size_t task, size_t) {
    const size_t index = task % columns.size();
    const size_t begin = task / columns.size() * kRowsPerTask;
    copy_rows(columns[index], begin, std::min(rows, begin + kRowsPerTask), values_of(index),
              text_of(index));
  });

  auto fields = std::make_unique<Owned<ArrowSchema>>();
  auto batch = std::make_unique<Owned<ArrowArray>>();
  fields->add_children(columns.size());
  batch->add_children(columns.size());
  for (size_t index = 0; index < columns.size(); ++index) {
    const Column& column = columns[index];
    auto field = std::make_unique<Owned<ArrowSchema>>();
    field->name = names[index];
    fields->children[index] = adopt(std::move(field), format_of(column.type));

    auto child = std::make_unique<Owned<ArrowArray>>();
    child->memory = memory;
    child->labels = column.labels;
    child->buffers[1] = values_of(index);
    child->buffers[2] = column.labels ? column.labels->bytes.data() : text_of(index);
    child->string_bytes = column.labels ? column.labels->bytes.size() : rows * column.item_size;
    child->buffers[3] = &child->string_bytes;
    batch->children[index] = adopt(std::move(child), rows, is_string(column) ? 4 : 2);
  }
  *schema = adopt(std::move(fields), "+s");
  *array = adopt(std::move(batch), rows, 1);
}

}  // namespace genoml
