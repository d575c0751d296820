// Compacting a batch.
#include "block.cuh"

// `Moves` in launches.py. It is passed by value, so that compacting a batch needs no upload.
// Rows move in units of 2 bytes, because one of FP16 values may hold an odd number of them.
struct Moves {
  short* arrays[32];
  int row_units[32];
  int sources[64], targets[64];
};

extern "C" __global__ void move_rows(const __grid_constant__ Moves moves) {
  short* array = moves.arrays[blockIdx.x];
  const long long units = moves.row_units[blockIdx.x];
  block_copy(array + moves.targets[blockIdx.y] * units, array + moves.sources[blockIdx.y] * units, units);
}
