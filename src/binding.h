// What the binding files share.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "common/parallel.h"
#include "sequences/text.h"

namespace genoml {

namespace py = pybind11;

template <class Item>
using Array = py::array_t<Item, py::array::c_style | py::array::forcecast>;

// A `Text` that keeps alive the strings it looks into.
struct OwnedText {
  py::tuple strings;
  Text text;
};

// Runs `work(parallel)` without the GIL, and lets Ctrl-C cancel it.
template <class Work>
auto without_gil(size_t threads, Work work) {
  const Parallel parallel{threads, [](size_t, size_t) {
                            const py::gil_scoped_acquire gil;
                            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
                          }};
  const py::gil_scoped_release released;
  return work(parallel);
}

// A Python object that deletes `owned` when it dies, as the base of arrays that look into it.
template <class Owned>
py::capsule owner_of(std::unique_ptr<Owned> owned) {
  py::capsule capsule(owned.get(), [](void* pointer) { delete static_cast<Owned*>(pointer); });
  owned.release();
  return capsule;
}

// The data of an optional array that must have `size` items, or null.
template <class Item>
const Item* data_of(const std::optional<Array<Item>>& array, size_t size) {
  if (array && size_t(array->size()) != size) throw py::value_error("an array has the wrong size");
  return array ? array->data() : nullptr;
}

void bind_sequences(py::module_& module);
void bind_io(py::module_& module);
void bind_motifs(py::module_& module);

}  // namespace genoml
