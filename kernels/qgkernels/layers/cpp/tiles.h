// Cutting a matmul into tiles whose sums stay in registers, for FP32 and INT8 alike.
//
// Every output is summed in the same order whatever tile it falls in, so a row's result does not
// depend on its neighbours.
#pragma once

#include "../../cpp/simd.h"
#include "matmul.h"

namespace {

constexpr int kPanelWidth = 2 * kLanes;
// With 6 rows, the sums take 24 of 32 registers or 12 of 16, which leaves room for the operands.
constexpr int kTileVectors = kRegisters / 8;
constexpr int kBlockRows = 120;  // inputs that stay in the second-level cache while the panels pass

// Adds the sums of input `row` to each output row that has that input.
template <int kVectors>
__attribute__((always_inline)) inline void add_to_outputs(const Matmul& a, int row, int column,
                                                          const Floats (&sums)[kVectors]) {
  const int left = a.columns - column;
  long at = a.first[row];
  do {
    float* out = a.out + at * a.columns + column;
    const float* so_far = a.bias ? a.bias + column : out;
    if (left >= kVectors * kLanes) {
      QG_UNROLL for (int v = 0; v < kVectors; ++v) store(out + v * kLanes, load(so_far + v * kLanes) + sums[v]);
    } else {
      QG_UNROLL for (int v = 0; v < kVectors; ++v) {
        const int i = v * kLanes;
        if (i < left) store(out + i, load(so_far + i, left - i, 0) + sums[v], left - i);
      }
    }
  } while ((at = a.next[at]) >= 0);
}

template <class Tile, int kRows, int kVectors>
void run_tile(const Matmul& a, int row, int rows, int column) {
  if (rows == kRows) return Tile::template run<kRows, kVectors>(a, row, column);
  if constexpr (kRows > 1) run_tile<Tile, kRows - 1, kVectors>(a, row, rows, column);
}

// Rows `start` to `end` pass through the same weights, which stay in cache meanwhile.
template <class Tile, int kMostRows, int kVectors>
void run_strip(const Matmul& a, int start, int end, int column) {
  for (int row = start; row < end;) {
    const int left = end - row;
    int rows = left < kMostRows ? left : kMostRows;
    if (left > kMostRows && left < 2 * kMostRows) rows = (left + 1) / 2;  // a thin last tile would be slow
    for (int r = row; r < row + rows; ++r)
      for (int i = 0; i < kVectors * kLanes; i += kLineFloats)
        __builtin_prefetch(a.out + long(a.first[r]) * a.columns + column + i, 1);
    run_tile<Tile, kMostRows, kVectors>(a, row, rows, column);
    row += rows;
  }
}

template <class Tile, int kMostRows, int kVectors>
void run_block(const Matmul& a, int start, int end) {
  int column = 0;
  if constexpr (kVectors > 2)
    for (; column + kPanelWidth < a.columns; column += kVectors * kLanes)
      run_strip<Tile, kMostRows, kVectors>(a, start, end, column);
  for (; column < a.columns; column += kPanelWidth) run_strip<Tile, kMostRows, 2>(a, start, end, column);
}

template <class Tile>
void multiply(const Matmul& a) {
  // With so few rows, one panel would give too few sums to keep the pipelines busy.
  if (a.count <= 2) return run_block<Tile, 2, 4>(a, 0, a.count);
  for (int start = 0; start < a.count;) {
    const int end = a.count - start < 3 * kBlockRows / 2 ? a.count : start + kBlockRows;
    run_block<Tile, Tile::kMostRows, kTileVectors>(a, start, end);
    start = end;
  }
}

}  // namespace
