// The layers that score one sequence against another. reference.py gives the shapes.
#pragma once

#include "activations.h"
#include "layers.h"

namespace {


int unmasked_length(const Attention& a, long b) {
  int length = 1;
  while (length < a.source && a.mask[b * a.source + length] == 0) ++length;
  return length;
}

// A tile of `context`, whose kQueries rows share each load of `values`.
template <int kQueries, int kVectors>
void weigh_tile(const Attention& a, float* context, const float* weights, const float* values, int length, int left) {
  if (kVectors > 1) left = kLanes;
  Floats sums[kQueries][kVectors] = {};
  for (long s = 0; s < length; ++s)
    QG_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Floats value = pinned(load(values + s * a.hidden + v * kLanes, left, 0));
      QG_UNROLL for (int k = 0; k < kQueries; ++k) sums[k][v] += weights[k * a.source + s] * value;
    }
  QG_UNROLL for (int k = 0; k < kQueries; ++k)
    QG_UNROLL for (int v = 0; v < kVectors; ++v) store(context + k * a.hidden + v * kLanes, sums[k][v], left);
}

template <int kQueries, int kVectors>
void weigh_rows(const Attention& a, float* context, const float* weights, const float* values, int length) {
  int i = 0;
  for (; i + kVectors * kLanes <= a.hidden; i += kVectors * kLanes)
    weigh_tile<kQueries, kVectors>(a, context + i, weights, values + i, length, a.hidden - i);
  for (; i < a.hidden; i += kLanes) weigh_tile<kQueries, 1>(a, context + i, weights, values + i, length, a.hidden - i);
}

// The contexts of example `b`, from its `weights` [K, S].
void weigh(const Attention& a, long b, const float* weights, int length) {
  float* context = a.context + b * a.queries * a.hidden;
  const float* values = a.values + b * a.source * a.hidden;
  long k = 0;
  for (; k + 4 <= a.queries; k += 4)
    weigh_rows<4, kRegisters / 8>(a, context + k * a.hidden, weights + k * a.source, values, length);
  for (; k + 3 <= a.queries; k += 3)
    weigh_rows<3, kRegisters / 8>(a, context + k * a.hidden, weights + k * a.source, values, length);
  for (; k < a.queries; ++k) weigh_rows<1, 8>(a, context + k * a.hidden, weights + k * a.source, values, length);
}

template <int kPositions>
__attribute__((flatten)) void score(const Attention& a, float* scores, const float* query, const float* keys,
                                    const float* coverage) {
  Floats totals[kPositions] = {};
  float covered[kPositions];
  for (int s = 0; s < kPositions; ++s) covered[s] = coverage ? coverage[s] : 0;
  for_vectors(a.size, [&](int i, int left) {
    const Floats asked = load(query + i, left, 0), coverage_weight = load(a.coverage_weight + i, left, 0);
    Floats hidden[kPositions];
    for (int s = 0; s < kPositions; ++s)
      hidden[s] = covered[s] * coverage_weight + (asked + load(keys + s * a.size + i, left, 0));
    tanh_each(hidden);
    for (int s = 0; s < kPositions; ++s) totals[s] += hidden[s] * load(a.score + i, left, 0);
  });
  for (int s = 0; s < kPositions; ++s) scores[s] = sum(totals[s]);
}

// Scores one hypothesis. Meanwhile its share of the example's values arrives from memory.
void attention_weights(const Attention& a, long b, int k, int length) {
  const long row = b * a.queries + k;
  float* weights = a.weights + row * a.source;
  const int share = a.hidden / a.queries;
  for (long s = 0; s < length;) {
    const int positions = s + 4 <= length ? 4 : 1;
    const float* upcoming = a.values + b * a.source * a.hidden + (k * length + s) * share;
    for (int i = 0; i < positions * share; i += kLineFloats) __builtin_prefetch(upcoming + i, 0, 2);
    const float* coverage = a.coverage ? a.coverage + row * a.source + s : nullptr;
    const auto run = positions == 4 ? score<4> : score<1>;
    run(a, weights + s, a.query + row * a.size, a.keys + (b * a.source + s) * a.size, coverage);
    s += positions;
  }
  softmax(weights, length);
  for (int s = length; s < a.source; ++s) weights[s] = 0;
}

void attend(const Attention& a, int rows) {
  for (long b = 0; b < rows; ++b) {
    const int length = unmasked_length(a, b);
    for (int k = 0; k < a.queries; ++k) attention_weights(a, b, k, length);
    weigh(a, b, a.weights + b * a.queries * a.source, length);
  }
}

// out[i * stride + j] is the dot product of row i of `x` and row j of `y`.
__attribute__((flatten)) void dot_products(float* out, long stride, const float* x, int x_rows, const float* y,
                                           int y_rows, long size) {
  constexpr int kX = 4, kY = kRegisters / 8;
  const auto clamped = [](int row, int rows) { return row < rows ? row : rows - 1; };  // an edge repeats its last row
  for (int i = 0; i < x_rows; i += kX)
    for (int j = 0; j < y_rows; j += kY) {
      Floats sums[kX][kY] = {};
      for_vectors(size, [&](int k, int left) {
        Floats ys[kY];
        QG_UNROLL for (int n = 0; n < kY; ++n) ys[n] = pinned(load(y + clamped(j + n, y_rows) * size + k, left, 0));
        QG_UNROLL for (int m = 0; m < kX; ++m) {
          const Floats xs = pinned(load(x + clamped(i + m, x_rows) * size + k, left, 0));
          QG_UNROLL for (int n = 0; n < kY; ++n) sums[m][n] += xs * ys[n];
        }
      });
      QG_UNROLL for (int m = 0; m < kX; ++m)
        QG_UNROLL for (int n = 0; n < kY; ++n)
          out[clamped(i + m, x_rows) * stride + clamped(j + n, y_rows)] = sum(sums[m][n]);
    }
}

void dot_attend(const Attention& a, float* weights, int rows) {
  for (long b = 0; b < rows; ++b) {
    const int length = unmasked_length(a, b);
    const float *query = a.query + b * a.queries * a.size, *keys = a.keys + b * a.source * a.size;
    dot_products(weights, a.source, query, a.queries, keys, length, a.size);
    for (long k = 0; k < a.queries; ++k) softmax(weights + k * a.source, length);
    weigh(a, b, weights, length);
  }
}

void arc_scores(const Arcs& a, int rows) {
  const int reach = a.distances / 2;
  const auto clamp = [](int x, int low, int high) { return x < low ? low : x > high ? high : x; };
  for (long b = 0; b < rows; ++b) {
    const long start = b * a.source;
    const int length = clamp(a.lengths[b], 0, a.source);
    float* scores = a.scores + start * a.source;
    for (long i = 0; i < long(a.source) * a.source; ++i) scores[i] = kMasked;
    dot_products(scores, a.source, a.child + start * a.size, length, a.parent + start * a.size, length, a.size);
    for (int i = 0; i < length; ++i, scores += a.source) {
      const float* by_offset = a.distance + (start + i) * a.distances + reach;
      for (int j = 0; j < length; ++j) scores[j] += by_offset[clamp(j - i, -reach, reach)];
    }
  }
}

}  // namespace
