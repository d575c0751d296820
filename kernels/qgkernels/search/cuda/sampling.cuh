// Sampling, as sampling.py defines it.
#pragma once

#include "allowed.cuh"

// Draws the next word of one hypothesis, without sorting the vocabulary. If the word with the highest
// noisy score fails top-k or top-p, so does every less probable word, and the next round looks only at
// the more probable ones. Every thread of the block must make each call, and gets the same result.
class Sampler {
 public:
  __device__ explicit Sampler(const AllowedWords& words) : words_(words), rules_(*words.a.rules) {
    if (rules_.top_p == 1) return;
    top_ = log_prob(prob_of(across_block(words.best_under(~Key(0)), Larger())));
    float total = 0;
    words.for_each([&](Key key) { total += weight(key); });
    total_ = across_block(total, Add());
  }

  // The key of the word drawn, or 0 if no word is allowed.
  __device__ Key draw(unsigned noise) const {
    Key drawn = 0;
    do drawn = highest_over(drawn, noise);
    while ((rules_.top_k || rules_.top_p < 1) && !passes(drawn));
    return drawn;
  }

 private:
  // Proportional to the word's probability at this temperature.
  __device__ float weight(Key key) const { return expf((log_prob(prob_of(key)) - top_) / rules_.temperature); }

  // Of the words whose keys are greater than `limit`, the one with the highest noisy score.
  __device__ Key highest_over(Key limit, unsigned noise) const {
    float highest = minus_infinity();
    Key mine = 0;
    words_.for_each([&](Key key) {
      if (key <= limit) return;
      const float uniform = (noise_bits(noise, unsigned(id_of(key))) + 0.5f) * 0x1p-23f;
      const float noisy = log_prob(prob_of(key)) - rules_.temperature * logf(-logf(uniform));
      if (noisy > highest) highest = noisy, mine = key;
    });
    const bool wins = highest == across_block(highest, Larger());
    return across_block(wins ? mine : 0, Larger());
  }

  __device__ bool passes(Key drawn) const {
    int ahead = 0;
    float mass = 0;
    words_.for_each([&](Key key) {
      if (key > drawn) ++ahead, mass += weight(key);
    });
    ahead = across_block(ahead, Add());
    mass = across_block(mass, Add());
    return passes_filters(rules_, ahead, mass / total_);
  }

  const AllowedWords& words_;
  const Rules rules_;
  float top_ = 0, total_ = 1;
};
