// Vectors as wide as the instruction set that this translation unit is compiled for.
// Everything is static: the linker must never swap one set's copy of a function for another's.
#pragma once

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX2__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;  // SSE2 or NEON
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int kRegisters = 32;
#else
constexpr int kRegisters = 16;
#endif

constexpr int kLineFloats = 16;  // in a cache line

using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = int __attribute__((vector_size(4 * kLanes)));

constexpr float kInfinity = __builtin_inff();
constexpr float kRounder = 12582912.f;  // adding 1.5 * 2^23 rounds to a whole number

// An array of vectors stays in registers only if every loop over it is unrolled.
#define QG_UNROLL _Pragma("GCC unroll 8")

static inline Floats splat(float x) { return x - Floats{}; }

template <class T>
static inline T load_as(const void* from) {
  T x;
  __builtin_memcpy(&x, from, sizeof x);
  return x;
}

static inline Floats load(const float* from) { return load_as<Floats>(from); }

// `x` in a register: the compiler may neither load it again at each use nor fuse across it.
template <class Vector>
static inline Vector pinned(Vector x) {
#if defined(__SSE2__)
  asm("" : "+v"(x));
#elif defined(__aarch64__)
  asm("" : "+w"(x));
#endif
  return x;
}

// Calls `work(i, left)` for each vector of a run; for the whole ones, `left` is a constant.
template <class Work>
static inline void for_vectors(int count, Work work) {
  int i = 0;
  for (; i + kLanes <= count; i += kLanes) work(i, kLanes);
  if (i < count) work(i, count - i);
}

#if defined(__AVX512F__)
static inline __mmask16 first_lanes(int count) { return (1u << count) - 1; }
#elif defined(__AVX2__)
static inline Ints first_lanes(int count) { return Ints{0, 1, 2, 3, 4, 5, 6, 7} < count; }
#endif

// The next vector of a run that has `count` values left; lanes past its end hold `filler`.
static inline Floats load(const float* from, int count, float filler) {
  if (count >= kLanes) return load(from);
#if defined(__AVX512F__)
  return _mm512_mask_loadu_ps(splat(filler), first_lanes(count), from);
#elif defined(__AVX2__)
  return first_lanes(count) ? (Floats)_mm256_maskload_ps(from, (__m256i)first_lanes(count)) : splat(filler);
#else
  Floats x = splat(filler);
  for (int i = 0; i < count; ++i) x[i] = from[i];
  return x;
#endif
}

static inline void store(float* to, Floats x) { __builtin_memcpy(to, &x, sizeof x); }

static inline void store(float* to, Floats x, int count) {
  if (count >= kLanes) return store(to, x);
#if defined(__AVX512F__)
  _mm512_mask_storeu_ps(to, first_lanes(count), x);
#else
  for (int i = 0; i < count; ++i) to[i] = x[i];
#endif
}

// Where either is NaN, these give `b`. GCC would make a comparison and a blend of the plain forms.
#if defined(__AVX512F__)
static inline Floats larger(Floats a, Floats b) { return _mm512_maskz_max_ps(-1, a, b); }
static inline Floats smaller(Floats a, Floats b) { return _mm512_maskz_min_ps(-1, a, b); }
#elif defined(__AVX2__)
static inline Floats larger(Floats a, Floats b) { return _mm256_max_ps(a, b); }
static inline Floats smaller(Floats a, Floats b) { return _mm256_min_ps(a, b); }
#else
static inline Floats larger(Floats a, Floats b) { return a > b ? a : b; }
static inline Floats smaller(Floats a, Floats b) { return a < b ? a : b; }
#endif

static inline Floats magnitude(Floats x) { return (Floats)((Ints)x & 0x7fffffff); }

// Combines the lanes of `x` as a tree. `combine` takes single floats, and vectors of four.
template <class Combine>
static inline float reduce(Floats x, Combine combine) {
  using Four = float __attribute__((vector_size(16)));
  Four four = {x[0], x[1], x[2], x[3]};
  for (int i = 4; i < kLanes; i += 4) four = combine(four, Four{x[i], x[i + 1], x[i + 2], x[i + 3]});
  four = combine(four, Four{four[2], four[3], four[0], four[1]});
  return combine(four[0], four[1]);
}

static inline float sum(Floats x) {
  return reduce(x, [](auto a, auto b) { return a + b; });
}

static inline float largest(Floats x) {
  return reduce(x, [](auto a, auto b) { return a > b ? a : b; });
}

static inline float largest(const float* values, int count) {
  Floats lanes = splat(-kInfinity);
  for_vectors(count, [&](int i, int left) { lanes = larger(lanes, load(values + i, left, -kInfinity)); });
  return largest(lanes);
}

// Bit i says whether lane i of `mask` is set.
static inline unsigned lane_bits(Ints mask) {
#if defined(__AVX512F__)
  return _mm512_movepi32_mask((__m512i)mask);
#elif defined(__AVX2__)
  return _mm256_movemask_ps((__m256)mask);
#elif defined(__SSE2__)
  return _mm_movemask_ps((__m128)mask);
#else
  const Ints bits = mask & Ints{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

// Calls `work(lane)` for each of the first `count` lanes in which `mask` is set.
template <class Work>
static inline void for_lanes(Ints mask, int count, Work work) {
  for (unsigned bits = lane_bits(mask); bits && __builtin_ctz(bits) < count; bits &= bits - 1)
    work(__builtin_ctz(bits));
}

// e^x for x in [-80, 80]: 2^n times a Taylor series on the remainder, within 3e-7.
static inline Floats exponential(Floats x) {
  const Floats shifted = x * 1.44269504f + kRounder;
  const Floats n = shifted - kRounder;
  const Floats r = x - n * 0.693359375f + n * 2.12194440e-4f;
  Floats series = r * (1.f / 720) + 1.f / 120;
  series = series * r + 1.f / 24;
  series = series * r + 1.f / 6;
  series = series * r + 0.5f;
  series = series * r + 1.f;
  series = series * r + 1.f;
  return (Floats)((Ints)series + ((Ints)shifted << 23));
}

// log x for normal x > 0: the exponent, plus 2 atanh((m - 1) / (m + 1)) for the mantissa m.
static inline Floats logarithm(Floats x) {
  const Ints exponent = ((Ints)x - 0x3f3504f3) >> 23;  // leaves m between 1 / sqrt 2 and sqrt 2
  const Floats m = (Floats)((Ints)x - (exponent << 23));
  const Floats z = (m - 1.f) / (m + 1.f), z2 = z * z;
  const Floats series = ((z2 * (2.f / 7) + 2.f / 5) * z2 + 2.f / 3) * z2 + 2.f;
  return __builtin_convertvector(exponent, Floats) * 0.693147181f + z * series;
}
