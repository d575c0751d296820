cmake_minimum_required(VERSION 3.20)
project(qgkernels LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

set(SEARCH kernels/qgkernels/search/cpp)
set(LAYERS kernels/qgkernels/layers/cpp)
nanobind_add_module(_native NOMINSIZE kernels/qgkernels/cpp/module.cpp ${LAYERS}/calls.cpp ${LAYERS}/matrix.cpp)
target_compile_options(_native PRIVATE -fno-math-errno -Wall -Wextra)
target_link_libraries(_native PRIVATE Threads::Threads)

# The same source once per instruction set; levels.h chooses among them at run time.
function(add_level name)
  add_library(${name} OBJECT ${SEARCH}/operations.cpp ${LAYERS}/layers.cpp ${LAYERS}/products.cpp)
  target_compile_definitions(${name} PRIVATE QG_LEVEL=${name})
  target_compile_options(${name} PRIVATE -O3 -fno-math-errno -fno-trapping-math -Wall -Wextra ${ARGN})
  target_link_libraries(_native PRIVATE ${name})
endfunction()

add_level(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(_native PRIVATE QG_X86)
  add_level(avx2 -mavx2 -mfma)
  add_level(avx512 -mavx512f -mavx512vl -mavx512vnni -mfma)
endif()

install(TARGETS _native LIBRARY DESTINATION qgkernels)
