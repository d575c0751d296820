// Just enough of CUDA to run the kernels' unchanged source on a CPU, one block at a time.
#pragma once

#include <math.h>
#include <string.h>

struct Index {
  unsigned x, y;
};
Index shim_thread(), shim_block(), shim_block_size();
void shim_barrier(const char* file, int line);
unsigned long long shim_exchange(unsigned long long value, int lane);

#define __global__
#define __device__
#define __grid_constant__
#define __shared__ static
#define threadIdx shim_thread()
#define blockIdx shim_block()
#define blockDim shim_block_size()
#define __syncthreads() shim_barrier(__FILE__, __LINE__)

template <class To, class From>
To shim_bits(From from) {
  To to{};
  memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

template <class T>
T __shfl_sync(unsigned, T value, int lane) {
  return shim_bits<T>(shim_exchange(shim_bits<unsigned long long>(value), lane));
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
  return __shfl_sync(mask, value, (threadIdx.x % 32) ^ distance);
}

inline unsigned atomicOr(unsigned* at, unsigned bits) { return __atomic_fetch_or(at, bits, __ATOMIC_RELAXED); }
inline float __int_as_float(int x) { return shim_bits<float>(x); }
inline float __uint_as_float(unsigned x) { return shim_bits<float>(x); }
inline unsigned __float_as_uint(float x) { return shim_bits<unsigned>(x); }
