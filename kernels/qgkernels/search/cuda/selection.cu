// Choosing the hypotheses that go on, and moving their state.
#include "block.cuh"

// Insert a finished hypothesis among the `held` best of its example.
__device__ inline void finish(const Beams& a, int b, int row, int held, int length, float score,
                              float uncertainty) {
  int* tokens = a.best_tokens + a.origin[b] * a.n_best * a.max_length;
  int* lengths = a.best_lengths + a.origin[b] * a.n_best;
  float* scores = a.best_scores + 2 * a.origin[b] * a.n_best;
  int place = 0;
  while (place < held && place < a.n_best && scores[2 * place] >= score) ++place;
  if (place == a.n_best) return;
  for (int i = a.n_best - 1; i > place; --i) {
    for (int t = 0; t < a.max_length; ++t) tokens[i * a.max_length + t] = tokens[(i - 1) * a.max_length + t];
    lengths[i] = lengths[i - 1];
    scores[2 * i] = scores[2 * i - 2], scores[2 * i + 1] = scores[2 * i - 1];
  }
  for (int t = 0; t < a.max_length; ++t) tokens[place * a.max_length + t] = a.past[row * a.max_length + t];
  lengths[place] = length;
  scores[2 * place] = score, scores[2 * place + 1] = uncertainty;
}

__device__ inline void keep(const Beams& a, int slot, int token, int parent, float logs, float uncertainties,
                            float overlaps) {
  a.tokens[slot] = token, a.parents[slot] = parent;
  a.totals[3 * slot] = logs, a.totals[3 * slot + 1] = uncertainties, a.totals[3 * slot + 2] = overlaps;
}

// An example gets one warp, with a lane for each parent. A parent's candidates are already in order,
// so in each round every lane offers its next one and the best offer is taken.
extern "C" __global__ void select_beams(const Beams a) {
  const int b = blockIdx.y, lane = threadIdx.x, row = b * a.width + lane, count = 2 * a.beam;
  if (a.done[b]) return;
  const Rules rules = *a.rules;
  const bool is_parent = lane < a.width;
  const int steps = a.steps[b];
  const float length = steps + 1;
  int finished = a.finished[b], kept = 0, next = row * count;
  float logs = 0, uncertainties = 0, overlaps = 0, shared = 0;
  if (is_parent) {
    const float *totals = a.totals + 3 * (b * a.beam + lane), gate = a.gate[row];
    logs = totals[0];
    uncertainties = totals[1] + (1 - gate) * a.vocabulary_entropy[row] + gate * a.copy_entropy[row];
    overlaps = totals[2] + a.overlap[row];
    const float mean = mean_uncertainty(uncertainties, length);
    shared = -rules.beta * logf(mean) - rules.coverage_penalty * overlaps / length;
  }
  __syncthreads();  // every lane has read what is written below

  for (int rank = 0; rank < count && kept < a.beam; ++rank) {
    const float total = is_parent ? logs + a.log_probabilities[next] : minus_infinity();
    float score = (1 - rules.beta) * total / length + shared;
    if (!(score > minus_infinity())) score = minus_infinity();  // the lanes could not agree on a NaN
    const float best = across_warp(score, Larger());
    if (best == minus_infinity()) break;
    const int winner = -across_warp(score == best ? -lane : -kWarp, Larger());
    const int token = __shfl_sync(kAllLanes, lane == winner ? a.candidates[next++] : 0, winner);
    if (token != kEnd) {
      if (lane == winner) keep(a, b * a.beam + kept, token, lane, total, uncertainties, overlaps);
      ++kept;
    } else if (rank < a.beam) {
      if (lane == winner) finish(a, b, row, finished, steps, score, uncertainties / length);
      ++finished;
      __syncthreads();  // the next hypothesis to finish reads this one's score
    }
  }
  if (lane >= kept && lane < a.beam) keep(a, b * a.beam + lane, kPad, 0, minus_infinity(), 0, 0);
  if (lane == 0) {
    a.steps[b] = steps + 1, a.finished[b] = finished;
    a.done[b] = !kept || finished >= rules.quota;
  }
}

extern "C" __global__ void reorder(const Beams a) {
  const int b = blockIdx.y, slot = b * a.beam + blockIdx.x;
  if (a.done[b]) return;
  const int parent = b * a.width + a.parents[slot], last = a.steps[b] - 1;
  block_copy(a.state + slot * a.hidden, a.next_state + parent * a.hidden, a.hidden);
  block_copy(a.coverage + slot * a.source, a.next_coverage + parent * a.source, a.source);
  for (int t = threadIdx.x; t < a.max_length; t += kThreads)
    a.history[slot * a.max_length + t] = t == last ? a.tokens[slot] : a.past[parent * a.max_length + t];
}
