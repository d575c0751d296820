// Bans, and the most probable allowed words, without ever building the mixed distribution.
#include "block.cuh"

#ifndef QG_MAX_VOCABULARY
#define QG_MAX_VOCABULARY 32768
#endif

__device__ inline bool same_words(const int* a, const int* b, int count) {
  for (int i = 0; i < count; ++i)
    if (a[i] != b[i]) return false;
  return true;
}

extern "C" __global__ void find_bans(const Beams a) {
  const int b = blockIdx.y, row = b * a.width + blockIdx.x;
  if (a.done[b]) return;
  const int steps = a.steps[b], lead = a.ngram - 1;
  const int* history = a.history + (b * a.beam + blockIdx.x) * a.max_length;
  int* bans = a.bans + row * (a.max_length + 1);
  block_copy(a.past + row * a.max_length, history, a.max_length);
  for (int i = threadIdx.x; i < a.max_length; i += blockDim.x) {
    const bool repeats = a.ngram && i >= lead && i < steps &&
                         same_words(history + i - lead, history + steps - lead, lead);
    bans[i] = repeats ? history[i] : -1;
  }
  if (threadIdx.x == 0) {
    const int* phrase = a.source_ids + b * a.source + a.giveaway[2 * b];
    const int begun = a.giveaway[2 * b + 1] - a.giveaway[2 * b] - 1;
    const bool completes =
        begun >= 0 && begun <= steps && same_words(history + steps - begun, phrase, begun);
    bans[a.max_length] = completes ? phrase[begun] : -1;
  }
}

// A larger key is a higher prob, and then a lower id. No word has the key 0.
using Key = unsigned long long;

__device__ inline Key key_of(float prob, int id) {
  return Key(__float_as_uint(prob)) << 32 | ~unsigned(id);
}

// This thread's best word under `limit`. `passed` marks the vocabulary words that are banned, or
// that are scored with the source.
__device__ inline Key best_under(const Beams& a, int b, int row, const unsigned* passed, Key limit) {
  const int steps = a.steps[b];
  const int low = !steps ? a.openers : steps < a.min_length ? kEnd + 1 : kEnd;
  const int high = !steps ? a.vocabulary : steps < a.max_length ? a.vocabulary + a.source : kEnd + 1;
  const QG_LOGIT* logits = a.logits + (long long)row * a.vocabulary;
  const float gate = a.gate[row], normaliser = a.normaliser[row];
  Key best = 0;

  for (int id = threadIdx.x; id < a.vocabulary && id < high; id += kThreads) {
    if (id < low || passed[id / 32] >> id % 32 & 1) continue;
    const Key key = key_of((1 - gate) * expf(float(logits[id]) - normaliser), id);
    if (key < limit && key > best) best = key;
  }
  for (int i = threadIdx.x; a.copies && i < a.lengths[b]; i += kThreads) {
    const int id = a.source_ids[b * a.source + i];
    if (a.first[b * a.source + i] != i || id < low || id >= high) continue;
    bool banned = false;
    for (int j = 0; j <= a.max_length; ++j) banned |= a.bans[row * (a.max_length + 1) + j] == id;
    const float generated = id < a.vocabulary ? (1 - gate) * expf(float(logits[id]) - normaliser) : 0;
    const Key key = key_of(generated + gate * a.copy[row * a.source + i], id);
    if (!banned && key < limit && key > best) best = key;
  }
  return best;
}

__device__ inline int most_attended(const Beams& a, int b, int row) {
  const float* attention = a.attention + row * a.source;
  int best = 0;
  for (int i = 1; i < a.lengths[b]; ++i)
    if (attention[i] > attention[best]) best = i;
  return best;
}

// A tournament: each thread offers its best word, and only the winner looks for another.
extern "C" __global__ void top_candidates(const Beams a) {
  __shared__ unsigned passed[QG_MAX_VOCABULARY / 32];
  const int b = blockIdx.y, row = b * a.width + blockIdx.x, count = 2 * a.beam;
  if (a.done[b]) return;
  const auto pass = [&](int id) {
    if (id >= 0 && id < a.vocabulary) atomicOr(&passed[id / 32], 1u << id % 32);
  };
  for (int i = threadIdx.x; i * 32 < a.vocabulary; i += kThreads)
    passed[i] = i == 0 && a.copies ? 1u << kUnknown : 0;
  __syncthreads();
  for (int i = threadIdx.x; i <= a.max_length; i += kThreads) pass(a.bans[row * (a.max_length + 1) + i]);
  for (int i = threadIdx.x; a.copies && i < a.lengths[b]; i += kThreads) pass(a.source_ids[b * a.source + i]);
  __syncthreads();

  Key mine = 0, winner = ~Key(0);
  for (int rank = 0; rank < count; ++rank) {
    if (rank == 0 || (mine && mine == winner)) mine = best_under(a, b, row, passed, winner);
    winner = across_block(mine, Larger());
    if (threadIdx.x != 0) continue;
    const int id = ~unsigned(winner);  // -1 if no word is left
    const float prob = fmaxf(__uint_as_float(winner >> 32), kMinProbability);
    a.candidates[row * count + rank] = id == kUnknown ? a.vocabulary + most_attended(a, b, row) : id;
    a.log_probabilities[row * count + rank] = winner ? logf(prob) : minus_infinity();
  }
}
