// Run-time choice among the instruction sets that the kernels were compiled for.
#pragma once

#include <string>
#include <vector>

namespace genoml {

enum class InstructionSet { baseline, avx2, avx512, neon };

std::string name_of(InstructionSet set);

// What this processor can run, slowest first.
std::vector<InstructionSet> supported_instruction_sets();

// The set that GENOML_FAST_SIMD names, or else the fastest one supported.
InstructionSet chosen_instruction_set();

// While it lives, this thread rounds subnormal results to 0. Many processors take a hundred times
// longer over them.
class WithoutSubnormals {
 public:
  WithoutSubnormals();
  ~WithoutSubnormals();

 private:
  [[maybe_unused]] unsigned saved_ = 0;
};

}  // namespace genoml

// Declares the table of kernels `name` that each target defines, and `name_for(set)` to pick one.
#define GENOML_DECLARE_KERNELS(Table, name)            \
  namespace baseline {                                 \
  extern const Table name;                             \
  }                                                    \
  namespace avx2 {                                     \
  extern const Table name;                             \
  }                                                    \
  namespace avx512 {                                   \
  extern const Table name;                             \
  }                                                    \
  namespace neon {                                     \
  extern const Table name;                             \
  }                                                    \
  inline const Table& name##_for(InstructionSet set) { \
    GENOML_RETURN_VECTOR_KERNELS(set, name)            \
    return baseline::name;                             \
  }

#if defined(__x86_64__)
#define GENOML_RETURN_VECTOR_KERNELS(set, name)       \
  if (set == InstructionSet::avx2) return avx2::name; \
  if (set == InstructionSet::avx512) return avx512::name;
#elif defined(__aarch64__)
#define GENOML_RETURN_VECTOR_KERNELS(set, name) \
  if (set == InstructionSet::neon) return neon::name;
#else
#define GENOML_RETURN_VECTOR_KERNELS(set, name) (void)set;
#endif
