// What each instruction set's translation units provide.
#pragma once

#include "../beams.h"

using Operation = void (*)(const Beams&, int row);
constexpr int kOperations = 7;  // in the order of OPERATIONS in beams.py

// layers.py gives the shapes.
struct Attention {
  const float *query, *keys, *values, *mask, *score, *coverage, *coverage_weight;
  float *context, *weights;
  int rows, queries, source, size, hidden;
};

constexpr int kPanel = 8;

struct RecurrentRow {
  const float *gates, *before;
  float *cell, *state;
};

struct Recurrence {
  const float *gates, *weights, *bias;
  const int* lengths;
  float* states;
  float* cells;        // scratch for rows + 1
  RecurrentRow* live;  // scratch for rows
  int rows, source, hidden;
};

struct Layers {
  void (*attend)(const Attention&);
  void (*recur)(const Recurrence&, int direction);
};

#define QG_DECLARE(level)                         \
  namespace level {                               \
  extern const Operation operations[kOperations]; \
  extern const Layers layers;                     \
  }
QG_DECLARE(baseline)
QG_DECLARE(avx2)
QG_DECLARE(avx512)
