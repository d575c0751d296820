// The recurrence of a bidirectional LSTM. `bilstm` in reference.py gives the shapes.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "layers.h"
#include "matrix.h"

struct Recurrence {
  const float* gates;
  const int *lengths, *starts;
  float* states;
  int source, span, hidden;
};

inline void bilstm(const Recurrence& a, const Layers& layers, const Matrix& weights, int direction, int rows) {
  const long h = a.hidden;
  const auto start_of = [&](int b) { return a.starts ? std::clamp(a.starts[b], 0, a.source) : 0; };
  const auto length_of = [&](int b) { return std::clamp(a.lengths[b], 0, std::min(a.span, a.source - start_of(b))); };
  const auto state_at = [&](long b, int t) { return a.states + (2 * (b * a.span + t) + direction) * h; };

  std::vector<int> order(rows);  // longest first, so that the live rows are always the leading ones
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int x, int y) { return length_of(x) > length_of(y); });
  Lines storage(sizeof(float) * rows * 6 * h);
  float *sums = storage.as<float>(), *hidden = sums + rows * 4 * h, *cells = hidden + rows * h;

  for (int t = 0, live = rows; t < a.span; ++t) {
    while (live && length_of(order[live - 1]) <= t) --live;
    for (int i = live; i < rows; ++i) std::fill_n(state_at(order[i], t), h, 0.f);
    weights.multiply(sums, &hidden, live, /*may_repeat=*/t == 0);
    const auto place_of = [&](int b) { return direction ? length_of(b) - 1 - t : t; };
    const auto gates_of = [&](long b) {
      return a.gates + (2 * (b * a.source + start_of(b) + place_of(b)) + direction) * 4 * h;
    };
    for (int i = 0; i < live; ++i) {
      const float* upcoming = gates_of(order[std::min(i + 1, live - 1)]);
      for (int j = 0; j < 4 * h; j += 16) __builtin_prefetch(upcoming + j);
      layers.lstm(hidden + i * h, cells + i * h, sums + i * 4 * h, gates_of(order[i]), cells + i * h, h);
      std::copy_n(hidden + i * h, h, state_at(order[i], place_of(order[i])));
    }
  }
}
