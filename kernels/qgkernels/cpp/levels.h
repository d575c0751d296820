// Choosing an instruction set at run time.
#pragma once

#include <string>
#include <vector>

#include "../search/cpp/operations.h"
#include "kernels.h"

#if defined(QG_AVX_VNNI)
#include <cpuid.h>
#elif defined(QG_NEON_DOT)
#include <sys/auxv.h>
#endif

struct Level {
  std::string name;
  const Operation* operations;
  const Layers* layers;
  const Fp32Matmul* fp32_matmul;
  const Int8Matmul* int8_matmul;
};

// Those that this processor has, best first.
inline std::vector<Level> levels() {
  std::vector<Level> found;
#define QG_ADD(name, floats, bytes) \
  found.push_back({name, floats::operations, &floats::layers, &floats::fp32_matmul, &bytes::int8_matmul})

#ifdef QG_X86
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")) {
    if (__builtin_cpu_supports("avx512vnni")) QG_ADD("avx512-vnni", avx512, avx512_vnni);
    QG_ADD("avx512", avx512, avx512);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
#ifdef QG_AVX_VNNI
    unsigned eax, unused;  // Clang's __builtin_cpu_supports learnt this feature long after its compiler did
    if (__get_cpuid_count(7, 1, &eax, &unused, &unused, &unused) && eax & bit_AVXVNNI)
      QG_ADD("avx-vnni", avx2, avx_vnni);
#endif
    QG_ADD("avx2", avx2, avx2);
  }
#endif

#if defined(QG_NEON_DOT)
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) QG_ADD("neon-dot", baseline, neon_dot);
#endif
#if defined(__ARM_FEATURE_DOTPROD)  // as on Apple's processors, whose baseline has it
  QG_ADD("neon-dot", baseline, baseline);
#elif defined(__aarch64__)
  QG_ADD("neon", baseline, baseline);
#else
  QG_ADD("baseline", baseline, baseline);
#endif
#undef QG_ADD
  return found;
}
