// The argument of every operation, for C++ and CUDA alike. beams.py gives shapes and meanings.
#pragma once

#ifndef QG_LOGIT
#define QG_LOGIT float
#endif

struct Beams {
  const int *lengths, *source_ids, *first, *giveaway, *origin;
  int *steps, *finished, *done;

  int* tokens;
  float *state, *coverage;
  int* history;
  float* totals;

  const QG_LOGIT* logits;
  const float *attention, *gate, *next_state;

  float *copy, *copy_entropy, *normaliser, *vocabulary_entropy, *overlap, *next_coverage;
  int *past, *bans, *candidates;
  float* log_probabilities;
  int* parents;

  int *best_tokens, *best_lengths;
  float* best_scores;

  int width, beam, source, vocabulary, hidden, max_length, n_best;
  int min_length, openers, ngram, quota, copies, maxout;
  float beta, coverage_penalty;
};

constexpr int kMaxBeam = 32;
constexpr int kPad = 0, kEnd = 2, kUnknown = 3;
constexpr float kMinProbability = 1e-30f;
constexpr float kMinUncertainty = 1e-6f;
