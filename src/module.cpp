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
  bind_sequences(module);
  bind_io(module);
  bind_motifs(module);
}
