// Matrix products on packed weights. Compiled once per instruction set.
//
// Every output is summed in the same order whatever tile it falls in, so a row's result does not
// depend on its neighbours.
#include "layers.h"
#include "../../cpp/simd.h"

#if defined(__SSE2__)
#include <immintrin.h>
#endif

namespace {

constexpr int kWidth = 2 * kLanes;
constexpr int kBlock = 120;  // input rows that stay in the second-level cache while the panels pass
constexpr int kAhead = 1024;  // how many weights ahead to prefetch

template <int kRows, int kVectors>
inline void add_to_outputs(const Product& a, int row, int column, const Floats (&sums)[kRows][kVectors]) {
  const long columns = a.columns;
  const int left = columns - column, *next = a.next;
  float* const outputs = a.out + column;
  const float* const bias = a.bias ? a.bias + column : nullptr;
  for (int r = 0; r < kRows; ++r) {
    long at = a.first[row + r];
    do {
      float* out = outputs + at * columns;
      const float* so_far = bias ? bias : out;
      if (left >= kVectors * kLanes) {
        for (int v = 0; v < kVectors; ++v) store(out + v * kLanes, load(so_far + v * kLanes) + sums[r][v]);
      } else {
        for (int i = 0; i < left; ++i) out[i] = so_far[i] + sums[r][i / kLanes][i % kLanes];
      }
    } while ((at = next[at]) >= 0);
  }
}

// A tile is kRows by kVectors, which span one panel or two.
struct FloatTile {
  static constexpr int kMostRows = 6;  // 12 sums, 2 weights and an input fill AVX2's registers

  template <int kRows, int kVectors>
  static void run(const Product& a, int row, int column) {
    const long depth = a.depth;
    const float* weights = static_cast<const float*>(a.panels) + column * depth;
    const float* inputs[kRows];
    Floats sums[kRows][kVectors];
    for (int r = 0; r < kRows; ++r) {
      inputs[r] = static_cast<const float*>(a.inputs[row + r]);
      for (int v = 0; v < kVectors; ++v) sums[r][v] = Floats{};
    }
#pragma GCC unroll 2
    for (long k = 0; k < depth; ++k, weights += kWidth) {
      Floats w[kVectors];
      for (int v = 0; v < kVectors; ++v) {
        const float* from = weights + v / 2 * kWidth * depth + v % 2 * kLanes;
        if (v % 2 == 0) __builtin_prefetch(from + kAhead);
        w[v] = pinned(load(from));
      }
      for (int r = 0; r < kRows; ++r) {
        const Floats x = splat(inputs[r][k]);
        for (int v = 0; v < kVectors; ++v) sums[r][v] += x * w[v];
      }
    }
    Floats done[kRows][kVectors];  // a copy, so that `sums` never needs an address
    for (int r = 0; r < kRows; ++r)
      for (int v = 0; v < kVectors; ++v) done[r][v] = sums[r][v];
    add_to_outputs(a, row, column, done);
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

  template <int kRows, int kVectors>
  static void run(const Product& a, int row, int column) {
    const long depth = a.depth;
    const char* weights = static_cast<const char*>(a.panels) + column * depth;
    const char* inputs[kRows];
    Ints sums[kRows][kVectors];
    for (int r = 0; r < kRows; ++r) {
      inputs[r] = static_cast<const char*>(a.inputs[row + r]);
      for (int v = 0; v < kVectors; ++v) sums[r][v] = load_as<Ints>(a.offsets + column + v * kLanes);
    }
#pragma GCC unroll 2
    for (long k = 0; k < depth; k += kGroup, weights += kGroup * kWidth) {
      Ints w[kVectors];
      for (int v = 0; v < kVectors; ++v)
        w[v] = pinned(load_as<Ints>(weights + v / 2 * kWidth * depth + v % 2 * sizeof(Ints)));
      for (int r = 0; r < kRows; ++r) {
        const Ints x = load_as<int>(inputs[r] + k) + Ints{};
        for (int v = 0; v < kVectors; ++v) sums[r][v] = add_dots(sums[r][v], x, w[v]);
      }
    }
    Floats done[kRows][kVectors];
    for (int r = 0; r < kRows; ++r)
      for (int v = 0; v < kVectors; ++v) {
        const Floats scale = a.input_scales[row + r] * load(a.scales + column + v * kLanes);
        done[r][v] = pinned(__builtin_convertvector(sums[r][v], Floats) * scale);
      }
    add_to_outputs(a, row, column, done);
  }
};

template <class Tile, int kRows, int kVectors>
void run_tile(const Product& a, int row, int rows, int column) {
  if (rows == kRows) return Tile::template run<kRows, kVectors>(a, row, column);
  if constexpr (kRows > 1) run_tile<Tile, kRows - 1, kVectors>(a, row, rows, column);
}

// A panel of weights stays in the first-level cache while a block of rows passes through it.
template <class Tile>
void multiply(const Product& a) {
  constexpr int kMost = Tile::kMostRows;
  if (a.count <= 2) {  // one panel would give too few sums to keep the pipelines busy
    for (int column = 0; column < a.columns; column += 2 * kWidth) run_tile<Tile, 2, 4>(a, 0, a.count, column);
    return;
  }
  for (int block = 0; block < a.count;) {
    const int end = a.count - block < 3 * kBlock / 2 ? a.count : block + kBlock;
    for (int column = 0; column < a.columns; column += kWidth)
      for (int row = block; row < end;) {
        const int left = end - row;  // the last two tiles share what is left, since a thin one is slow
        const int rows = left >= 2 * kMost ? kMost : left > kMost ? (left + 1) / 2 : left;
        for (int r = row; r < row + rows; ++r) __builtin_prefetch(a.out + long(a.first[r]) * a.columns + column, 1);
        run_tile<Tile, kMost, 2>(a, row, rows, column);
        row += rows;
      }
    block = end;
  }
}

float quantise(unsigned char* __restrict to, const float* from, int count, float limit) {
  Floats sizes = splat(1e-8f);
  for_vectors(count, [&](int i, int left) {
    const Floats x = load(from + i, left, 0);
    sizes = larger(sizes, larger(x, -x));
  });
  const float largest_size = largest(sizes), top = largest_size < limit ? largest_size : limit;
  const float factor = kInputLevels / top;
  for (int i = 0; i < count; ++i) {
    float x = from[i] * factor;
    x = x < kInputLevels ? x : kInputLevels;
    x = x > -kInputLevels ? x : -kInputLevels;
    to[i] = int(x + kRounder) - int(kRounder) + kInputZero;
  }
  return 1 / factor;
}

}  // namespace

const Products QG_LEVEL::products = {kWidth, multiply<FloatTile>, multiply<IntegerTile>, quantise};
