#include "matrix.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <numeric>

namespace {

long round_up(long size, long multiple) { return (size + multiple - 1) / multiple * multiple; }

// These two work on the bits, so that loops over them vectorise. Packing is much of the time to start.
float largest_magnitude(const float* values, int count) {
  std::int32_t top = 0;
  for (int i = 0; i < count; ++i) {
    std::int32_t bits;
    std::memcpy(&bits, values + i, sizeof bits);
    top = std::max(top, bits & 0x7fffffff);
  }
  float magnitude;
  std::memcpy(&magnitude, &top, sizeof magnitude);
  return magnitude;
}

signed char rounded(float x) {
  const float shifted = x + 12582912.f;  // 1.5 * 2^23, so that the mantissa ends in the whole number
  std::int32_t bits;
  std::memcpy(&bits, &shifted, sizeof bits);
  return bits;
}

// Equal rows are common: hypotheses with one parent or one token, a word met twice, and padding.
// Each is multiplied once.
class DistinctRows {
 public:
  std::vector<const void*> inputs;
  std::vector<int> first, next;
  std::vector<float> scales;

  void find(const float* x, int rows, int width) {
    int bits = 1;
    while ((1L << bits) < 4L * rows) ++bits;
    last_.assign(1L << bits, -1), next.assign(rows, -1);
    inputs.clear(), first.clear();
    for (long row = 0; row < rows; ++row) {
      const float* values = x + row * width;
      std::size_t slot = hash(values, width) >> (64 - bits);
      while (last_[slot] >= 0 && std::memcmp(values, x + long(last_[slot]) * width, sizeof(float) * width))
        slot = (slot + 1) & (last_.size() - 1);
      if (last_[slot] >= 0) {
        next[last_[slot]] = row;
      } else {
        inputs.push_back(values), first.push_back(row);
      }
      last_[slot] = row;
    }
  }

  void take_all(const float* x, int rows, int width) {
    inputs.resize(rows), first.resize(rows), next.assign(rows, -1);
    for (long row = 0; row < rows; ++row) inputs[row] = x + row * width, first[row] = row;
  }

  // Points `inputs` at their INT8 forms.
  void quantise(const Int8Matmul& kernel, int width, float limit) {
    const std::size_t stride = round_up(width, kMostLanes);
    bytes_.resize(std::max(bytes_.size(), inputs.size() * stride)), scales.resize(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      scales[i] = kernel.quantise(&bytes_[i * stride], static_cast<const float*>(inputs[i]), width, limit);
      inputs[i] = &bytes_[i * stride];
    }
  }

 private:
  // Fletcher's sums of every eighth value: the narrowest embedding is that wide.
  static std::uint64_t hash(const float* values, int width) {
    constexpr std::uint64_t kGolden = 0x9e3779b97f4a7c15;
    std::uint64_t plain = 0, weighted = 0;
    for (int i = 0; i < width; i += 8) {
      std::uint32_t word;
      std::memcpy(&word, values + i, sizeof word);
      plain += word, weighted += plain;
    }
    return (weighted * kGolden + plain) * kGolden;
  }

  std::vector<int> last_;  // open addressing; each slot holds the latest of its rows
  std::vector<char> bytes_;
};

}  // namespace

Matrix::Matrix(const Fp32Matmul& fp32, const Int8Matmul& int8, const float* weight, const float* bias, int columns,
               const std::vector<int>& widths, float limit)
    : fp32_(&fp32), int8_(&int8), bias_(bias, bias + columns), limit_(limit) {
  const long stride = std::accumulate(widths.begin(), widths.end(), 0L);
  for (int width : widths) {
    parts_.push_back(limit_ ? pack_int8(weight, stride, width) : pack_fp32(weight, stride, width));
    weight += width;
  }
}

Matrix::Part Matrix::pack_fp32(const float* weight, long stride, int width) const {
  const long panel = columns() == 1 ? 1 : fp32_->panel_width;
  Part part{width, width, Lines(sizeof(float) * round_up(columns(), panel) * width), {}, {}};
  float* packed = part.panels.as<float>();
  for (long n = 0; n < columns(); ++n) {
    float* column = packed + (n - n % panel) * width + n % panel;
    for (long k = 0; k < width; ++k) column[k * panel] = weight[n * stride + k];
  }
  return part;
}

Matrix::Part Matrix::pack_int8(const float* weight, long stride, int width) const {
  const long panel = int8_->panel_width, padded = round_up(columns(), panel);
  const int depth = round_up(width, kGroup);
  Part part{width, depth, Lines(padded * depth), std::vector<float>(padded), std::vector<int>(padded)};
  auto* packed = part.panels.as<signed char>();
  std::vector<signed char> levels(depth);
  for (long n = 0; n < columns(); ++n, weight += stride) {
    const float scale = std::max(1e-8f, largest_magnitude(weight, width)) / int8_->weight_levels;
    int total = 0;
    for (int k = 0; k < width; ++k) total += levels[k] = rounded(weight[k] / scale);
    signed char* column = packed + (n - n % panel) * depth + n % panel * kGroup;
    for (int k = 0; k < depth; k += kGroup) std::memcpy(column + k * panel, &levels[k], kGroup);
    part.scales[n] = scale, part.offsets[n] = -int8_->input_zero * total;
  }
  return part;
}

void Matrix::multiply(float* out, const float* const* inputs, int rows, bool may_repeat) const {
  // Kept, since a search makes thousands of small calls. Each use of a thread-local is a function call.
  thread_local const auto storage = std::make_unique<DistinctRows>();
  DistinctRows& distinct = *storage;
  auto run = columns() == 1 ? fp32_->run_one_column : fp32_->run;
  if (limit_) run = int8_->run;
  for (int p = 0; p < parts(); ++p) {
    const Part& part = parts_[p];
    if (may_repeat)
      distinct.find(inputs[p], rows, part.width);
    else
      distinct.take_all(inputs[p], rows, part.width);
    if (limit_) distinct.quantise(*int8_, part.width, limit_);
    run({distinct.inputs.data(), distinct.first.data(), distinct.next.data(), part.panels.data(),
         distinct.scales.data(), part.scales.data(), part.offsets.data(), p ? nullptr : bias_.data(), out,
         int(distinct.inputs.size()), part.depth, columns()});
  }
}
