// The copy and vocabulary distributions, their entropies, and word coverage.
#include "block.cuh"

// At a word's first position, this combines the weights of all its positions. Elsewhere it is 0.
template <class Combine>
__device__ float by_word(const float* weights, const int* first, int i, int length, Combine combine) {
  float total = 0;
  if (i < length && first[i] == i)
    for (int j = i; j < length; ++j)
      if (first[j] == i) total = combine(total, weights[j]);
  return total;
}

extern "C" __global__ void copy_distribution(const Beams a) {
  const int b = blockIdx.y, row = b * a.width + blockIdx.x;
  if (a.done[b]) return;
  const int length = a.lengths[b], *first = a.first + b * a.source;
  const float* attention = a.attention + row * a.source;
  float* copy = a.copy + row * a.source;

  float total = 0;
  int distinct = 0;
  for (int i = threadIdx.x; i < a.source; i += kThreads) {
    copy[i] = a.maxout ? by_word(attention, first, i, length, Larger())
                       : by_word(attention, first, i, length, Add());
    total += copy[i];
    distinct += i < length && first[i] == i;
  }
  total = a.maxout ? across_block(total, Add()) : 1;
  float entropy = 0;
  for (int i = threadIdx.x; i < length; i += kThreads) {
    copy[i] /= total;
    entropy -= copy[i] * logf(fmaxf(copy[i], kMinProbability));
  }
  entropy = across_block(entropy, Add());
  distinct = across_block(distinct, Add());
  if (threadIdx.x == 0) a.copy_entropy[row] = distinct > 1 ? entropy / logf(distinct) : 0;
}

// Running sums of e^(x - top) and of (x - top) e^(x - top). They are rescaled whenever `top` rises.
struct Softmax {
  float top = -1e30f, total = 0, weighted = 0;

  __device__ void raise(float higher) {
    const float drop = top - higher, scale = expf(drop);
    weighted = (weighted + total * drop) * scale;
    total *= scale;
    top = higher;
  }
};

// The online softmax lets this read each logit only once.
extern "C" __global__ void vocabulary_stats(const Beams a) {
  const int b = blockIdx.y, row = b * a.width + blockIdx.x;
  if (a.done[b]) return;
  const QG_LOGIT* logits = a.logits + (long long)row * a.vocabulary;
  Softmax sums;
  for (int i = threadIdx.x; i < a.vocabulary; i += kThreads) {
    const float logit = float(logits[i]);
    if (logit > sums.top) sums.raise(logit);
    const float weight = expf(logit - sums.top);
    sums.total += weight;
    sums.weighted += weight * (logit - sums.top);
  }
  sums.raise(across_block(sums.top, Larger()));
  const float total = across_block(sums.total, Add()), weighted = across_block(sums.weighted, Add());
  if (threadIdx.x == 0) {
    a.normaliser[row] = sums.top + logf(total);
    a.vocabulary_entropy[row] = (logf(total) - weighted / total) / logf(a.vocabulary);
  }
}

extern "C" __global__ void word_coverage(const Beams a) {
  const int b = blockIdx.y, row = b * a.width + blockIdx.x;
  if (a.done[b]) return;
  const float* coverage = a.coverage + (b * a.beam + blockIdx.x) * a.source;
  float overlap = 0;
  for (int i = threadIdx.x; i < a.source; i += kThreads) {
    const int at = row * a.source + i;
    overlap += fminf(a.copy[at], by_word(coverage, a.first + b * a.source, i, a.lengths[b], Add()));
    a.next_coverage[at] = coverage[i] + a.attention[at];
  }
  overlap = across_block(overlap, Add());
  if (threadIdx.x == 0) a.overlap[row] = overlap;
}
