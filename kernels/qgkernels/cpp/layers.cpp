// The fused layers of layers.py. Compiled once per instruction set.
#define QG_NARROW  // no wider than a panel of recurrent weights
#include "operations.h"
#include "simd.h"

namespace {

Floats sigmoid(Floats x) { return 1.f / (1.f + exponential(smaller(larger(-x, splat(-80)), splat(80)))); }
Floats hyperbolic_tangent(Floats x) { return 2.f * sigmoid(x + x) - 1.f; }

float score_of(const Attention& a, const float* query, const float* key, float coverage) {
  Floats total{};
  for (int i = 0; i < a.size; i += kLanes) {
    const int left = a.size - i;
    Floats hidden = load(query + i, left, 0) + load(key + i, left, 0);
    if (a.coverage) hidden += coverage * load(a.coverage_weight + i, left, 0);
    total += hyperbolic_tangent(hidden) * load(a.score + i, left, 0);
  }
  return sum(total);
}

void softmax(float* scores, int count) {
  const float top = largest(scores, count);
  float total = 0;
  for (int i = 0; i < count; i += kLanes)
    store(scores + i, exponential(larger(load(scores + i, count - i, 0) - top, splat(-80))), count - i);
  for (int i = 0; i < count; ++i) total += scores[i];
  for (int i = 0; i < count; ++i) scores[i] /= total;
}

template <int kVectors>
void weigh(const float* weights, int count, const float* values, int stride, float* context, int left) {
  Floats sums[kVectors] = {};
  for (int s = 0; s < count; ++s, values += stride)
    for (int v = 0; v < kVectors; ++v)
      sums[v] += weights[s] * (kVectors > 1 ? load(values + v * kLanes) : load(values, left, 0));
  for (int v = 0; v < kVectors; ++v) store(context + v * kLanes, sums[v], left - v * kLanes);
}

void attend(const Attention& a) {
  for (long b = 0; b < a.rows; ++b) {
    const float *mask = a.mask + b * a.source, *values = a.values + b * a.source * a.hidden;
    int length = 1;
    while (length < a.source && mask[length] == 0) ++length;
    for (long row = b * a.queries; row < (b + 1) * a.queries; ++row) {
      float *weights = a.weights + row * a.source, *context = a.context + row * a.hidden;
      for (int s = 0; s < length; ++s)
        weights[s] = score_of(a, a.query + row * a.size, a.keys + (b * a.source + s) * a.size,
                              a.coverage ? a.coverage[row * a.source + s] : 0);
      softmax(weights, length);
      for (int s = length; s < a.source; ++s) weights[s] = 0;
      int h = 0;
      for (; h + 8 * kLanes <= a.hidden; h += 8 * kLanes)
        weigh<8>(weights, length, values + h, a.hidden, context + h, a.hidden - h);
      for (; h < a.hidden; h += kLanes) weigh<1>(weights, length, values + h, a.hidden, context + h, a.hidden - h);
    }
  }
}

// One vector of units, for kRows examples. Each sum has the same order whatever kRows is, so an
// example's result does not depend on its neighbours.
template <int kRows>
void advance(const RecurrentRow* rows, const float* weights, const float* bias, int hidden, int column, int unit) {
  Floats sums[kRows][4];
  for (int r = 0; r < kRows; ++r)
    for (int g = 0; g < 4; ++g) sums[r][g] = load(rows[r].gates + column + g * kPanel) + load(bias + g * kPanel);
  for (int h = 0; h < hidden; ++h, weights += 4 * kPanel) {
    Floats before[kRows];
    for (int r = 0; r < kRows; ++r) before[r] = splat(rows[r].before[h]);
    for (int g = 0; g < 4; ++g) {
      Floats weight = load(weights + g * kPanel);
#if defined(__AVX2__)
      asm("" : "+x"(weight));  // or GCC loads it again for every row
#endif
      for (int r = 0; r < kRows; ++r) sums[r][g] += before[r] * weight;
    }
  }
  for (int r = 0; r < kRows; ++r) {
    const Floats cell =
        sigmoid(sums[r][1]) * load(rows[r].cell + unit) + sigmoid(sums[r][0]) * hyperbolic_tangent(sums[r][2]);
    store(rows[r].cell + unit, cell);
    store(rows[r].state + unit, sigmoid(sums[r][3]) * hyperbolic_tangent(cell));
  }
}

// A panel of weights stays in the first-level cache while every example passes through it.
void recur(const Recurrence& a, int direction) {
  const long hidden = a.hidden;
  const float* weights = a.weights + direction * 4 * hidden * hidden;
  const float* bias = a.bias + direction * 4 * hidden;
  float* zeros = a.cells + a.rows * hidden;
  __builtin_memset(a.cells, 0, sizeof(float) * (a.rows + 1) * hidden);
  for (int t = 0; t < a.source; ++t) {
    int count = 0;
    for (long b = 0; b < a.rows; ++b) {
      const int length = a.lengths[b] < a.source ? a.lengths[b] : a.source;
      const long at = 2 * (b * a.source + (direction && t < length ? length - 1 - t : t)) + direction;
      float* state = a.states + at * hidden;
      if (t >= length) {
        __builtin_memset(state, 0, sizeof(float) * hidden);
        continue;
      }
      const float* before = !t ? zeros : state + (direction ? 2 : -2) * hidden;
      a.live[count++] = {a.gates + at * 4 * hidden, before, a.cells + b * hidden, state};
    }
    for (int unit = 0; unit < hidden; unit += kLanes) {
      const int lane = unit % kPanel, column = 4 * (unit - lane) + lane;
      const float* panel = weights + 4 * (unit - lane) * hidden + lane;
      int r = 0;
      for (; r + 3 <= count; r += 3) advance<3>(a.live + r, panel, bias + column, hidden, column, unit);
      if (count - r == 2) advance<2>(a.live + r, panel, bias + column, hidden, column, unit);
      if (count - r == 1) advance<1>(a.live + r, panel, bias + column, hidden, column, unit);
    }
  }
}

}  // namespace

const Layers QG_LEVEL::layers = {attend, recur};
