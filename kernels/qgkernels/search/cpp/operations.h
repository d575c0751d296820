// The search operations that each instruction set provides.
#pragma once

#include "../beams.h"

using Operation = void (*)(const Beams&, int row);
constexpr int kOperations = 7;  // in the order of OPERATIONS in beams.py

#define QG_DECLARE(level)                         \
  namespace level {                               \
  extern const Operation operations[kOperations]; \
  }
QG_DECLARE(baseline)
QG_DECLARE(avx2)
QG_DECLARE(avx512)
#undef QG_DECLARE
