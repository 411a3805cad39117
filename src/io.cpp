#include "binding.h"
#include "io/arrow_export.h"
#include "io/parquet_pages.h"
#include "io/table_text.h"

namespace genoml {
namespace {

using SharedLabels = std::shared_ptr<Labels>;
using NamedColumns = std::vector<std::tuple<std::string, py::array, SharedLabels>>;

Column::Type type_of(const py::dtype& dtype, bool has_labels) {
  const char kind = dtype.kind();
  const size_t size = dtype.itemsize();
  if (dtype.byteorder() != '>') {
    if (has_labels && kind == 'u' && size == 4) return Column::Type::label;
    if (!has_labels && kind == 'S') return Column::Type::text;
    if (!has_labels && kind == 'i' && size == 4) return Column::Type::int32;
    if (!has_labels && kind == 'i' && size == 8) return Column::Type::int64;
    if (!has_labels && kind == 'f' && size == 4) return Column::Type::float32;
    if (!has_labels && kind == 'f' && size == 8) return Column::Type::float64;
  }
  throw py::type_error("a column has an unsupported type");
}

Column make_column(const py::array& values, SharedLabels labels, size_t rows) {
  if (values.ndim() != 1 || size_t(values.shape(0)) != rows) {
    throw py::value_error("the columns differ in length");
  }
  const ColumnValues layout{static_cast<const char*>(values.data()), values.strides(0),
                            size_t(values.itemsize()), labels ? labels->views.size() : 0};
  return {layout, type_of(values.dtype(), labels != nullptr), std::move(labels)};
}

template <class Node>
py::capsule empty_capsule(const char* name) {
  return py::capsule(new Node{}, name, [](void* pointer) {
    const std::unique_ptr<Node> node(static_cast<Node*>(pointer));
    if (node->release != nullptr) node->release(node.get());
  });
}

py::tuple arrow_capsules(const NamedColumns& table, size_t rows, size_t threads) {
  std::vector<std::string> names;
  std::vector<Column> columns;
  for (const auto& [name, values, labels] : table) {
    names.push_back(name);
    columns.push_back(make_column(values, labels, rows));
  }
  const py::capsule schema = empty_capsule<ArrowSchema>("arrow_schema");
  const py::capsule array = empty_capsule<ArrowArray>("arrow_array");
  ArrowSchema* schema_out = schema.get_pointer<ArrowSchema>();
  ArrowArray* array_out = array.get_pointer<ArrowArray>();
  without_gil(threads, [&](const Parallel& parallel) {
    export_arrow(names, columns, rows, parallel, schema_out, array_out);
  });
  return py::make_tuple(schema, array);
}

py::list parquet_pages(const NamedColumns& table, size_t rows, size_t threads) {
  if (rows == 0) throw py::value_error("a row group needs rows");
  std::vector<Column> columns;
  for (const auto& [name, values, labels] : table)
    columns.push_back(make_column(values, labels, rows));
  std::vector<ParquetPages> encoded(columns.size());
  without_gil(threads, [&](const Parallel& parallel) {
    parallel.run(columns.size(),
                 [&](size_t at, size_t) { encoded[at] = encode_parquet_pages(columns[at], rows); });
  });
  py::list result;
  for (const ParquetPages& pages : encoded) {
    py::object bounds = py::none();
    if (pages.has_bounds)
      bounds = py::make_tuple(py::bytes(pages.lowest), py::bytes(pages.highest));
    result.append(py::make_tuple(py::bytes(pages.dictionary), pages.dictionary_size,
                                 py::bytes(pages.data), bounds));
  }
  return result;
}

// Formats rows into memory that it reuses, and hands them to a file's `write`.
class RowText {
 public:
  using FieldSpec = std::tuple<py::array, SharedLabels, std::string, int64_t, int, bool>;

  void write(const std::vector<FieldSpec>& specs, size_t rows, size_t threads,
             const py::object& write) {
    std::vector<Field> fields;
    for (const auto& [values, labels, suffix, addend, digits, as_bed_score] : specs) {
      fields.push_back({make_column(values, labels, rows), suffix, addend, digits, as_bed_score});
    }
    const size_t used = without_gil(threads, [&](const Parallel& parallel) {
      return format_rows(fields, rows, parallel, parts_);
    });
    for (size_t part = 0; part < used; ++part) {
      write(py::memoryview::from_memory(parts_[part].bytes.data(), parts_[part].size));
    }
  }

 private:
  std::vector<TextPart> parts_;
};

}  // namespace

void bind_io(py::module_& module) {
  py::class_<Labels, SharedLabels>(module, "Labels")
      .def(py::init<const std::vector<std::string_view>&>());
  py::class_<RowText>(module, "RowText").def(py::init<>()).def("write", &RowText::write);
  module.def("parquet_pages", &parquet_pages);
  module.def("arrow_capsules", &arrow_capsules);
}

}  // namespace genoml
