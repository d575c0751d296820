// The argument of every operation, for C++ and CUDA alike. beams.py gives shapes and meanings.
#pragma once

#ifndef QG_LOGIT
#define QG_LOGIT float
#endif

// Written by scripts/generate from beams.py.
constexpr int kMaxBeam = 32;
constexpr int kPad = 0;
constexpr int kEnd = 2;
constexpr int kUnknown = 3;
constexpr int kFree = -1;
constexpr float kMinProbability = 1e-30f;
constexpr float kMinUncertainty = 1e-06f;

struct Rules {
  int min_length;
  int ngram;
  int quota;
  float beta;
  float coverage_penalty;
  float temperature;
  int top_k;
  float top_p;
};

struct Beams {
  int* lengths;
  int* source_ids;
  int* first;
  int* giveaway;
  int* forced;
  int* seeds;
  int* origin;
  int* steps;
  int* finished;
  int* done;
  int* tokens;
  float* state;
  float* coverage;
  int* history;
  float* totals;
  QG_LOGIT* logits;
  float* attention;
  float* gate;
  float* next_state;
  float* copy;
  float* copy_entropy;
  float* normaliser;
  float* vocabulary_entropy;
  float* overlap;
  float* next_coverage;
  int* past;
  int* bans;
  int* candidates;
  float* log_probabilities;
  int* parents;
  int* best_tokens;
  int* best_lengths;
  float* best_scores;
  Rules* rules;

  int width;
  int beam;
  int source;
  int vocabulary;
  int hidden;
  int max_length;
  int n_best;
  int openers;
  int copies;
  int maxout;
  int samples;
};
