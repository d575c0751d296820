#include "matrix.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numeric>

namespace {

long round_up(long size, long multiple) { return (size + multiple - 1) / multiple * multiple; }

// Equal rows are common: hypotheses with one parent or one token, a word met twice, and padding.
// Each is multiplied once.
struct DistinctRows {
  std::vector<const void*> inputs;
  std::vector<int> first, next;

  DistinctRows(const float* x, int rows, int width) : next(rows, -1) {
    int bits = 1;
    while ((1L << bits) < 2L * rows) ++bits;
    std::vector<int> last(1L << bits, -1);  // open addressing; each holds the latest of its rows
    inputs.reserve(rows), first.reserve(rows);
    for (long row = 0; row < rows; ++row) {
      const float* values = x + row * width;
      std::size_t slot = hash(values, width) >> (64 - bits);
      while (last[slot] >= 0 && std::memcmp(values, x + long(last[slot]) * width, sizeof(float) * width))
        slot = (slot + 1) & (last.size() - 1);
      if (last[slot] >= 0) {
        next[last[slot]] = row;
      } else {
        inputs.push_back(values), first.push_back(row);
      }
      last[slot] = row;
    }
  }

  // Of every eighth value: the narrowest embedding is that wide.
  static std::uint64_t hash(const float* values, int width) {
    std::uint64_t mixed = 0;
    for (int i = 0; i < width; i += 8) {
      std::uint32_t word;
      std::memcpy(&word, values + i, sizeof word);
      mixed = (mixed + word) * 0x9e3779b97f4a7c15;
    }
    return mixed;
  }
};

}  // namespace

Matrix::Matrix(const Products& products, const float* weight, const float* bias, int columns,
               const std::vector<int>& widths, float limit)
    : products_(&products), bias_(bias, bias + columns), limit_(limit) {
  const long stride = std::accumulate(widths.begin(), widths.end(), 0L);
  for (int width : widths) {
    parts_.push_back(limit_ ? pack_integers(weight, stride, width) : pack_floats(weight, stride, width));
    weight += width;
  }
}

Matrix::Part Matrix::pack_floats(const float* weight, long stride, int width) const {
  const long panel = products_->width, bytes = sizeof(float) * round_up(columns(), 2 * panel) * width;
  Part part{width, width, Lines(bytes), {}, {}};
  float* packed = part.panels.as<float>();
  for (long n = 0; n < columns(); ++n) {
    float* column = packed + (n - n % panel) * width + n % panel;
    for (long k = 0; k < width; ++k) column[k * panel] = weight[n * stride + k];
  }
  return part;
}

Matrix::Part Matrix::pack_integers(const float* weight, long stride, int width) const {
  const long panel = products_->width, padded = round_up(columns(), 2 * panel);
  const int depth = round_up(width, kGroup);
  Part part{width, depth, Lines(padded * depth), std::vector<float>(padded), std::vector<int>(padded)};
  auto* packed = part.panels.as<signed char>();
  for (long n = 0; n < columns(); ++n, weight += stride) {
    float top = 1e-8f;
    for (int k = 0; k < width; ++k) top = std::max(top, std::abs(weight[k]));
    const float scale = top / kWeightLevels;
    signed char* column = packed + (n - n % panel) * depth + n % panel * kGroup;
    for (int k = 0; k < width; ++k) {
      const signed char level = std::lrint(weight[k] / scale);
      column[(k - k % kGroup) * panel + k % kGroup] = level;
      part.offsets[n] -= kInputZero * level;
    }
    part.scales[n] = scale;
  }
  return part;
}

void Matrix::multiply(float* out, const std::vector<const float*>& inputs, int rows) const {
  std::vector<unsigned char> quantised;
  std::vector<float> scales;
  for (int p = 0; p < parts(); ++p) {
    const Part& part = parts_[p];
    DistinctRows distinct(inputs[p], rows, part.width);
    const int count = distinct.inputs.size();
    if (limit_) {
      quantised.resize(long(count) * part.depth), scales.resize(count);
      for (long i = 0; i < count; ++i) {
        unsigned char* to = &quantised[i * part.depth];
        scales[i] = products_->quantise(to, static_cast<const float*>(distinct.inputs[i]), part.width, limit_);
        distinct.inputs[i] = to;
      }
    }
    const auto run = limit_ ? products_->integers : products_->floats;
    run({distinct.inputs.data(), distinct.first.data(), distinct.next.data(), part.panels.data(), scales.data(),
         part.scales.data(), part.offsets.data(), p ? nullptr : bias_.data(), out, count, part.depth, columns()});
  }
}
