// A linear layer's weights, packed for one instruction set, and matmuls with them.
#pragma once

#include <vector>

#include "matmul.h"

// Zeroed bytes that start on a cache line.
class Lines {
 public:
  explicit Lines(long bytes) : lines_(bytes / sizeof(Line) + 1) {}
  template <class T>
  T* as() { return reinterpret_cast<T*>(lines_.data()); }
  const void* data() const { return lines_.data(); }

 private:
  struct alignas(64) Line {
    char bytes[64];
  };
  std::vector<Line> lines_;
};

class Matrix {
 public:
  // `weight` is [columns, the sum of `widths`]. A `limit` above 0 makes it INT8.
  Matrix(const Fp32Matmul& fp32, const Int8Matmul& int8, const float* weight, const float* bias, int columns,
         const std::vector<int>& widths, float limit);

  int columns() const { return bias_.size(); }
  int parts() const { return parts_.size(); }
  int width(int part) const { return parts_[part].width; }

  // `inputs` has a [rows, width] array for each part. Unless rows `may_repeat`, no time goes on looking
  // for equal ones; the result is the same.
  void multiply(float* out, const float* const* inputs, int rows, bool may_repeat = true) const;

 private:
  struct Part {
    int width, depth;  // `depth` is the width with its padding
    Lines panels;
    std::vector<float> scales;
    std::vector<int> offsets;
  };

  Part pack_fp32(const float* weight, long stride, int width) const;
  Part pack_int8(const float* weight, long stride, int width) const;

  const Fp32Matmul* fp32_;
  const Int8Matmul* int8_;
  std::vector<float> bias_;
  float limit_;  // 0 in FP32
  std::vector<Part> parts_;
};
