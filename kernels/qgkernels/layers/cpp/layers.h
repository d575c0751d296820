// The network layers that each instruction set provides. layers.py gives the shapes.
#pragma once

struct Attention {
  const float *query, *keys, *values, *mask, *score, *coverage, *coverage_weight;
  float *context, *weights;
  int queries, source, size, hidden;
};

struct Feed {
  const float *table, *reads;
  const int *tokens, *ids;
  float* fed;
  int queries, words, source, size;
};

struct Layers {
  void (*attend)(const Attention&, int rows);
  void (*feed)(const Feed&, int rows);
  // `more`, if given, adds to `gates`.
  void (*lstm)(float* next_hidden, float* next_cell, const float* gates, const float* more, const float* cell, int size);
  void (*gru)(float* next_hidden, const float* fresh, const float* old, const float* hidden, int size);
};

constexpr int kGroup = 4;  // INT8 inputs that one lane multiplies at once
constexpr int kInputLevels = 127, kInputZero = 128, kWeightLevels = 63;

// Distinct input rows times one part of a matrix. Input i adds to output row first[i], then to
// row next[that], and so on until -1.
struct Product {
  const void* const* inputs;  // floats, or in INT8 what `quantise` wrote
  const int *first, *next;
  const void* panels;   // floats [panel, depth, width]; or bytes [panel, depth / kGroup, width, kGroup]
  const float *input_scales, *scales;  // of each input and each column, in INT8
  const int* offsets;   // take kInputZero back out
  const float* bias;    // stands in for the output so far, in the first part
  float* out;
  int count, depth, columns;
};

struct Products {
  int width;  // of a panel; a matrix holds an even number of them
  void (*floats)(const Product&);
  void (*integers)(const Product&);
  float (*quantise)(unsigned char* to, const float* from, int count, float limit);  // gives the scale
};

#define QG_DECLARE(level)         \
  namespace level {               \
  extern const Layers layers;     \
  extern const Products products; \
  }
QG_DECLARE(baseline)
QG_DECLARE(avx2)
QG_DECLARE(avx512)
#undef QG_DECLARE
