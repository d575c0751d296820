// What the kernels share. In each of them, blockIdx.y is the example and blockIdx.x the hypothesis.
// Sums have a fixed order and use no floating-point atomics, so every run gives the same bits.
#pragma once

#ifdef QG_HALF
#include <cuda_fp16.h>
#define QG_LOGIT __half
#endif
#include "../rules.h"

constexpr int kWarp = 32;
constexpr int kThreads = 128;  // THREADS in launches.py
constexpr unsigned kAllLanes = 0xffffffffu;

struct Add {
  template <class T> __device__ T operator()(T a, T b) const { return a + b; }
};
struct Larger {
  template <class T> __device__ T operator()(T a, T b) const { return a > b ? a : b; }
};

__device__ inline float minus_infinity() { return __int_as_float(0xff800000u); }

// Every lane gets the result.
template <class T, class Combine>
__device__ T across_warp(T value, Combine combine) {
  for (int distance = kWarp / 2; distance; distance /= 2)
    value = combine(value, __shfl_xor_sync(kAllLanes, value, distance));
  return value;
}

// Every thread must call this, and gets the result.
template <class T, class Combine>
__device__ T across_block(T value, Combine combine) {
  __shared__ T warps[kThreads / kWarp];
  value = across_warp(value, combine);
  if (threadIdx.x % kWarp == 0) warps[threadIdx.x / kWarp] = value;
  __syncthreads();
  value = warps[0];
  for (int i = 1; i < kThreads / kWarp; ++i) value = combine(value, warps[i]);
  __syncthreads();  // before a later call overwrites `warps`
  return value;
}

template <class T>
__device__ void block_copy(T* to, const T* from, int count) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) to[i] = from[i];
}
