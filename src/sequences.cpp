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

OwnedText take(const OwnedText& owned, const Array<int64_t>& indices) {
  std::vector<std::string_view> views;
  for (size_t at = 0; at < size_t(indices.size()); ++at) {
    const size_t index = indices.data()[at];
    if (index >= owned.text.sequence_count()) throw py::index_error();
    views.push_back(owned.text.sequence(index));
  }
  return {owned.strings, Text(std::move(views))};
}

OwnedText cut_windows(const OwnedText& owned, const Array<int64_t>& sequences,
                      const Array<int64_t>& offsets, size_t width) {
  const WindowPlaces places = checked_places(owned.text, sequences, offsets, width);
  std::vector<std::string_view> views(places.offsets.size());
  for (size_t at = 0; at < views.size(); ++at) {
    views[at] = owned.text.sequence(places.sequences[at]).substr(places.offsets[at], width);
  }
  return {owned.strings, Text(std::move(views))};
}

py::array count_windows(const OwnedText& owned, const Encoding& encoding, size_t width,
                        size_t threads) {
  return as_array(without_gil(threads, [&](const Parallel& parallel) {
    return count_known_windows(owned.text, Encoder(encoding), width, parallel);
  }));
}

py::tuple find_windows(const OwnedText& owned, const Encoding& encoding,
                       const std::optional<Array<int64_t>>& firsts, size_t width, size_t step,
                       size_t begin, size_t end) {
  const int64_t* offsets = data_of(firsts, owned.text.sequence_count());
  if (!firsts || width == 0 || step == 0) throw py::value_error("the windows are not defined");
  WindowPlaces places = without_gil(1, [&](const Parallel&) {
    return find_known_windows(owned.text, Encoder(encoding), offsets, width, step, begin, end);
  });
  return py::make_tuple(as_array(std::move(places.sequences)), as_array(std::move(places.offsets)));
}

}  // namespace

WindowPlaces checked_places(const Text& text, const Array<int64_t>& sequences,
                            const Array<int64_t>& offsets, size_t width) {
  const size_t count = sequences.size();
  const int64_t *indices = sequences.data(), *starts = data_of(std::optional(offsets), count);
  for (size_t at = 0; at < count; ++at) {
    if (size_t(indices[at]) >= text.sequence_count() || starts[at] < 0 ||
        starts[at] + width > text.sequence(indices[at]).size()) {
      throw py::index_error("a window is outside its sequence");
    }
  }
  return {{indices, indices + count}, {starts, starts + count}};
}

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
      .def("__len__", [](const OwnedText& owned) { return owned.text.sequence_count(); })
      .def("take", &take)
      .def("windows", &cut_windows)
      .def("lengths",
           [](const OwnedText& owned) {
             std::vector<int64_t> lengths(owned.text.sequence_count());
             for (size_t at = 0; at < lengths.size(); ++at)
               lengths[at] = owned.text.sequence(at).size();
             return as_array(std::move(lengths));
           })
      .def("letters",
           [](const OwnedText& owned) {
             py::list letters;
             for (size_t at = 0; at < owned.text.sequence_count(); ++at) {
               letters.append(py::bytes(owned.text.sequence(at)));
             }
             return letters;
           })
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
  module.def("count_known_windows", &count_windows);
  module.def("find_known_windows", &find_windows);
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
