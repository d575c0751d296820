// The layers of reference.py that need no matrix. Compiled once per instruction set.
#include "../../cpp/kernels.h"
#include "../../search/beams.h"
#include "attention.h"

namespace {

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
    tanh_each(x);
    store(next_cell + i, as_sigmoid(x[1]) * load(cell + i, left, 0) + as_sigmoid(x[0]) * x[3], left);
    store(next_hidden + i, as_sigmoid(x[2]), left);
  });
  for_vectors(size, [=](int i, int left) {
    store(next_hidden + i, load(next_hidden + i, left, 0) * tanh(load(next_cell + i, left, 0)), left);
  });
}

__attribute__((flatten)) void gru(float* next_hidden, const float* fresh, const float* old, const float* hidden,
                                  int size) {
  for_vectors(size, [=](int i, int left) {
    const auto gate = [=](const float* from, int g) { return load(from + g * size + i, left, 0); };
    Floats x[] = {0.5f * (gate(fresh, 0) + gate(old, 0)), 0.5f * (gate(fresh, 1) + gate(old, 1))};  // reset, update
    tanh_each(x);
    const Floats candidate = tanh(gate(fresh, 2) + as_sigmoid(x[0]) * gate(old, 2));
    store(next_hidden + i, candidate + as_sigmoid(x[1]) * (gate(hidden, 0) - candidate), left);
  });
}

__attribute__((flatten)) void highway(float* out, const float* projected, const float* x, int size) {
  for_vectors(size, [=](int i, int left) {
    Floats both[] = {load(projected + i, left, 0), 0.5f * load(projected + size + i, left, 0)};  // candidate, gate
    tanh_each(both);
    store(out + i, both[0] + as_sigmoid(both[1]) * (load(x + i, left, 0) - both[0]), left);
  });
}

__attribute__((flatten)) void tanh_layer(float* out, const float* x, int size) {
  for_vectors(size, [=](int i, int left) { store(out + i, tanh(load(x + i, left, 0)), left); });
}

__attribute__((flatten)) void maxout(float* out, const float* halves, int size) {
  for_vectors(size, [=](int i, int left) {
    store(out + i, larger(load(halves + i, left, 0), load(halves + size + i, left, 0)), left);
  });
}

// From e^-x, not tanh, so that a prob near 0 keeps its digits.
__attribute__((flatten)) void sigmoid(float* probs, const float* logits, int count) {
  for_vectors(count, [=](int i, int left) {
    const Floats x = smaller(splat(80), larger(splat(-80), load(logits + i, left, 0)));
    const Floats prob = 1.f / (1.f + exponential(-x));
    store(probs + i, x == x ? prob : x, left);  // keeps NaN
  });
}

void widen(float* out, const unsigned short* halves, int count) {
#if defined(__AVX512F__)
  for_vectors(count, [=](int i, int left) {
    const __mmask16 lanes = first_lanes(left);
    store(out + i, _mm512_maskz_cvtph_ps(lanes, _mm256_maskz_loadu_epi16(lanes, halves + i)), left);
  });
#else
  for (int i = 0; i < count; ++i) {  // with no branch and no subnormal operand, this vectorises
    const int half = halves[i], exponent = half >> 10 & 31, normal = exponent != 0;
    const int unit = (half & 0x8000) << 16 | (exponent + 103 - normal) << 23;  // the signed value of the last place
    out[i] = load_as<float>(&unit) * float((half & 1023) + 1024 * normal);
  }
#endif
}

__attribute__((flatten)) int argmax(const float* scores, int count) {
  const float top = largest(scores, count);
  for (int i = 0; i < count; i += kLanes)
    if (const unsigned bits = lane_bits(load(scores + i, count - i, -kInfinity) == top)) {
      const int best = i + __builtin_ctz(bits);
      return best < count ? best : 0;  // only NaN scores leave the padding to win
    }
  return 0;
}

}  // namespace

const Layers QG_LEVEL::layers = {attend,  dot_attend, arc_scores, feed,    lstm,  gru,
                                 highway, maxout,     tanh_layer, sigmoid, widen, argmax};
