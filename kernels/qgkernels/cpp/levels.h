// Choosing an instruction set at run time.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "../layers/cpp/layers.h"
#include "../search/cpp/operations.h"

struct Level {
  std::string name;
  const Operation* operations;
  const Layers* layers;
  const Products* products;
};

// Those that this processor has, best first.
inline std::vector<Level> levels() {
  std::vector<Level> found;
#ifdef QG_X86
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni"))
    found.push_back({"avx512", avx512::operations, &avx512::layers, &avx512::products});
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    found.push_back({"avx2", avx2::operations, &avx2::layers, &avx2::products});
#endif
#ifdef __aarch64__
  found.push_back({"neon", baseline::operations, &baseline::layers, &baseline::products});
#else
  found.push_back({"baseline", baseline::operations, &baseline::layers, &baseline::products});
#endif
  return found;
}
