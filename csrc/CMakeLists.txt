# The core as a static library, and its C API as a shared one. They need only a C++17 compiler.
cmake_minimum_required(VERSION 3.20)
project(genoml_core LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release)
endif()
option(GENOML_WERROR "Treat compiler warnings as errors" OFF)
find_package(Threads REQUIRED)

add_library(genoml_options INTERFACE)
target_compile_features(genoml_options INTERFACE cxx_std_17)
target_include_directories(genoml_options INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
# Without contraction, every instruction set rounds alike.
target_compile_options(genoml_options INTERFACE
  -fPIC -fvisibility=hidden -ffp-contract=off -fno-math-errno -Wall -Wextra
  $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-bitwise-instead-of-logical>  # & avoids a branch
  $<$<BOOL:${GENOML_WERROR}>:-Werror>)

add_library(genoml_core STATIC
  common/buffer.cpp
  common/cpu.cpp
  common/parallel.cpp
  genes/decoder.cpp
  hmm/chunk.cpp
  hmm/chunk_logarithms.cpp
  hmm/emissions.cpp
  hmm/forward_backward.cpp
  hmm/observations.cpp
  hmm/step_matrices.cpp
  hmm/viterbi.cpp
  io/arrow_export.cpp
  io/parquet_pages.cpp
  io/table.cpp
  io/table_text.cpp
  kernels/convolution.cpp
  kernels/gram.cpp
  kernels/local_alignment.cpp
  kernels/masks.cpp
  kernels/profiles.cpp
  kernels/string_kernel.cpp
  kernels/vectors.cpp
  kernels/weighted_degree.cpp
  kernels/word_kernel.cpp
  kernels/word_list.cpp
  kernels/words.cpp
  kernels/worths.cpp
  motifs/best.cpp
  motifs/filter.cpp
  motifs/hits.cpp
  motifs/library.cpp
  motifs/scanner.cpp
  motifs/seeds.cpp
  motifs/site_set.cpp
  motifs/word_index.cpp
  networks/family_scores.cpp
  networks/sparse_candidates.cpp
  preprocessing/donors.cpp
  sequences/alphabet.cpp
  sequences/block.cpp
  sequences/shuffle.cpp
  sequences/text.cpp
  sequences/windows.cpp
  svm/attribution.cpp
  svm/dual.cpp
  svm/gradient.cpp
  svm/mutagenesis.cpp
  svm/row_cache.cpp
  svm/smo.cpp
  svm/sources.cpp
  svm/word_scores.cpp)
target_link_libraries(genoml_core PUBLIC genoml_options Threads::Threads)

function(genoml_add_instruction_set name)
  add_library(genoml_${name} OBJECT
    hmm/hmm_kernels.cpp
    hmm/viterbi_kernels.cpp
    kernels/string_kernels.cpp
    kernels/vector_kernels.cpp
    kernels/walsh_kernels.cpp
    motifs/motif_kernels.cpp
    motifs/site_kernels.cpp
    preprocessing/donor_kernels.cpp
    sequences/sequence_kernels.cpp
    svm/smo_kernels.cpp)
  target_link_libraries(genoml_${name} PRIVATE genoml_options)
  string(TOUPPER ${name} upper)
  target_compile_definitions(genoml_${name} PRIVATE GENOML_TARGET=${name} GENOML_TARGET_${upper})
  target_compile_options(genoml_${name} PRIVATE ${ARGN})
  target_sources(genoml_core PRIVATE $<TARGET_OBJECTS:genoml_${name}>)
endfunction()

# Baseline goes first: of inline code that objects share, the linker keeps the first copy.
genoml_add_instruction_set(baseline)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" GENOML_X86_64)
check_cxx_symbol_exists(__aarch64__ "" GENOML_ARM64)
if(GENOML_X86_64)
  genoml_add_instruction_set(avx2 -mavx2 -mbmi -mbmi2 -mfma)
  genoml_add_instruction_set(avx512
    -mavx512f -mavx512bw -mavx512vl -mavx512vbmi -mbmi -mbmi2 -mfma)
elseif(GENOML_ARM64)
  genoml_add_instruction_set(neon)
endif()

add_library(genoml SHARED api/boundary.cpp api/hmm.cpp api/kernels.cpp api/motifs.cpp)
target_link_libraries(genoml PRIVATE genoml_core)
target_include_directories(genoml INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
if(NOT APPLE)
  # The standard library's templates would otherwise be exported too.
  target_link_options(genoml PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
endif()
file(STRINGS include/genoml.h defines REGEX "^#define GENOML_API_M")
string(REGEX MATCHALL "[0-9]+" numbers "${defines}")
list(JOIN numbers . api_version)
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)  # a wheel cannot hold the symbolic link
  list(GET numbers 0 major)
  set_target_properties(genoml PROPERTIES SOVERSION ${major})
endif()
include(CMakePackageConfigHelpers)
write_basic_package_version_file(genoml-config-version.cmake
  VERSION ${api_version} COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/genoml-config-version.cmake DESTINATION lib/cmake/genoml)
install(TARGETS genoml EXPORT genoml-config LIBRARY DESTINATION lib)
install(EXPORT genoml-config NAMESPACE genoml:: DESTINATION lib/cmake/genoml)
install(DIRECTORY include/ DESTINATION include)
