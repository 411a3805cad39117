# The extension modules. setup.py drives this; the core below it builds without Python.
cmake_minimum_required(VERSION 3.20)
project(genoml_fast LANGUAGES CXX)

add_subdirectory(../csrc core)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_native NO_EXTRAS
  discovery.cpp genes.cpp hmm.cpp io.cpp kernels.cpp module.cpp motifs.cpp networks.cpp
  preprocessing.cpp sequences.cpp svm.cpp word_models.cpp)
target_link_libraries(_native PRIVATE genoml_core)

foreach(name bam expression fasta intervals numbers overlaps)
  add_custom_command(
    OUTPUT ${name}.cpp
    COMMAND Python::Interpreter -m cython --cplus -3 --module-name genoml_fast._${name}
            ${CMAKE_CURRENT_SOURCE_DIR}/${name}.pyx -o ${name}.cpp
    DEPENDS ${name}.pyx)
  Python_add_library(_${name} MODULE WITH_SOABI ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
endforeach()
