// The kernels that a file defines when it is compiled for the instruction set named by QG_LEVEL.
#pragma once

#include "../layers/cpp/layers.h"
#include "../layers/cpp/matmul.h"

#define QG_DECLARE(level)                \
  namespace level {                      \
  extern const Layers layers;            \
  extern const Fp32Matmul fp32_matmul;   \
  extern const Int8Matmul int8_matmul;   \
  }
QG_DECLARE(baseline)
QG_DECLARE(avx2)
QG_DECLARE(avx512)
// These add only a dot product of bytes, so they have only an INT8 matmul.
QG_DECLARE(avx_vnni)
QG_DECLARE(avx512_vnni)
QG_DECLARE(neon_dot)
#undef QG_DECLARE
