// Activation functions on vectors.
#pragma once

#include "../../cpp/simd.h"

namespace {

// A rational minimax fit on [-8, 8], within 5e-7. The vectors go in step, so that their long chains
// of arithmetic overlap.
template <int kCount>
void tanh_each(Floats (&x)[kCount]) {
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

Floats tanh(Floats x) {
  Floats one[] = {x};
  tanh_each(one);
  return one[0];
}

// The sigmoid of x, given tanh(x / 2).
Floats as_sigmoid(Floats tanh_of_half) { return 0.5f * tanh_of_half + 0.5f; }

__attribute__((flatten)) void softmax(float* scores, int count) {
  const float top = largest(scores, count);
  Floats totals{};
  for_vectors(count, [&](int i, int left) {
    const Floats weights = exponential(larger(splat(-80), load(scores + i, left, -kInfinity) - top));
    store(scores + i, weights, left);
    totals += weights;
  });
  const float total = sum(totals);
  for_vectors(count, [=](int i, int left) { store(scores + i, load(scores + i, left, 0) / total, left); });
}

}  // namespace
