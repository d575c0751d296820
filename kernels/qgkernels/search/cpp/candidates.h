// The top_candidates operation. Only operations.cpp includes this.
#pragma once

#include "sampling.h"

namespace {

bool holds(const int* values, int count, int value) {
  int found = 0;
  for (int i = 0; i < count; ++i) found |= values[i] == value;
  return found;
}

// The best `size` words so far, in order. An empty place has a prob of -1.
struct Shortlist {
  int size, *ids;
  float* probs;

  bool admits(float prob, int id, int place) const {
    return prob > probs[place] || (prob == probs[place] && id < ids[place]);
  }
  bool admits(float prob, int id) const { return admits(prob, id, size - 1); }
  void insert(float prob, int id) {
    int place = size - 1;
    for (; place > 0 && admits(prob, id, place - 1); --place)
      probs[place] = probs[place - 1], ids[place] = ids[place - 1];
    probs[place] = prob, ids[place] = id;
  }
};

float word_prob(const Beams& a, int b, long row, int id) {
  return generated_prob(a, row, id) + copied_prob(a, b, row, id);
}

// A value that at least `count` of these reach: the count-th highest of the tops of 32 groups.
float reached_by(int count, const float* values, int size) {
  constexpr int kGroups = 32, kVectors = kGroups / kLanes;
  Floats tops[kVectors], found = splat(-kInfinity);
  for (Floats& top : tops) top = found;
  for (int i = 0; i + kGroups <= size; i += kGroups)
    QG_UNROLL for (int v = 0; v < kVectors; ++v) tops[v] = larger(load(values + i + v * kLanes), tops[v]);
  float each[kGroups];
  for (int v = 0; v < kVectors; ++v) store(each + v * kLanes, tops[v]);
  for (const Floats& top : tops) {
    Ints reaching{};
    for (float other : each) reaching -= top <= other;  // a true lane is -1
    found = reaching >= count ? larger(top, found) : found;
  }
  return largest(found);
}

// Sorting words one by one is slow, so this first finds a prob that enough allowed words are sure to
// reach. Whole vectors of words below it are then dismissed by one comparison.
__attribute__((flatten)) void list_most_probable(const Beams& a, int b, long row, Shortlist best) {
  const int length = a.copies ? a.lengths[b] : 0;
  const IdRange range = allowed_ids(a, a.steps[b]);
  const int low = range.low, stop = range.high < a.vocabulary ? range.high : a.vocabulary;
  const int *ids = a.source_ids + b * a.source, *first = a.first + b * a.source;
  const int* bans = a.bans + row * (a.max_length + 1);
  const float *logits = a.logits + row * a.vocabulary, *copy = a.copy + row * a.source;
  const float gate = a.gate[row], normaliser = a.normaliser[row];
  const auto generated = [&](float logit) { return (1 - gate) * __builtin_expf(logit - normaliser); };
  const auto logit_for = [&](float prob) {
    return prob > kMinProbability ? normaliser + __builtin_logf(prob / (1 - gate)) - 1e-3f : -kInfinity;
  };
  const auto offer = [&](float prob, int id) {
    const bool allowed = !(a.copies && id == kUnknown) && !holds(bans, a.max_length + 1, id);
    if (allowed && best.admits(prob, id)) best.insert(prob, id);
  };

  int barred = 1;  // the unknown word
  for (int i = 0; i <= a.max_length; ++i) barred += bans[i] >= 0;
  float least = 0.999f * generated(reached_by(best.size + barred, logits + low, stop - low));
  if (!(least > kMinProbability)) least = 0;

  for_vectors(length, [&](int start, int left) {
    float gathered[kLanes] = {};  // a word that has no logit borrows the last, which can only overrate it
    for (int i = 0; i < left; ++i)
      gathered[i] = logits[ids[start + i] < a.vocabulary ? ids[start + i] : a.vocabulary - 1];
    const Floats shifted = smaller(splat(0), larger(splat(-80), load(gathered) - normaliser));
    const Floats at_most = (1 - gate) * exponential(shifted) + gate * load(copy + start, left, 0);
    for_lanes(at_most >= least, left, [&](int lane) {
      const int i = start + lane, id = ids[i];
      if (first[i] == i && id >= low && id < range.high)
        offer((id < a.vocabulary ? generated(logits[id]) : 0) + gate * copy[i], id);
    });
  });

  const float last = best.probs[best.size - 1];
  float floor = logit_for(last > least ? last : least);
  for_vectors(stop - low, [&](int start, int left) {
    for_lanes(load(logits + low + start, left, 0) >= floor, left, [&](int lane) {
      const int id = low + start + lane;
      const float prob = generated(logits[id]);
      if (!best.admits(prob, id) || holds(ids, length, id)) return;
      offer(prob, id);
      if (!least) floor = logit_for(best.probs[best.size - 1]);  // a wide beam has no other floor
    });
  });
}

// Kept out of line, so that it costs plain beam search nothing.
__attribute__((noinline)) void list_samples(const Beams& a, int b, int k, Shortlist best) {
  const int draws = draws_of(a, b, k);
  if (!draws) return;
  const long row = b * a.width + k;
  Sampler sampler(a, b, row);
  for (int draw = 0; draw < draws; ++draw)
    if (const int id = sampler.draw(noise_key(a, b, k + draw)); id >= 0) best.insert(word_prob(a, b, row, id), id);
}

void top_candidates(const Beams& a, int b) {
  const int count = 2 * a.beam, forced = forced_id(a, b, a.steps[b]);
  for (int k = 0; k < a.width; ++k) {
    const long row = b * a.width + k;
    int* ids = a.candidates + row * count;
    float* probs = a.log_probabilities + row * count;  // they become logs at the end
    for (int i = 0; i < count; ++i) ids[i] = -1, probs[i] = -1;
    if (forced != kFree)
      ids[0] = forced, probs[0] = word_prob(a, b, row, forced);
    else if (a.samples)
      list_samples(a, b, k, {count, ids, probs});
    else
      list_most_probable(a, b, row, {count, ids, probs});
    for (int i = 0; i < count; ++i) {
      probs[i] = ids[i] < 0 ? -kInfinity : log_prob(probs[i]);
      if (forced == kFree) ids[i] = written_id(a, b, row, ids[i]);
    }
  }
}

}  // namespace
