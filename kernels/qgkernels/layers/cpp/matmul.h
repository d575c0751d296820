// The matmul kernels that each instruction set provides. matrix.h packs their weights.
#pragma once

// Distinct input rows times one part of a matrix. Input i adds to output row first[i], then to
// row next[that], and so on until -1.
struct Matmul {
  const void* const* inputs;  // floats, or in INT8 what `quantise` wrote
  const int *first, *next;
  const void* panels;                  // floats [panel, depth, width]; or bytes [panel, depth / kGroup, width, kGroup]
  const float *input_scales, *scales;  // of each input and each column, in INT8
  const int* offsets;                  // of each column: they take the input's zero point back out
  const float* bias;                   // stands in for the output so far, in the first part
  float* out;
  int count, depth, columns;
};

struct Fp32Matmul {
  int panel_width;
  void (*run)(const Matmul&);
  void (*run_one_column)(const Matmul&);  // its weights are a plain vector
};

constexpr int kGroup = 4;  // INT8 inputs that one lane multiplies at once
constexpr int kInputLevels = 127;
constexpr int kMostLanes = 16;

struct Int8Matmul {
  int panel_width, input_zero, weight_levels;
  void (*run)(const Matmul&);
  // Gives the row's scale. It writes whole vectors, so `to` needs room for kMostLanes more bytes.
  float (*quantise)(char* to, const float* from, int count, float limit);
};
