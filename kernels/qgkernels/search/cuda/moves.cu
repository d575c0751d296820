// Compacting a batch.
#include "block.cuh"

// `Moves` in launches.py. It is passed by value, so that compacting a batch needs no upload.
struct Moves {
  int* arrays[32];
  int row_words[32];
  int sources[64], targets[64];
};

extern "C" __global__ void move_rows(const __grid_constant__ Moves moves) {
  int* array = moves.arrays[blockIdx.x];
  const long long words = moves.row_words[blockIdx.x];
  block_copy(array + moves.targets[blockIdx.y] * words, array + moves.sources[blockIdx.y] * words, words);
}
