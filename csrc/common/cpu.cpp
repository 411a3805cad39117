#include "common/cpu.h"

#include <strings.h>

#include <cstdlib>
#include <stdexcept>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace genoml {

#if defined(__x86_64__)
WithoutSubnormals::WithoutSubnormals() : saved_(_mm_getcsr()) {
  _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON);
}
WithoutSubnormals::~WithoutSubnormals() { _mm_setcsr(saved_); }
#else
WithoutSubnormals::WithoutSubnormals() = default;
WithoutSubnormals::~WithoutSubnormals() = default;
#endif

std::string name_of(InstructionSet set) {
  static const char* const kNames[] = {"baseline", "avx2", "avx512", "neon"};
  return kNames[static_cast<int>(set)];
}

std::vector<InstructionSet> supported_instruction_sets() {
  std::vector<InstructionSet> sets{InstructionSet::baseline};
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
      __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma")) {
    sets.push_back(InstructionSet::avx2);
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512vbmi")) {
      sets.push_back(InstructionSet::avx512);
    }
  }
#elif defined(__aarch64__)
  sets.push_back(InstructionSet::neon);
#endif
  return sets;
}

InstructionSet chosen_instruction_set() {
  const std::vector<InstructionSet> supported = supported_instruction_sets();
  const char* forced = std::getenv("GENOML_FAST_SIMD");
  if (forced == nullptr || *forced == '\0') return supported.back();
  std::string choices;
  for (InstructionSet set : supported) {
    if (strcasecmp(forced, name_of(set).c_str()) == 0) return set;
    choices += (choices.empty() ? "" : ", ") + name_of(set);
  }
  throw std::invalid_argument("GENOML_FAST_SIMD must name what this processor runs: " + choices);
}

}  // namespace genoml
