// The bans, and the words that may come next. The mixed distribution is never built in memory.
#include "sampling.cuh"

extern "C" __global__ void find_bans(const Beams a) {
  const int b = blockIdx.y, row = b * a.width + blockIdx.x;
  if (a.done[b]) return;
  const int steps = a.steps[b], ngram = a.rules->ngram, lead = ngram - 1;
  const int* history = a.history + (b * a.beam + blockIdx.x) * a.max_length;
  int* bans = a.bans + row * (a.max_length + 1);
  block_copy(a.past + row * a.max_length, history, a.max_length);
  for (int i = threadIdx.x; i < a.max_length; i += blockDim.x) {
    const bool repeats = ngram && i >= lead && i < steps &&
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

__device__ inline void put_candidate(const Beams& a, int row, int rank, int id, float prob) {
  a.candidates[row * 2 * a.beam + rank] = id;
  a.log_probabilities[row * 2 * a.beam + rank] = id < 0 ? minus_infinity() : log_prob(prob);
}

__device__ inline void list_forced(const Beams& a, int b, int row, int id) {
  const int rank = threadIdx.x;
  if (rank == 0)
    put_candidate(a, row, rank, id, generated_prob(a, row, id) + copied_prob(a, b, row, id));
  else if (rank < 2 * a.beam)
    put_candidate(a, row, rank, -1, 0);
}

// A tournament: each thread offers its best word, and only the winner looks for another.
__device__ inline void list_most_probable(const AllowedWords& words) {
  const Beams& a = words.a;
  const int b = words.b, row = words.row;
  Key mine = 0, winner = ~Key(0);
  for (int rank = 0; rank < 2 * a.beam; ++rank) {
    if (rank == 0 || (mine && mine == winner)) mine = words.best_under(winner);
    winner = across_block(mine, Larger());
    if (threadIdx.x == 0) put_candidate(a, row, rank, written_id(a, b, row, id_of(winner)), prob_of(winner));
  }
}

// All the threads take part in each draw, and the first keeps the results in order.
__device__ inline void list_samples(const AllowedWords& words) {
  __shared__ Key sorted[kMaxBeam];
  const Beams& a = words.a;
  const int b = words.b, row = words.row;
  const int draws = draws_of(a, b, blockIdx.x);
  const Sampler sampler(words);
  for (int draw = 0; draw < draws; ++draw) {
    const Key key = sampler.draw(noise_key(a, b, blockIdx.x + draw));
    if (threadIdx.x != 0) continue;
    int place = draw;
    for (; place > 0 && sorted[place - 1] < key; --place) sorted[place] = sorted[place - 1];
    sorted[place] = key;
  }
  for (int rank = 0; threadIdx.x == 0 && rank < 2 * a.beam; ++rank) {
    const Key key = rank < draws ? sorted[rank] : 0;
    put_candidate(a, row, rank, written_id(a, b, row, id_of(key)), prob_of(key));
  }
}

template <bool kSamples>
__device__ void list_candidates(const Beams& a) {
  __shared__ unsigned skipped[QG_MAX_VOCABULARY / 32];
  const int b = blockIdx.y, row = b * a.width + blockIdx.x;
  if (a.done[b]) return;
  if (const int forced = forced_id(a, b, a.steps[b]); forced != kFree) return list_forced(a, b, row, forced);

  const auto skip = [&](int id) {
    if (id >= 0 && id < a.vocabulary) atomicOr(&skipped[id / 32], 1u << id % 32);
  };
  for (int i = threadIdx.x; i * 32 < a.vocabulary; i += kThreads)
    skipped[i] = i == 0 && a.copies ? 1u << kUnknown : 0;
  __syncthreads();
  for (int i = threadIdx.x; i <= a.max_length; i += kThreads) skip(a.bans[row * (a.max_length + 1) + i]);
  for (int i = threadIdx.x; a.copies && i < a.lengths[b]; i += kThreads) skip(a.source_ids[b * a.source + i]);
  __syncthreads();

  const AllowedWords words{a, b, row, skipped};
  if constexpr (kSamples)
    list_samples(words);
  else
    list_most_probable(words);
}

// Sampling needs twice the registers. As one kernel, they would halve the occupancy of beam search.
extern "C" __global__ void top_candidates(const Beams a) { list_candidates<false>(a); }
extern "C" __global__ void sampling(const Beams a) { list_candidates<true>(a); }
