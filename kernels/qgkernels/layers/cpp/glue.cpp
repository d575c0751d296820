#include "glue.h"

#include <algorithm>
#include <cstdint>
#include <map>

#include "../../search/beams.h"

namespace {

// An embedding table, which stays in FP16 since a batch reads few of its rows.
struct Table {
  const std::uint16_t* values;
  int rows, width;

  explicit Table(const Constant& array) {
    const nanobind::dlpack::dtype half{std::uint8_t(nanobind::dlpack::dtype_code::Float), 16, 1};
    if (array.dtype() != half) throw std::invalid_argument("table has the wrong type");
    if (array.ndim() != 2 || !array.size()) throw std::invalid_argument("table has the wrong shape");
    values = static_cast<const std::uint16_t*>(array.data()), rows = array.shape(0), width = array.shape(1);
  }

  const std::uint16_t* row(int id) const { return values + long(std::clamp(id, 0, rows - 1)) * width; }
  void prefetch(int id) const {
    for (int i = 0; i < width; i += 32) __builtin_prefetch(row(id) + i);
  }
};

// The next array as [B, S, columns]. One column may come as [B, S].
int* next_columns(Arguments& given, const char* name, int& s, int columns) {
  const bool flat = columns == 1 && given.left() && given.tensors[given.taken].ndim() == 2;
  return flat ? given.next<int>(name, s) : given.next<int>(name, s, columns);
}

// Runs `work(i, b, t)` for each of the s positions of every row b, where i counts them all.
template <class Work>
Run for_positions(int s, Work work) {
  return [=](int rows) {
    for (long b = 0; b < rows; ++b)
      for (int t = 0; t < s; ++t) work(b * s + t, b, t);
  };
}

template <class Work>
Run for_rows(Work work) {
  return for_hypotheses(1, work);
}

Run embed(const Layers* layers, Arguments& given) {
  constexpr int kAhead = 3;
  const std::vector<Table> tables(given.constants.begin(), given.constants.end());
  int s = kAny, width = 0, columns = tables.size();
  for (const Table& table : tables) width += table.width;
  float* out = given.next("out", s, width);
  const int* ids = next_columns(given, "ids", s, columns);
  return for_positions(s, [=](long i, long, int t) {
    if (t + kAhead < s) tables[0].prefetch(ids[(i + kAhead) * columns]);  // the words, whose table is large
    float* to = out + i * width;
    for (int column = 0; column < columns; ++column) {
      const Table& table = tables[column];
      layers->widen(to, table.row(ids[i * columns + column]), table.width);
      to += table.width;
    }
  });
}

Run embed_mean(const Layers* layers, Arguments& given) {
  if (given.constants.empty()) throw std::invalid_argument("table is missing");
  const Table table(given.constants[0]);
  int s = kAny, words = kAny, h = table.width;
  float* out = given.next("out", s, h);
  const int* ids = given.next<int>("ids", s, words);
  const auto row = std::make_shared<std::vector<float>>(h);
  return for_positions(s, [=](long i, long, int) {
    float* mean = out + i * h;
    std::fill_n(mean, h, 0.f);
    int count = 0;
    for (const int* id = ids + i * words; id < ids + (i + 1) * words; ++id) {
      if (*id <= kPad) continue;
      layers->widen(row->data(), table.row(*id), h);
      std::transform(mean, mean + h, row->data(), mean, std::plus<>());
      ++count;
    }
    for (int j = 0; j < h; ++j) mean[j] /= std::max(count, 1);
  });
}

Run padding_mask(const Layers*, Arguments& given) {
  int s = kAny;
  float* mask = given.next("mask", s);
  const int* lengths = given.next<int>("lengths");
  return for_positions(s, [=](long i, long b, int t) { mask[i] = t < lengths[b] ? 0 : kMasked; });
}

Run mask_ids(const Layers*, Arguments& given) {
  int s = kAny;
  int* out = given.next<int>("out", s);
  const int *ids = given.next<int>("ids", s), *lengths = given.next<int>("lengths");
  return for_positions(s, [=](long i, long b, int t) { out[i] = t < lengths[b] ? ids[i] : kPad; });
}

Run span(const Layers*, Arguments& given) {
  int e = kAny;
  int *starts = given.next<int>("starts"), *lengths = given.next<int>("lengths");
  const int* run = given.next<int>("run", e);
  return for_rows([=](long b) {
    starts[b] = run[b * e];
    lengths[b] = std::count_if(run + b * e, run + (b + 1) * e, [](int position) { return position >= 0; });
  });
}

Run zeros(const Layers*, Arguments& given) {
  int k = kAny, h = kAny;
  const bool flat = given.left() && given.tensors[0].ndim() == 2;
  float* out = flat ? given.next("out", k) : given.next("out", k, h);
  const long size = flat ? k : long(k) * h;
  return [=](int rows) { std::fill_n(out, rows * size, 0.f); };
}

Run relu(const Layers*, Arguments& given) {
  int s = kAny, h = kAny;
  float* out = given.next("out", s, h);
  const float* x = given.next("x", s, h);
  return [=](int rows) { std::transform(x, x + long(rows) * s * h, out, [](float v) { return v < 0 ? 0 : v; }); };
}

Run add(const Layers*, Arguments& given) {
  int s = kAny, h = kAny;
  float* out = given.next("out", s, h);
  const float *x = given.next("x", s, h), *y = given.next("y", s, h);
  return [=](int rows) { std::transform(x, x + long(rows) * s * h, y, out, std::plus<>()); };
}

Run scale(const Layers*, Arguments& given) {
  int s = kAny, h = kAny;
  float* out = given.next("out", s, h);
  const float *x = given.next("x", s, h), *factors = given.next("factors", s);
  return for_positions(s, [=](long i, long, int) {
    std::transform(x + i * h, x + (i + 1) * h, out + i * h, [factor = factors[i]](float v) { return v * factor; });
  });
}

Run take(const Layers*, Arguments& given) {
  int count = kAny, s = kAny, h = kAny;
  float* out = given.next("out", count, h);
  const float* sequence = given.next("sequence", s, h);
  const int* index = given.next<int>("index", count);
  return for_positions(count, [=](long i, long b, int) {
    std::copy_n(sequence + (b * s + std::clamp(index[i], 0, s - 1)) * h, h, out + i * h);
  });
}

Run last_state(const Layers*, Arguments& given) {
  int s = kAny, h = kAny;
  float* out = given.next("out", 1, h);
  const float* states = given.next("states", s, h);
  const int* lengths = given.next<int>("lengths");
  return for_rows([=](long b) { std::copy_n(states + (b * s + std::clamp(lengths[b], 1, s) - 1) * h, h, out + b * h); });
}

Run answer_mean(const Layers*, Arguments& given) {
  int s = kAny, h = kAny, columns = kAny;
  float* out = given.next("out", 1, h);
  const float* states = given.next("states", s, h);
  const int *tags = given.next<int>("tags", s, columns), *lengths = given.next<int>("lengths");
  return for_rows([=](long b) {
    float* mean = out + b * h;
    std::fill_n(mean, h, 0.f);
    int count = 0;
    for (long i = b * s; i < b * s + std::min(lengths[b], s); ++i) {
      if (tags[i * columns] <= 0) continue;
      std::transform(mean, mean + h, states + i * h, mean, std::plus<>());
      ++count;
    }
    for (int j = 0; j < h; ++j) mean[j] /= std::max(count, 1);
  });
}

Run neighbours(const Layers*, Arguments& given) {
  int s = kAny, h = kAny;
  float *before = given.next("before", s, h), *after = given.next("after", s, h);
  const float* x = given.next("x", s, h);
  return for_positions(s, [=](long i, long b, int t) {
    std::copy_n(x + (b * s + (t + s - 1) % s) * h, h, before + i * h);
    std::copy_n(x + (b * s + (t + 1) % s) * h, h, after + i * h);
  });
}

Run alternate(const Layers*, Arguments& given) {
  int s = kAny, h = kAny;
  float* out = given.next("out", s, h);
  const float *even = given.next("even", s, h), *odd = given.next("odd", s, h);
  return for_positions(s, [=](long i, long, int t) { std::copy_n((t % 2 ? odd : even) + i * h, h, out + i * h); });
}

Run argmax(const Layers* layers, Arguments& given) {
  int s = kAny;
  const int columns = int(given.left()) - 1;
  int* out = next_columns(given, "out", s, columns);
  std::vector<std::pair<const float*, int>> kinds;  // scores, and how many a position has
  while (given.left()) {
    int width = kAny;
    const float* scores = given.next("scores", s, width);
    kinds.emplace_back(scores, width);
  }
  return for_positions(s, [=](long i, long, int) {
    int* best = out + i * columns;
    for (const auto& [scores, width] : kinds) *best++ = layers->argmax(scores + i * width, width);
  });
}

}  // namespace

Run bind_glue(const std::string& name, const Layers* layers, Arguments& given) {
  static const std::map<std::string, Run (*)(const Layers*, Arguments&)> binders = {
      {"embed", embed},           {"embed_mean", embed_mean}, {"padding_mask", padding_mask},
      {"mask_ids", mask_ids},     {"span", span},             {"zeros", zeros},
      {"relu", relu},             {"add", add},               {"scale", scale},
      {"take", take},             {"last_state", last_state}, {"answer_mean", answer_mean},
      {"neighbours", neighbours}, {"alternate", alternate},   {"argmax", argmax},
  };
  return binders.at(name)(layers, given);
}
