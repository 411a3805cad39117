#include "binding.h"
#include "common/cpu.h"

PYBIND11_MODULE(_native, module) {
  using namespace genoml;
  module.def("instruction_set", [] { return name_of(chosen_instruction_set()); });
  module.def("supported_instruction_sets", [] {
    std::vector<std::string> names;
    for (InstructionSet set : supported_instruction_sets()) names.push_back(name_of(set));
    return names;
  });
  // Registered first, so tried last: the core's other complaints are about the user's input too.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::invalid_argument& error) {
      py::set_error(py::module_::import("genoml_fast.errors").attr("InputError"), error.what());
    }
  });
  bind_sequences(module);
  bind_io(module);
  bind_motifs(module);
  bind_discovery(module);
  bind_kernels(module);
  bind_genes(module);
  bind_networks(module);
  bind_hmm(module);
  bind_preprocessing(module);
  bind_svm(module);
  bind_word_models(module);
}
