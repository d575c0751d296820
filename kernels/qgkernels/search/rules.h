// The small rules of a search step that C++ and CUDA share. reference.py explains each.
#pragma once

#include "beams.h"

#ifdef __CUDACC__
#define QG_SHARED __device__ inline
#else
#define QG_SHARED static inline  // each instruction set must keep its own copy
#endif

QG_SHARED bool same_words(const int* a, const int* b, int count) {
  for (int i = 0; i < count; ++i)
    if (a[i] != b[i]) return false;
  return true;
}

struct IdRange {
  int low, high;
};

// A question starts with an opener, cannot end before min_length, and must end at max_length.
QG_SHARED IdRange allowed_ids(const Beams& a, int steps) {
  if (steps == 0) return {a.openers, a.vocabulary};
  return {steps < a.rules->min_length ? kEnd + 1 : kEnd, steps < a.max_length ? a.vocabulary + a.source : kEnd + 1};
}

QG_SHARED int forced_id(const Beams& a, int b, int step) { return a.forced[b * (a.max_length + 1) + step]; }

// The share of a word's probability that comes from copying it.
QG_SHARED float copied_prob(const Beams& a, int b, long long row, int id) {
  for (int i = 0; a.copies && i < a.lengths[b]; ++i)
    if (a.source_ids[b * a.source + i] == id) return a.gate[row] * a.copy[row * a.source + i];
  return 0;
}

// The logit that generates a word, or -1 if the word can only be copied.
QG_SHARED int logit_of(const Beams& a, int id) {
  if (id < a.vocabulary) return id;
  return a.copies ? -1 : kUnknown;
}

// A model that cannot copy writes the source word that it attends to most in place of kUnknown.
QG_SHARED int written_id(const Beams& a, int b, long long row, int id) {
  if (id != kUnknown) return id;
  const float* attention = a.attention + row * a.source;
  int best = 0;
  for (int i = 1; i < a.lengths[b]; ++i)
    if (attention[i] > attention[best]) best = i;
  return a.vocabulary + best;
}

// How many words hypothesis k samples. The first free step fills the beam from one hypothesis.
QG_SHARED int draws_of(const Beams& a, int b, int k) {
  const int steps = a.steps[b];
  if (a.tokens[b * a.beam + k] == kPad) return 0;
  return steps == 0 || forced_id(a, b, steps - 1) != kFree ? a.beam : 1;
}

// MurmurHash3's finaliser, for one unsigned integer or for a vector of them.
template <class Bits>
QG_SHARED Bits scrambled(Bits x) {
  x = (x ^ x >> 16) * 0x85ebca6bu;
  x = (x ^ x >> 13) * 0xc2b2ae35u;
  return x ^ x >> 16;
}

// The key of one draw's noise. `stream` is the hypothesis's place plus the number of the draw.
QG_SHARED unsigned noise_key(const Beams& a, int b, int stream) {
  return scrambled(unsigned(a.seeds[b]) ^ scrambled(unsigned(a.steps[b] * kMaxBeam + stream + 1)));
}

// A word's 23 random bits.
template <class Bits>
QG_SHARED Bits noise_bits(unsigned key, Bits id) {
  return scrambled(key + id * 0x9e3779b9u) >> 9;
}

// Whether a word passes top-k and top-p, given the count and the share of the words ahead of it.
QG_SHARED bool passes_filters(const Rules& rules, int ahead, float share) {
  return ahead == 0 || ((!rules.top_k || ahead < rules.top_k) && (rules.top_p == 1 || share < rules.top_p));
}

// Written as a comparison, and not with fmax, so that a NaN stays a NaN and ends the search.
QG_SHARED float mean_uncertainty(float total, float length) {
  return total / length < kMinUncertainty ? kMinUncertainty : total / length;
}
