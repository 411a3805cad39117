// What the binding files share.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "common/buffer.h"
#include "common/parallel.h"
#include "sequences/text.h"
#include "sequences/windows.h"

namespace genoml {

namespace py = pybind11;

constexpr int kAligned = 0x100;  // NumPy's flag, which pybind11 has no public name for

template <class Item>
using Array = py::array_t<Item, py::array::c_style | py::array::forcecast | kAligned>;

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

template <class Item>
Array<Item> as_array(std::vector<Item>&& items) {
  auto owned = std::make_unique<std::vector<Item>>(std::move(items));
  const std::vector<Item>& kept = *owned;
  return Array<Item>(kept.size(), kept.data(), owner_of(std::move(owned)));
}

// An array in a `Buffer`, which is aligned and, if large, quick to touch for the first time.
template <class Item>
Array<Item> uninitialised(const std::vector<size_t>& shape) {
  size_t size = 1;
  for (size_t extent : shape) size *= extent;
  auto buffer = std::make_unique<Buffer<Item>>(size);
  const Item* data = buffer->data();
  return Array<Item>(shape, data, owner_of(std::move(buffer)));
}

// Throws unless every window lies inside its sequence.
WindowPlaces checked_places(const Text& text, const Array<int64_t>& sequences,
                            const Array<int64_t>& offsets, size_t width);

// The data of an optional array that must have `size` items, or null.
template <class Item>
const Item* data_of(const std::optional<Array<Item>>& array, size_t size) {
  if (array && size_t(array->size()) != size) throw py::value_error("an array has the wrong size");
  return array ? array->data() : nullptr;
}

void bind_sequences(py::module_& module);
void bind_io(py::module_& module);
void bind_motifs(py::module_& module);
void bind_discovery(py::module_& module);
void bind_kernels(py::module_& module);
void bind_genes(py::module_& module);
void bind_networks(py::module_& module);
void bind_hmm(py::module_& module);
void bind_preprocessing(py::module_& module);
void bind_svm(py::module_& module);
void bind_word_models(py::module_& module);

}  // namespace genoml
