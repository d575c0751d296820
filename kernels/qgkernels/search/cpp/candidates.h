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

// The source's words are tried first. They are usually probable, so they raise the lowest logit that
// can still enter the list, and then most vectors of logits are dismissed by one comparison.
void list_most_probable(const Beams& a, int b, long row, Shortlist best) {
  const int length = a.copies ? a.lengths[b] : 0;
  const auto [low, high] = allowed_ids(a, a.steps[b]);
  const int *ids = a.source_ids + b * a.source, *first = a.first + b * a.source;
  const int* bans = a.bans + row * (a.max_length + 1);
  const float *logits = a.logits + row * a.vocabulary, *copy = a.copy + row * a.source;
  const float gate = a.gate[row], normaliser = a.normaliser[row];
  const auto generated = [&](int id) { return (1 - gate) * __builtin_expf(logits[id] - normaliser); };
  const auto allowed = [&](int id) {
    return !(a.copies && id == kUnknown) && !holds(bans, a.max_length + 1, id);
  };
  const auto lowest_logit = [&] {
    const float last = best.probs[best.size - 1];
    return last > kMinProbability ? normaliser + __builtin_logf(last / (1 - gate)) - 1e-3f : -kInfinity;
  };

  for (int i = 0; i < length; ++i) {
    if (first[i] != i || ids[i] < low || ids[i] >= high) continue;
    const float prob = (ids[i] < a.vocabulary ? generated(ids[i]) : 0) + gate * copy[i];
    if (best.admits(prob, ids[i]) && allowed(ids[i])) best.insert(prob, ids[i]);
  }
  const int stop = high < a.vocabulary ? high : a.vocabulary;
  float floor = lowest_logit();
  for (int start = low; start < stop; start += kLanes) {
    if (!any(load(logits + start, stop - start, -kInfinity) >= floor)) continue;
    for (int id = start; id < start + kLanes && id < stop; ++id) {
      if (logits[id] < floor || holds(ids, length, id)) continue;
      const float prob = generated(id);
      if (!best.admits(prob, id) || !allowed(id)) continue;
      best.insert(prob, id);
      floor = lowest_logit();
    }
  }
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
    else if (a.rules->temperature > 0)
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
