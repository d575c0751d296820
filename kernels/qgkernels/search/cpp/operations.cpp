// The operations of reference.py, for one example at a time. This file is compiled once for each
// instruction set.
#include "operations.h"

#include "candidates.h"

namespace {

template <class T>
void copy_n(T* to, const T* from, int count) {
  __builtin_memmove(to, from, sizeof(T) * count);
}

void copy_distribution(const Beams& a, int b) {
  const int length = a.lengths[b], *first = a.first + b * a.source;
  int distinct = 0;
  for (int i = 0; i < length; ++i) distinct += first[i] == i;
  const float scale = distinct > 1 ? 1 / __builtin_logf(distinct) : 0;

  for (long row = b * a.width; row < (b + 1) * a.width; ++row) {
    const float* attention = a.attention + row * a.source;
    float* copy = a.copy + row * a.source;
    __builtin_memset(copy, 0, sizeof(float) * a.source);
    if (a.maxout) {
      float total = 0;
      for (int i = 0; i < length; ++i)
        if (attention[i] > copy[first[i]]) copy[first[i]] = attention[i];
      for (int i = 0; i < length; ++i) total += copy[i];
      for (int i = 0; i < length; ++i) copy[i] /= total;
    } else {
      for (int i = 0; i < length; ++i) copy[first[i]] += attention[i];
    }
    Floats entropy{};
    for (int i = 0; i < length; i += kLanes) {
      const Floats p = load(copy + i, length - i, 0);
      entropy -= p * logarithm(larger(p, splat(kMinProbability)));
    }
    a.copy_entropy[row] = sum(entropy) * scale;
  }
}

__attribute__((flatten)) void vocabulary_stats(const Beams& a, int b) {
  for (long row = b * a.width; row < (b + 1) * a.width; ++row) {
    const float* logits = a.logits + row * a.vocabulary;
    const float top = largest(logits, a.vocabulary);
    Floats total{}, weighted{};
    for_vectors(a.vocabulary, [&](int i, int left) {
      const Floats shifted = larger(splat(-80), load(logits + i, left, -kInfinity) - top);
      const Floats weight = exponential(shifted);
      total += weight;
      weighted += weight * shifted;
    });
    const float log_total = __builtin_logf(sum(total));
    a.normaliser[row] = top + log_total;
    a.vocabulary_entropy[row] = (log_total - sum(weighted) / sum(total)) / __builtin_logf(a.vocabulary);
  }
}

void word_coverage(const Beams& a, int b) {
  const int length = a.lengths[b], *first = a.first + b * a.source;
  for (int k = 0; k < a.width; ++k) {
    const long row = b * a.width + k;
    const float* coverage = a.coverage + long(b * a.beam + k) * a.source;
    const float* copy = a.copy + row * a.source;
    const float* attention = a.attention + row * a.source;
    float* next = a.next_coverage + row * a.source;  // holds the coverage by word at first
    __builtin_memset(next, 0, sizeof(float) * length);
    for (int i = 0; i < length; ++i) next[first[i]] += coverage[i];
    Floats overlap{};
    for (int i = 0; i < length; i += kLanes)
      overlap += smaller(load(copy + i, length - i, 0), load(next + i, length - i, 0));
    a.overlap[row] = sum(overlap);
    for (int i = 0; i < a.source; ++i) next[i] = coverage[i] + attention[i];
  }
}

void find_bans(const Beams& a, int b) {
  const int steps = a.steps[b], ngram = a.rules->ngram, lead = ngram - 1;
  const int* phrase = a.source_ids + b * a.source + a.giveaway[2 * b];
  const int begun = a.giveaway[2 * b + 1] - a.giveaway[2 * b] - 1;
  for (int k = 0; k < a.width; ++k) {
    int* past = a.past + (b * a.width + k) * a.max_length;
    int* bans = a.bans + (b * a.width + k) * (a.max_length + 1);
    copy_n(past, a.history + (b * a.beam + k) * a.max_length, a.max_length);
    for (int i = 0; i <= a.max_length; ++i) bans[i] = -1;
    for (int i = lead; ngram && i < steps; ++i)
      if (same_words(past + i - lead, past + steps - lead, lead)) bans[i] = past[i];
    if (begun >= 0 && begun <= steps && same_words(past + steps - begun, phrase, begun))
      bans[a.max_length] = phrase[begun];
  }
}

void finish(const Beams& a, int b, int parent, float score, float uncertainty) {
  const int row = a.origin[b] * a.n_best, held = a.finished[b] < a.n_best ? a.finished[b] : a.n_best;
  int *tokens = a.best_tokens + row * a.max_length, *lengths = a.best_lengths + row;
  float* scores = a.best_scores + 2 * row;
  int place = 0;
  while (place < held && scores[2 * place] >= score) ++place;
  ++a.finished[b];
  if (place == a.n_best) return;
  const int later = a.n_best - place - 1;
  copy_n(tokens + (place + 1) * a.max_length, tokens + place * a.max_length, later * a.max_length);
  copy_n(lengths + place + 1, lengths + place, later);
  copy_n(scores + 2 * place + 2, scores + 2 * place, 2 * later);
  copy_n(tokens + place * a.max_length, a.past + (b * a.width + parent) * a.max_length, a.max_length);
  lengths[place] = a.steps[b];
  scores[2 * place] = score, scores[2 * place + 1] = uncertainty;
}

// Each parent's candidates are already in order, so ranking them all is a merge of sorted lists.
void select_beams(const Beams& a, int b) {
  struct Parent { float logs, uncertainties, overlaps, shared; int next; } parents[kMaxBeam];
  const Rules rules = *a.rules;
  const int count = 2 * a.beam;
  const float length = a.steps[b] + 1;
  for (int k = 0; k < a.width; ++k) {
    const int row = b * a.width + k;
    const float* totals = a.totals + 3 * (b * a.beam + k);
    const float gate = a.gate[row], overlaps = totals[2] + a.overlap[row];
    const float uncertainties = totals[1] + (1 - gate) * a.vocabulary_entropy[row] + gate * a.copy_entropy[row];
    const float mean = mean_uncertainty(uncertainties, length);
    const float shared = -rules.beta * __builtin_logf(mean) - rules.coverage_penalty * overlaps / length;
    parents[k] = {totals[0], uncertainties, overlaps, shared, row * count};
  }

  int kept = 0;
  const auto keep = [&](int token, int parent, float logs, float uncertainties, float overlaps) {
    const int slot = b * a.beam + kept++;
    a.tokens[slot] = token, a.parents[slot] = parent;
    a.totals[3 * slot] = logs, a.totals[3 * slot + 1] = uncertainties, a.totals[3 * slot + 2] = overlaps;
  };
  for (int rank = 0; rank < count && kept < a.beam; ++rank) {
    int best = -1;
    float best_score = -kInfinity;
    for (int k = 0; k < a.width; ++k) {
      const float logs = parents[k].logs + a.log_probabilities[parents[k].next];
      const float score = (1 - rules.beta) * logs / length + parents[k].shared;
      if (score > best_score) best = k, best_score = score;
    }
    if (best < 0) break;
    Parent& parent = parents[best];
    const int choice = parent.next++, token = a.candidates[choice];
    if (token != kEnd)
      keep(token, best, parent.logs + a.log_probabilities[choice], parent.uncertainties, parent.overlaps);
    else if (rank < a.beam)
      finish(a, b, best, best_score, parent.uncertainties / length);
  }
  ++a.steps[b];
  a.done[b] = !kept || a.finished[b] >= rules.quota;
  while (kept < a.beam) keep(kPad, 0, -kInfinity, 0, 0);
}

void reorder(const Beams& a, int b) {
  for (long slot = b * a.beam; slot < (b + 1) * a.beam; ++slot) {
    const long parent = b * a.width + a.parents[slot];
    copy_n(a.state + slot * a.hidden, a.next_state + parent * a.hidden, a.hidden);
    copy_n(a.coverage + slot * a.source, a.next_coverage + parent * a.source, a.source);
    copy_n(a.history + slot * a.max_length, a.past + parent * a.max_length, a.max_length);
    a.history[slot * a.max_length + a.steps[b] - 1] = a.tokens[slot];
  }
}

}  // namespace

const Operation QG_LEVEL::operations[kOperations] = {
    copy_distribution, vocabulary_stats, word_coverage, find_bans, top_candidates, select_beams, reorder,
};
