// The layers of layers.py that need no matrix. Compiled once per instruction set.
#include "layers.h"

#include "../../search/beams.h"
#include "../../cpp/simd.h"

namespace {

// A rational minimax fit on [-8, 8], within 5e-7. The vectors go in step, so that their long chains
// of arithmetic overlap.
template <int kCount>
void hyperbolic_tangents(Floats (&x)[kCount]) {
  Floats z[kCount], y[kCount];
  const auto each = [](auto work) {
    for (int i = 0; i < kCount; ++i) work(i);
  };
  each([&](int i) { x[i] = smaller(splat(8), larger(splat(-8), x[i])); });  // keeps NaN
  each([&](int i) { z[i] = pinned(x[i] * x[i]); });
  each([&](int i) { y[i] = pinned(1.13102024e-5f * z[i] + 2.93882564e-3f); });
  each([&](int i) { y[i] = pinned(y[i] * z[i] + 0.129136398f); });
  each([&](int i) { x[i] = pinned(x[i] * (y[i] * z[i] + 0.999999344f)); });
  each([&](int i) { y[i] = pinned(2.42383493e-7f * z[i] + 2.37028173e-4f); });
  each([&](int i) { y[i] = pinned(y[i] * z[i] + 2.37638187e-2f); });
  each([&](int i) { y[i] = pinned(y[i] * z[i] + 0.462467372f); });
  each([&](int i) { x[i] /= y[i] * z[i] + 1.f; });
}

Floats hyperbolic_tangent(Floats x) {
  Floats one[] = {x};
  hyperbolic_tangents(one);
  return one[0];
}

// The sigmoid of x, given the hyperbolic tangent of x / 2.
Floats as_sigmoid(Floats tangent) { return 0.5f * tangent + 0.5f; }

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
    hyperbolic_tangents(hidden);
    for (int s = 0; s < kPositions; ++s) totals[s] += hidden[s] * load(a.score + i, left, 0);
  });
  for (int s = 0; s < kPositions; ++s) scores[s] = sum(totals[s]);
}

void softmax(float* scores, int count) {
  const float top = largest(scores, count);
  float total = 0;
  for_vectors(count, [=](int i, int left) {
    store(scores + i, exponential(larger(load(scores + i, left, 0) - top, splat(-80))), left);
  });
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

__attribute__((flatten)) void lstm(float* next_hidden, float* next_cell, const float* gates, const float* more,
                                   const float* cell, int size) {
  for_vectors(size, [=](int i, int left) {
    Floats x[4];  // input, forget, output, candidate
    for (int g = 0; g < 4; ++g) {
      x[g] = load(gates + g * size + i, left, 0);
      if (more) x[g] += load(more + g * size + i, left, 0);
      if (g < 3) x[g] *= 0.5f;
    }
    hyperbolic_tangents(x);
    store(next_cell + i, as_sigmoid(x[1]) * load(cell + i, left, 0) + as_sigmoid(x[0]) * x[3], left);
    store(next_hidden + i, as_sigmoid(x[2]), left);
  });
  for_vectors(size, [=](int i, int left) {
    store(next_hidden + i, load(next_hidden + i, left, 0) * hyperbolic_tangent(load(next_cell + i, left, 0)), left);
  });
}

__attribute__((flatten)) void gru(float* next_hidden, const float* fresh, const float* old, const float* hidden,
                                  int size) {
  for_vectors(size, [=](int i, int left) {
    const auto gate = [=](const float* from, int g) { return load(from + g * size + i, left, 0); };
    Floats x[] = {0.5f * (gate(fresh, 0) + gate(old, 0)), 0.5f * (gate(fresh, 1) + gate(old, 1))};  // reset, update
    hyperbolic_tangents(x);
    const Floats candidate = hyperbolic_tangent(gate(fresh, 2) + as_sigmoid(x[0]) * gate(old, 2));
    store(next_hidden + i, candidate + as_sigmoid(x[1]) * (gate(hidden, 0) - candidate), left);
  });
}

}  // namespace

const Layers QG_LEVEL::layers = {attend, feed, lstm, gru};
