// The layers of layers.py but for the products. Compiled once per instruction set.
#define QG_NARROW  // no wider than a panel of recurrent weights
#include "layers.h"

#include "../beams.h"
#include "simd.h"

namespace {

// A rational minimax fit on [-8, 8], within 5e-7.
Floats hyperbolic_tangent(Floats x) {
  x = smaller(splat(8), larger(splat(-8), x));  // keeps NaN
  const Floats z = x * x;
  const Floats above = ((1.13102024e-5f * z + 2.93882564e-3f) * z + 0.129136398f) * z + 0.999999344f;
  const Floats below = (((2.42383493e-7f * z + 2.37028173e-4f) * z + 2.37638187e-2f) * z + 0.462467372f) * z + 1.f;
  return x * above / below;
}

Floats sigmoid(Floats x) { return 0.5f * hyperbolic_tangent(0.5f * x) + 0.5f; }

// Several positions at once, so that their long chains of arithmetic overlap.
template <int kPositions>
__attribute__((flatten)) void score(const Attention& a, float* scores, const float* query, const float* keys, const float* coverage) {
  Floats totals[kPositions] = {}, covered[kPositions];
  for (int s = 0; s < kPositions; ++s) covered[s] = splat(coverage ? coverage[s] : 0);
  for_vectors(a.size, [&](int i, int left) {
    const Floats asked = load(query + i, left, 0), weight = load(a.score + i, left, 0);
    const Floats coverage_weight = load(a.coverage_weight + i, left, 0);
    for (int s = 0; s < kPositions; ++s) {
      const Floats hidden = covered[s] * coverage_weight + (asked + load(keys + s * a.size + i, left, 0));
      totals[s] += hyperbolic_tangent(hidden) * weight;
    }
  });
  for (int s = 0; s < kPositions; ++s) scores[s] = sum(totals[s]);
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
  for (int v = 0; v < kVectors; ++v) store(context + v * kLanes, sums[v], kVectors > 1 ? kLanes : left);
}

void attend(const Attention& a, int rows) {
  for (long b = 0; b < rows; ++b) {
    const float *mask = a.mask + b * a.source, *values = a.values + b * a.source * a.hidden;
    int length = 1;
    while (length < a.source && mask[length] == 0) ++length;
    for (long row = b * a.queries; row < (b + 1) * a.queries; ++row) {
      float *weights = a.weights + row * a.source, *context = a.context + row * a.hidden;
      for (int s = 0; s < length;) {
        const bool many = s + 4 <= length;
        (many ? score<4> : score<1>)(a, weights + s, a.query + row * a.size, a.keys + (b * a.source + s) * a.size,
                                     a.coverage ? a.coverage + row * a.source + s : nullptr);
        s += many ? 4 : 1;
      }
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
void advance(const RecurrentRow* rows, const float* weights, int hidden, int column, int unit) {
  Floats sums[kRows][4];
  for (int r = 0; r < kRows; ++r)
    for (int g = 0; g < 4; ++g) {
      __builtin_prefetch(rows[r].gates + column + g * kPanel);
      sums[r][g] = Floats{};
    }
  for (int h = 0; h < hidden; ++h, weights += 4 * kPanel) {
    Floats before[kRows];
    for (int r = 0; r < kRows; ++r) before[r] = splat(rows[r].before[h]);
    for (int g = 0; g < 4; ++g) {
      const Floats weight = pinned(load(weights + g * kPanel));
      for (int r = 0; r < kRows; ++r) sums[r][g] += before[r] * weight;
    }
  }
  for (int r = 0; r < kRows; ++r) {
    for (int g = 0; g < 4; ++g) sums[r][g] += load(rows[r].gates + column + g * kPanel);
    const Floats kept = pinned(sigmoid(sums[r][1]) * load(rows[r].cell + unit));
    const Floats cell = kept + sigmoid(sums[r][0]) * hyperbolic_tangent(sums[r][2]);
    store(rows[r].cell + unit, cell);
    store(rows[r].state + unit, sigmoid(sums[r][3]) * hyperbolic_tangent(cell));
  }
}

int clamp(int x, int most) { return x < 0 ? 0 : x < most ? x : most; }

// A panel of weights stays in the first-level cache while every example passes through it.
void recur(const Recurrence& a, int rows, int direction) {
  const long hidden = a.hidden;
  const float* weights = a.weights + direction * 4 * hidden * hidden;
  float* zeros = a.cells + rows * hidden;
  __builtin_memset(a.cells, 0, sizeof(float) * (rows + 1) * hidden);
  for (int t = 0; t < a.span; ++t) {
    int count = 0;
    for (long b = 0; b < rows; ++b) {
      const int start = a.starts ? clamp(a.starts[b], a.source) : 0;
      const int length = clamp(clamp(a.lengths[b], a.span), a.source - start);
      const int at = direction && t < length ? length - 1 - t : t;
      float* state = a.states + (2 * (b * a.span + at) + direction) * hidden;
      if (t >= length) {
        __builtin_memset(state, 0, sizeof(float) * hidden);
        continue;
      }
      const float* gates = a.gates + (2 * (b * a.source + start + at) + direction) * 4 * hidden;
      const float* before = !t ? zeros : state + (direction ? 2 : -2) * hidden;
      a.live[count++] = {gates, before, a.cells + b * hidden, state};
    }
    for (int unit = 0; unit < hidden; unit += kLanes) {
      const int lane = unit % kPanel, column = 4 * (unit - lane) + lane;
      const float* panel = weights + 4 * (unit - lane) * hidden + lane;
      int r = 0;
      for (; r + 3 <= count && r + 4 != count; r += 3) advance<3>(a.live + r, panel, hidden, column, unit);
      for (; r + 2 <= count; r += 2) advance<2>(a.live + r, panel, hidden, column, unit);
      if (r < count) advance<1>(a.live + r, panel, hidden, column, unit);
    }
  }
}

void feed(const Feed& a, int rows) {
  for (long row = 0; row < long(rows) * a.queries; ++row) {
    const long start = row / a.queries * a.source;
    const int token = a.tokens[row];
    float* fed = a.fed + row * a.size;
    __builtin_memcpy(fed, a.table + long(token >= 0 && token < a.words ? token : kUnknown) * a.size,
                     sizeof(float) * a.size);
    int count = 0;
    for (int s = 0; s < a.source; ++s) count += a.ids[start + s] == token;
    for (int s = 0; count && s < a.source; ++s) {
      if (a.ids[start + s] != token) continue;
      const float *read = a.reads + (start + s) * a.size, share = 1.f / count;
      for (int i = 0; i < a.size; ++i) fed[i] += share * read[i];
    }
  }
}

__attribute__((flatten)) void lstm(float* next_hidden, float* next_cell, const float* gates, const float* cell, int size) {
  for_vectors(size, [=](int i, int left) {
    const auto gate = [=](int g) { return load(gates + g * size + i, left, 0); };
    const Floats next = sigmoid(gate(1)) * load(cell + i, left, 0) + sigmoid(gate(0)) * hyperbolic_tangent(gate(3));
    store(next_cell + i, next, left);
  });
  for_vectors(size, [=](int i, int left) {  // on its own, because one long chain would not overlap the next
    const Floats show = sigmoid(load(gates + 2 * size + i, left, 0));
    store(next_hidden + i, show * hyperbolic_tangent(load(next_cell + i, left, 0)), left);
  });
}

__attribute__((flatten)) void gru(float* next_hidden, const float* fresh, const float* old, const float* hidden, int size) {
  for_vectors(size, [=](int i, int left) {
    const auto gate = [=](const float* from, int g) { return load(from + g * size + i, left, 0); };
    const Floats reset = sigmoid(gate(fresh, 0) + gate(old, 0)), update = sigmoid(gate(fresh, 1) + gate(old, 1));
    const Floats candidate = hyperbolic_tangent(gate(fresh, 2) + reset * gate(old, 2));
    store(next_hidden + i, candidate + update * (gate(hidden, 0) - candidate), left);
  });
}

}  // namespace

const Layers QG_LEVEL::layers = {attend, recur, feed, lstm, gru};
