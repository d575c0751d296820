// Matrix products on packed weights. Compiled once per instruction set.
//
// Every output is summed in the same order whatever tile it falls in, so a row's result does not
// depend on its neighbours.
#include "layers.h"
#include "simd.h"

#if defined(__SSE2__)
#include <immintrin.h>
#endif

namespace {

constexpr int kWidth = 2 * kLanes;
constexpr int kBlock = 120;  // input rows that stay in the second-level cache while the panels pass
constexpr int kLine = 64;

template <int kRows>
void add_to_outputs(const Product& a, int row, int column, const Floats (&sums)[kRows][2]) {
  const int left = a.columns - column;
  for (int r = 0; r < kRows; ++r)
    for (long at = a.first[row + r]; at >= 0; at = a.next[at]) {
      float* out = a.out + at * a.columns + column;
      const float* so_far = a.bias ? a.bias + column : out;
      if (left >= kWidth) {
        for (int v = 0; v < 2; ++v) store(out + v * kLanes, load(so_far + v * kLanes) + sums[r][v]);
      } else {
        for (int i = 0; i < left; ++i) out[i] = so_far[i] + sums[r][i / kLanes][i % kLanes];
      }
    }
}

struct FloatTile {
  static constexpr int kMostRows = 6;  // 12 sums, 2 weights and an input fill AVX2's registers

  template <int kRows>
  static void run(const Product& a, int row, int column) {
    const float* weights = static_cast<const float*>(a.panels) + long(column) * a.depth;
    const float* inputs[kRows];
    Floats sums[kRows][2];
    for (int r = 0; r < kRows; ++r) {
      inputs[r] = static_cast<const float*>(a.inputs[row + r]);
      sums[r][0] = sums[r][1] = Floats{};
    }
#pragma GCC unroll 2
    for (long k = 0; k < a.depth; ++k, weights += kWidth) {
      __builtin_prefetch(weights + 16 * kLine);
      const Floats low = pinned(load(weights)), high = pinned(load(weights + kLanes));
      for (int r = 0; r < kRows; ++r) {
        const Floats x = splat(inputs[r][k]);
        sums[r][0] += x * low, sums[r][1] += x * high;
      }
    }
    Floats done[kRows][2];  // a copy, so that `sums` never needs an address
    for (int r = 0; r < kRows; ++r) done[r][0] = sums[r][0], done[r][1] = sums[r][1];
    add_to_outputs<kRows>(a, row, column, done);
  }
};

// Adds to each lane the four products of its unsigned input bytes and signed weight bytes.
Ints add_dots(Ints sums, Ints inputs, Ints weights) {
#if defined(__AVX512VNNI__)
  return (Ints)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)inputs, (__m512i)weights);
#elif defined(__AVX2__) && !defined(__AVX512F__)
  const __m256i pairs = _mm256_maddubs_epi16((__m256i)inputs, (__m256i)weights);
  return pinned(sums + (Ints)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
#else
  using Shorts = short __attribute__((vector_size(4 * kLanes)));
  using Words = unsigned short __attribute__((vector_size(4 * kLanes)));
  using Unsigned = unsigned __attribute__((vector_size(4 * kLanes)));
  const Words x = (Words)inputs, w = (Words)weights;
  const Shorts pairs = (Shorts)(x & 255) * ((Shorts)(w << 8) >> 8) + (Shorts)(x >> 8) * ((Shorts)w >> 8);
  return sums + ((Ints)((Unsigned)pairs << 16) >> 16) + ((Ints)pairs >> 16);
#endif
}

struct IntegerTile {
  static constexpr int kMostRows = 4;

  template <int kRows>
  static void run(const Product& a, int row, int column) {
    const char* weights = static_cast<const char*>(a.panels) + long(column) * a.depth;
    const char* inputs[kRows];
    Ints sums[kRows][2];
    for (int r = 0; r < kRows; ++r) {
      inputs[r] = static_cast<const char*>(a.inputs[row + r]);
      for (int v = 0; v < 2; ++v) sums[r][v] = load_as<Ints>(a.offsets + column + v * kLanes);
    }
#pragma GCC unroll 2
    for (long k = 0; k < a.depth; k += kGroup, weights += kGroup * kWidth) {
      const Ints low = pinned(load_as<Ints>(weights)), high = pinned(load_as<Ints>(weights + sizeof(Ints)));
      for (int r = 0; r < kRows; ++r) {
        const Ints x = load_as<int>(inputs[r] + k) + Ints{};
        sums[r][0] = add_dots(sums[r][0], x, low), sums[r][1] = add_dots(sums[r][1], x, high);
      }
    }
    Floats done[kRows][2];
    for (int r = 0; r < kRows; ++r)
      for (int v = 0; v < 2; ++v)
        done[r][v] = pinned(__builtin_convertvector(sums[r][v], Floats) * load(a.scales + column + v * kLanes));
    add_to_outputs<kRows>(a, row, column, done);
  }
};

template <class Tile, int kRows = Tile::kMostRows>
void run_tile(const Product& a, int row, int rows, int column) {
  if (rows == kRows) return Tile::template run<kRows>(a, row, column);
  if constexpr (kRows > 1) run_tile<Tile, kRows - 1>(a, row, rows, column);
}

// A panel of weights stays in the first-level cache while a block of rows passes through it.
template <class Tile>
void multiply(const Product& a) {
  constexpr int kMost = Tile::kMostRows;
  for (int block = 0; block < a.count;) {
    const int end = a.count - block < 3 * kBlock / 2 ? a.count : block + kBlock;
    for (int column = 0; column < a.columns; column += kWidth)
      for (int row = block; row < end;) {
        const int left = end - row;  // the last two tiles share what is left, since a thin one is slow
        const int rows = left >= 2 * kMost ? kMost : left > kMost ? (left + 1) / 2 : left;
        for (int r = row; r < row + rows; ++r) __builtin_prefetch(a.out + long(a.first[r]) * a.columns + column, 1);
        run_tile<Tile>(a, row, rows, column);
        row += rows;
      }
    block = end;
  }
}

void quantise(unsigned char* __restrict to, const float* from, int count, float scale) {
  for (int i = 0; i < count; ++i) {
    float x = from[i] * scale;
    x = x < kInputLevels ? x : kInputLevels;
    x = x > -kInputLevels ? x : -kInputLevels;
    to[i] = int(x + kRounder) - int(kRounder) + kInputZero;
  }
}

}  // namespace

const Products QG_LEVEL::products = {kWidth, multiply<FloatTile>, multiply<IntegerTile>, quantise};
