// A linear layer's weights, packed for one instruction set, and products with them.
#pragma once

#include <vector>

#include "layers.h"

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
  Matrix(const Products& products, const float* weight, const float* bias, int columns,
         const std::vector<int>& widths, float limit);

  int columns() const { return bias_.size(); }
  int parts() const { return parts_.size(); }
  int width(int part) const { return parts_[part].width; }

  void multiply(float* out, const std::vector<const float*>& inputs, int rows) const;

 private:
  struct Part {
    int width, depth;  // `depth` is the width with its padding
    Lines panels;
    std::vector<float> scales;
    std::vector<int> offsets;
  };

  Part pack_floats(const float* weight, long stride, int width) const;
  Part pack_integers(const float* weight, long stride, int width) const;

  const Products* products_;
  std::vector<float> bias_;
  float limit_;  // 0 in FP32
  std::vector<Part> parts_;
};
