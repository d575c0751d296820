// INT8 matmul on packed weights. Compiled once per instruction set, and again for its dot product.
#include "../../cpp/kernels.h"
#include "tiles.h"

namespace {

#if defined(__AVX512VNNI__) || defined(__AVXVNNI__) || defined(__ARM_FEATURE_DOTPROD)
constexpr int kWeightLevels = 127, kTileRows = 6;
#else
// Pairs of products are added in 16 bits, where 2 x 255 x 63 fits, and that takes registers too.
constexpr int kWeightLevels = 63, kTileRows = kRegisters == 32 ? 5 : 4;
#endif

#if defined(__ARM_FEATURE_DOTPROD)
constexpr int kInputZero = 0;  // Arm multiplies signed bytes by signed, and x86 unsigned by signed
#else
constexpr int kInputZero = 128;
#endif

// Adds to each lane the dot product of its four input bytes and four weight bytes.
inline Ints add_dots(Ints sums, Ints inputs, Ints weights) {
#if defined(__AVX512VNNI__)
  asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));  // GCC's intrinsic copies each sum
  return sums;
#elif defined(__AVXVNNI__)
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(inputs), "x"(weights));
  return sums;
#elif defined(__AVX512BW__)
  const __m512i pairs = _mm512_maddubs_epi16((__m512i)inputs, (__m512i)weights);
  return pinned(sums + (Ints)_mm512_madd_epi16(pairs, _mm512_set1_epi16(1)));
#elif defined(__AVX2__)
  const __m256i pairs = _mm256_maddubs_epi16((__m256i)inputs, (__m256i)weights);
  return pinned(sums + (Ints)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
#elif defined(__ARM_FEATURE_DOTPROD)
  return (Ints)vdotq_s32((int32x4_t)sums, (int8x16_t)inputs, (int8x16_t)weights);
#else
  using Shorts = short __attribute__((vector_size(4 * kLanes)));
  using Words = unsigned short __attribute__((vector_size(4 * kLanes)));
  using Unsigned = unsigned __attribute__((vector_size(4 * kLanes)));
  const Words x = (Words)inputs, w = (Words)weights;
  const Shorts pairs = (Shorts)(x & 255) * ((Shorts)(w << 8) >> 8) + (Shorts)(x >> 8) * ((Shorts)w >> 8);
  return sums + ((Ints)((Unsigned)pairs << 16) >> 16) + ((Ints)pairs >> 16);
#endif
}

// A tile is kRows by kVectors, which span one panel or two.
struct Tile {
  static constexpr int kMostRows = kTileRows;

  template <int kRows, int kVectors>
  static void run(const Matmul& shared, int row, int column) {
    const long depth = shared.depth;
    const char* weights = static_cast<const char*>(shared.panels) + column * depth;
    const char* inputs[kRows];
    Ints sums[kRows][kVectors];
    QG_UNROLL for (int r = 0; r < kRows; ++r) {
      inputs[r] = static_cast<const char*>(shared.inputs[row + r]);
      QG_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = load_as<Ints>(shared.offsets + column + v * kLanes);
    }
    for (long k = 0; k < depth; k += kGroup, weights += kGroup * kPanelWidth) {
      Ints w[kVectors];
      QG_UNROLL for (int v = 0; v < kVectors; ++v)
        w[v] = pinned(load_as<Ints>(weights + v / 2 * kPanelWidth * depth + v % 2 * sizeof(Ints)));
      QG_UNROLL for (int r = 0; r < kRows; ++r) {
        const Ints x = load_as<int>(inputs[r] + k) + Ints{};
        QG_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = add_dots(sums[r][v], x, w[v]);
      }
    }
    const Matmul a = shared;  // a copy, which the stores below cannot alias
    QG_UNROLL for (int r = 0; r < kRows; ++r) {
      Floats scaled[kVectors];
      QG_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Floats scale = a.input_scales[row + r] * load(a.scales + column + v * kLanes);
        scaled[v] = pinned(__builtin_convertvector(sums[r][v], Floats) * scale);
      }
      add_to_outputs(a, row + r, column, scaled);
    }
  }
};

// Stores the low byte of each lane. On x86, GCC would move the lanes one by one.
inline void store_bytes(char* to, Ints x) {
#if defined(__AVX512F__)
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm512_maskz_cvtepi32_epi8(-1, (__m512i)x));
#elif defined(__AVX2__)
  const __m256i halves = _mm256_shuffle_epi8((__m256i)x, _mm256_set1_epi32(0x0c080400));
  const int words[] = {_mm256_extract_epi32(halves, 0), _mm256_extract_epi32(halves, 4)};
  __builtin_memcpy(to, words, sizeof words);
#else
  using Bytes = char __attribute__((vector_size(kLanes)));
  const Bytes bytes = __builtin_convertvector(x, Bytes);
  __builtin_memcpy(to, &bytes, sizeof bytes);
#endif
}

__attribute__((flatten)) float quantise(char* to, const float* from, int count, float limit) {
  Floats sizes = splat(1e-8f);
  for_vectors(count, [&](int i, int left) { sizes = larger(sizes, magnitude(load(from + i, left, 0))); });
  const float size = largest(sizes), factor = kInputLevels / (size < limit ? size : limit);
  for_vectors(count, [=](int i, int left) {
    const Floats x = pinned(load(from + i, left, 0) * factor);
    const Floats clipped = larger(smaller(x, splat(kInputLevels)), splat(-kInputLevels));
    store_bytes(to + i, (Ints)(clipped + (kRounder + kInputZero)));  // the mantissa ends in the whole number
  });
  return 1 / factor;
}

}  // namespace

const Int8Matmul QG_LEVEL::int8_matmul = {kPanelWidth, kInputZero, kWeightLevels, multiply<Tile>, quantise};
