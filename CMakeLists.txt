cmake_minimum_required(VERSION 3.20)
project(qgkernels LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# scikit-build-core names the stable ABI's component when the wheel is to have it.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)
include(CheckCXXCompilerFlag)

set(SEARCH kernels/qgkernels/search/cpp)
set(LAYERS kernels/qgkernels/layers/cpp)
set(TEXT kernels/qgkernels/text/cpp)
nanobind_add_module(_native NOMINSIZE STABLE_ABI
  kernels/qgkernels/cpp/module.cpp
  ${LAYERS}/calls.cpp
  ${LAYERS}/glue.cpp
  ${LAYERS}/matrix.cpp
  ${TEXT}/alignment.cpp
  ${TEXT}/checks.cpp
  ${TEXT}/codes.cpp
  ${TEXT}/features.cpp
  ${TEXT}/graph.cpp
  ${TEXT}/padding.cpp
  ${TEXT}/tokens.cpp)
target_compile_options(_native PRIVATE -fno-math-errno -Wall -Wextra)
target_link_libraries(_native PRIVATE Threads::Threads)

# The same sources once per instruction set; levels.h chooses among them at run time.
function(add_level name sources)
  add_library(${name} OBJECT ${${sources}})
  target_compile_definitions(${name} PRIVATE QG_LEVEL=${name})
  target_compile_options(${name} PRIVATE -O3 -fno-math-errno -fno-trapping-math -Wall -Wextra ${ARGN})
  target_link_libraries(_native PRIVATE ${name})
endfunction()

set(INT8_MATMUL ${LAYERS}/matmul_int8.cpp)
set(ALL_KERNELS ${INT8_MATMUL} ${LAYERS}/matmul_fp32.cpp ${LAYERS}/layers.cpp ${SEARCH}/operations.cpp)

add_level(baseline ALL_KERNELS)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(AVX2 -mavx2 -mfma)
  set(AVX512 ${AVX2} -mavx512f -mavx512vl -mavx512bw -mavx512dq)
  target_compile_definitions(_native PRIVATE QG_X86)
  add_level(avx2 ALL_KERNELS ${AVX2})
  add_level(avx512 ALL_KERNELS ${AVX512})
  add_level(avx512_vnni INT8_MATMUL ${AVX512} -mavx512vnni)
  check_cxx_compiler_flag(-mavxvnni HAS_AVX_VNNI)
  if(HAS_AVX_VNNI)
    target_compile_definitions(_native PRIVATE QG_AVX_VNNI)
    add_level(avx_vnni INT8_MATMUL ${AVX2} -mavxvnni)
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64" AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_compile_definitions(_native PRIVATE QG_NEON_DOT)
  add_level(neon_dot INT8_MATMUL -march=armv8.2-a+dotprod)
endif()

install(TARGETS _native LIBRARY DESTINATION qgkernels)
