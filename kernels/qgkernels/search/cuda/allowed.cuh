// The words that a hypothesis may write next, shared out among the threads of a block.
#pragma once

#include "block.cuh"

#ifndef QG_MAX_VOCABULARY
#define QG_MAX_VOCABULARY 32768
#endif

// A word and its probability in one integer. A larger key means a higher probability or, between equal
// ones, a lower id. The key 0 means no word, and its id is -1.
using Key = unsigned long long;

__device__ inline Key key_of(float prob, int id) { return Key(__float_as_uint(prob)) << 32 | ~unsigned(id); }
__device__ inline int id_of(Key key) { return ~unsigned(key); }
__device__ inline float prob_of(Key key) { return __uint_as_float(key >> 32); }

__device__ inline float log_prob(float prob) { return logf(fmaxf(prob, kMinProbability)); }

__device__ inline float generated_prob(const Beams& a, long long row, int id) {
  const int logit = logit_of(a, id);
  return logit < 0 ? 0 : (1 - a.gate[row]) * expf(float(a.logits[row * a.vocabulary + logit]) - a.normaliser[row]);
}

struct AllowedWords {
  const Beams& a;
  int b, row;
  const unsigned* skipped;  // a bit for each word of the vocabulary that is banned or is in the source

  // Calls `visit` with the key of each word that falls to this thread.
  template <class Visit>
  __device__ void for_each(Visit visit) const {
    const IdRange range = allowed_ids(a, a.steps[b]);
    const QG_LOGIT* logits = a.logits + (long long)row * a.vocabulary;
    const float gate = a.gate[row], normaliser = a.normaliser[row];
    for (int id = threadIdx.x; id < a.vocabulary && id < range.high; id += kThreads) {
      if (id < range.low || skipped[id / 32] >> id % 32 & 1) continue;
      visit(key_of((1 - gate) * expf(float(logits[id]) - normaliser), id));
    }
    for (int i = threadIdx.x; a.copies && i < a.lengths[b]; i += kThreads) {
      const int id = a.source_ids[b * a.source + i];
      if (a.first[b * a.source + i] != i || id < range.low || id >= range.high) continue;
      bool banned = false;
      for (int j = 0; j <= a.max_length; ++j) banned |= a.bans[row * (a.max_length + 1) + j] == id;
      if (!banned) visit(key_of(generated_prob(a, row, id) + gate * a.copy[row * a.source + i], id));
    }
  }

  // This thread's largest key that is less than `limit`.
  __device__ Key best_under(Key limit) const {
    Key best = 0;
    for_each([&](Key key) {
      if (key < limit && key > best) best = key;
    });
    return best;
  }
};
