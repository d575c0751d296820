// The network layers that each instruction set provides. reference.py gives the shapes.
#pragma once

constexpr float kMasked = -1e4f;

struct Attention {
  const float *query, *keys, *values, *mask, *score, *coverage, *coverage_weight;
  float *context, *weights;
  int queries, source, size, hidden;
};

struct Arcs {
  const float *child, *parent, *distance;
  const int* lengths;
  float* scores;
  int source, size, distances;
};

struct Feed {
  const float *table, *reads;
  const int *tokens, *ids;
  float* fed;
  int queries, words, source, size;
};

struct Layers {
  void (*attend)(const Attention&, int rows);
  void (*dot_attend)(const Attention&, float* weights, int rows);  // `weights` is room for one example's
  void (*arc_scores)(const Arcs&, int rows);
  void (*feed)(const Feed&, int rows);
  // `more`, if given, adds to `gates`.
  void (*lstm)(float* next_hidden, float* next_cell, const float* gates, const float* more, const float* cell, int size);
  void (*gru)(float* next_hidden, const float* fresh, const float* old, const float* hidden, int size);
  void (*highway)(float* out, const float* projected, const float* x, int size);
  void (*maxout)(float* out, const float* halves, int size);
  void (*tanh)(float* out, const float* x, int size);
  void (*sigmoid)(float* probs, const float* logits, int count);
  void (*widen)(float* out, const unsigned short* halves, int count);  // finite FP16 values
  int (*argmax)(const float* scores, int count);                       // the first of the highest
};
