#include "binding.h"
#include "sequences/shuffle.h"

namespace genoml {
namespace {

// Only str and bytes are taken: they cannot change or move while the GIL is released.
std::string_view view_of(py::handle string) {
  Py_ssize_t size = 0;
  if (PyBytes_Check(string.ptr())) {
    return {PyBytes_AS_STRING(string.ptr()), size_t(PyBytes_GET_SIZE(string.ptr()))};
  }
  const char* letters = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
  if (letters == nullptr) throw py::error_already_set();
  return {letters, size_t(size)};
}

OwnedText make_text(const py::object& sequences) {
  py::tuple strings(sequences);
  std::vector<std::string_view> views;
  views.reserve(strings.size());
  for (py::handle string : strings) views.push_back(view_of(string));
  return {std::move(strings), Text(std::move(views))};
}

py::list shuffle(const OwnedText& owned, const Encoding& encoding, uint64_t seed, size_t threads) {
  py::list shuffled;
  for (const std::string& sequence : without_gil(threads, [&](const Parallel& parallel) {
         return shuffle_doublets(owned.text, encoding, seed, parallel);
       })) {
    shuffled.append(py::str(sequence));
  }
  return shuffled;
}

}  // namespace

void bind_sequences(py::module_& module) {
  py::enum_<Alphabet>(module, "Alphabet")
      .value("dna", Alphabet::dna)
      .value("rna", Alphabet::rna)
      .value("protein", Alphabet::protein)
      .def_property_readonly("letters", &letters_of);

  py::class_<Encoding>(module, "Encoding")
      .def(py::init<Alphabet, bool>())
      .def_readonly("size", &Encoding::size)
      .def_property_readonly("codes", [](const Encoding& encoding) {
        return py::bytes(reinterpret_cast<const char*>(encoding.codes), sizeof encoding.codes);
      });

  py::class_<OwnedText>(module, "Text")
      .def(py::init(&make_text))
      .def_property_readonly("length", [](const OwnedText& owned) { return owned.text.length(); })
      .def("begin",
           [](const OwnedText& owned, size_t index) {
             if (index > owned.text.sequence_count()) throw py::index_error();
             return owned.text.begin(index);
           })
      .def("sequence_at", [](const OwnedText& owned, size_t position) {
        return owned.text.sequence_at(position);
      });

  module.def("count_letters", [](const OwnedText& owned, const Encoding& encoding) {
    return without_gil(1, [&](const Parallel&) { return count_letters(owned.text, encoding); });
  });
  module.def("shuffle_doublets", &shuffle);

  static const py::handle foreign_letter =
      py::exception<ForeignLetter>(module, "ForeignLetter", PyExc_ValueError).release();
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const ForeignLetter& error) {
      py::set_error(foreign_letter,
                    py::make_tuple(error.sequence, error.offset, int(error.letter)));
    }
  });
}

}  // namespace genoml
