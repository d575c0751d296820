// FP32 matmul on packed weights. Compiled once per instruction set.
#include "../../cpp/kernels.h"
#include "tiles.h"

namespace {

constexpr int kAhead = 1024;  // how many weights ahead to prefetch

// A tile is kRows by kVectors, which span one panel or two.
struct Tile {
  static constexpr int kMostRows = 6;

  template <int kRows, int kVectors>
  static void run(const Matmul& shared, int row, int column) {
    const long depth = shared.depth;
    const float* weights = static_cast<const float*>(shared.panels) + column * depth;
    const float* inputs[kRows];
    Floats sums[kRows][kVectors];
    QG_UNROLL for (int r = 0; r < kRows; ++r) {
      inputs[r] = static_cast<const float*>(shared.inputs[row + r]);
      QG_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = Floats{};
    }
    for (long k = 0; k < depth; ++k, weights += kPanelWidth) {
      Floats w[kVectors];
      QG_UNROLL for (int v = 0; v < kVectors; ++v) {
        const float* from = weights + v / 2 * kPanelWidth * depth + v % 2 * kLanes;
        if (v % 2 == 0) __builtin_prefetch(from + kAhead);
        w[v] = pinned(load(from));
      }
      QG_UNROLL for (int r = 0; r < kRows; ++r) {
        const Floats x = splat(inputs[r][k]);
        QG_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] += x * w[v];
      }
    }
    const Matmul a = shared;  // a copy, which the stores below cannot alias
    QG_UNROLL for (int r = 0; r < kRows; ++r) add_to_outputs(a, row + r, column, sums[r]);
  }
};

// A tile would fill one lane of each vector, so this puts the depth in the lanes.
void multiply_one_column(const Matmul& a) {
  const float* weights = static_cast<const float*>(a.panels);
  for (int row = 0; row < a.count; ++row) {
    const float* input = static_cast<const float*>(a.inputs[row]);
    Floats lanes{};
    for_vectors(a.depth, [&](int i, int left) { lanes += load(input + i, left, 0) * load(weights + i, left, 0); });
    const float total = sum(lanes);
    for (int at = a.first[row]; at >= 0; at = a.next[at]) a.out[at] = (a.bias ? *a.bias : a.out[at]) + total;
  }
}

}  // namespace

const Fp32Matmul QG_LEVEL::fp32_matmul = {kPanelWidth, multiply<Tile>, multiply_one_column};
