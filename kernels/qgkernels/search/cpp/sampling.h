// Sampling, as sampling.py defines it. Only operations.cpp includes this, through candidates.h.
#pragma once

#include "../../cpp/simd.h"
#include "../rules.h"

namespace {

using Bits = unsigned __attribute__((vector_size(4 * kLanes)));

float log_prob(float prob) { return __builtin_logf(prob > kMinProbability ? prob : kMinProbability); }

float generated_prob(const Beams& a, long row, int id) {
  const int logit = logit_of(a, id);
  return logit < 0 ? 0 : (1 - a.gate[row]) * __builtin_expf(a.logits[row * a.vocabulary + logit] - a.normaliser[row]);
}

Ints ids_from(int start) {
  Ints ids{};
  for (int lane = 0; lane < kLanes; ++lane) ids[lane] = lane;
  return ids + start;
}

// Draws the next word of one hypothesis, without sorting the vocabulary. If the word with the highest
// noisy score fails top-k or top-p, so does every less probable word. All of those are struck out, and
// the highest of the rest is tried. That takes about log V rounds at most, and usually one.
class Sampler {
 public:
  Sampler(const Beams& a, int b, long row)
      : rules_(*a.rules),
        size_((a.vocabulary + a.source + kLanes - 1) / kLanes * kLanes),
        logs_(new float[2 * size_]),
        noisy_(logs_ + size_) {
    fill_logs(a, b, row);
    top_ = largest(logs_, size_);
    Floats total{};
    for (int i = 0; rules_.top_p < 1 && i < size_; i += kLanes) total += weights(load(logs_ + i));
    total_ = sum(total);
  }
  Sampler(const Sampler&) = delete;
  ~Sampler() { delete[] logs_; }

  // The id drawn, or -1 if no word is allowed.
  int draw(unsigned key) {
    if (top_ == -kInfinity) return -1;
    for (int i = 0; i < size_; i += kLanes) {
      const Ints bits = (Ints)noise_bits(key, (Bits)ids_from(i));
      const Floats uniform = (__builtin_convertvector(bits, Floats) + 0.5f) * 0x1p-23f;
      store(noisy_ + i, load(logs_ + i) - rules_.temperature * logarithm(-logarithm(uniform)));
    }
    while (true) {
      const float highest = largest(noisy_, size_);
      int id = 0;
      while (noisy_[id] != highest) ++id;
      if ((!rules_.top_k && rules_.top_p == 1) || passes_or_strikes_out(id)) return id;
    }
  }

 private:
  // Each allowed id's log probability, and minus infinity for the others.
  void fill_logs(const Beams& a, int b, long row) {
    const float* logits = a.logits + row * a.vocabulary;
    const float shift = __builtin_logf(1 - a.gate[row]) - a.normaliser[row];
    for (int i = 0; i < a.vocabulary; i += kLanes)
      store(logs_ + i, larger(load(logits + i, a.vocabulary - i, 0) + shift, splat(log_prob(0))));
    for (int id = a.vocabulary; id < size_; ++id) logs_[id] = -kInfinity;
    for (int i = 0; a.copies && i < a.lengths[b]; ++i) {
      const int id = a.source_ids[b * a.source + i];
      if (a.first[b * a.source + i] == i)
        logs_[id] = log_prob(generated_prob(a, row, id) + a.gate[row] * a.copy[row * a.source + i]);
    }

    const auto [low, high] = allowed_ids(a, a.steps[b]);
    for (int id = 0; id < low; ++id) logs_[id] = -kInfinity;
    for (int id = high; id < size_; ++id) logs_[id] = -kInfinity;
    for (int i = 0; i <= a.max_length; ++i)
      if (const int id = a.bans[row * (a.max_length + 1) + i]; id >= 0) logs_[id] = -kInfinity;
    if (a.copies) logs_[kUnknown] = -kInfinity;
  }

  // Proportional to the probabilities at this temperature.
  Floats weights(Floats logs) const { return exponential(larger((logs - top_) / rules_.temperature, splat(-80))); }

  // Leaves only the words that are more probable than `id` in the running.
  bool passes_or_strikes_out(int id) {
    const float own = logs_[id];
    Floats count{}, mass{};
    for (int i = 0; i < size_; i += kLanes) {
      const Floats logs = load(logs_ + i);
      const Ints ahead = (logs > own) | ((logs == own) & (ids_from(i) < id));
      count += ahead ? splat(1) : Floats{};
      mass += ahead ? weights(logs) : Floats{};
      store(noisy_ + i, ahead ? load(noisy_ + i) : splat(-kInfinity));
    }
    return passes_filters(rules_, int(sum(count)), sum(mass) / total_);
  }

  const Rules rules_;
  const int size_;
  float *const logs_, *const noisy_;
  float top_, total_;
};

}  // namespace
