// Checks a layer's arrays, so that the kernels can take raw pointers.
#include "calls.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

#include "recurrence.h"

namespace {

using Run = std::function<void(int)>;
constexpr int kAny = -1;

// A size that is kAny takes the value that it meets; any other must match.
template <class T, class... Sizes>
T* checked(const char* name, const Tensor& tensor, Sizes&&... sizes) {
  std::size_t axis = 0;
  const auto fits = [&](int& size) {
    const long found = tensor.shape(axis++);
    if (size == kAny) size = found;
    return found > 0 && size == found;
  };
  if (tensor.dtype() != nanobind::dtype<T>()) throw std::invalid_argument(std::string(name) + " has the wrong type");
  if (tensor.ndim() != sizeof...(sizes) || !(fits(sizes) && ...))
    throw std::invalid_argument(std::string(name) + " has the wrong shape");
  return static_cast<T*>(tensor.data());
}

struct Arguments {
  std::vector<Tensor> tensors;
  std::optional<Tensor> fixed;
  std::size_t taken = 0;
  int rows = kAny;

  std::size_t left() const { return tensors.size() - taken; }

  template <class T = float, class... Sizes>
  T* next(const char* name, Sizes&&... sizes) {
    if (!left()) throw std::invalid_argument(std::string(name) + " is missing");
    return checked<T>(name, tensors[taken++], rows, sizes...);
  }

  template <class... Sizes>
  const float* constant(const char* name, Sizes&&... sizes) {
    if (!fixed) throw std::invalid_argument(std::string(name) + " is missing");
    return checked<float>(name, *fixed, sizes...);
  }

  Call call(Run run) {
    if (left()) throw std::invalid_argument("a layer was given too many arrays");
    if (fixed) tensors.push_back(*fixed);
    return {std::move(run), rows, std::move(tensors)};
  }
};

// Runs `work(i)` for each of the k hypotheses of every row.
template <class Work>
Run for_hypotheses(int k, Work work) {
  return [=](int rows) {
    for (long i = 0; i < long(rows) * k; ++i) work(i);
  };
}

Run attend(const Layers* layers, Arguments& given) {
  Attention a{};
  int &k = a.queries = kAny, &s = a.source = kAny, &size = a.size = kAny, &h = a.hidden = kAny;
  a.context = given.next("context", k, h);
  a.weights = given.next("weights", k, s);
  a.query = given.next("query", k, size);
  a.keys = given.next("keys", s, size);
  a.values = given.next("values", s, h);
  a.mask = given.next("mask", s);
  if (given.left()) a.coverage = given.next("coverage", k, s);
  a.score = given.constant("vectors", a.coverage ? 2 : 1, size);
  a.coverage_weight = a.coverage ? a.score + size : a.score;  // any numbers will do, times no coverage
  return [=](int rows) { layers->attend(a, rows); };
}

Run feed(const Layers* layers, Arguments& given) {
  Feed a{};
  a.table = given.constant("table", a.words = kAny, a.size = kAny);
  if (a.words <= kUnknown) throw std::invalid_argument("table has the wrong shape");
  a.fed = given.next("fed", a.queries = kAny, a.size);
  a.tokens = given.next<int>("tokens", a.queries);
  if (given.left()) {
    a.ids = given.next<int>("ids", a.source = kAny);
    a.reads = given.next("reads", a.source, a.size);
  }
  return [=](int rows) { layers->feed(a, rows); };
}

Run lstm(const Layers* layers, Arguments& given) {
  int k = kAny, h = kAny;
  float *next_hidden = given.next("next_hidden", k, h), *next_cell = given.next("next_cell", k, h);
  const float *gates = given.next("gates", k, 4 * h), *cell = given.next("cell", k, h);
  return for_hypotheses(k, [=](long i) {
    layers->lstm(next_hidden + i * h, next_cell + i * h, gates + 4 * i * h, nullptr, cell + i * h, h);
  });
}

Run gru(const Layers* layers, Arguments& given) {
  int k = kAny, h = kAny;
  float* next_hidden = given.next("next_hidden", k, h);
  const float *fresh = given.next("new", k, 3 * h), *old = given.next("old", k, 3 * h);
  const float* hidden = given.next("hidden", k, h);
  return for_hypotheses(
      k, [=](long i) { layers->gru(next_hidden + i * h, fresh + 3 * i * h, old + 3 * i * h, hidden + i * h, h); });
}

Run maxout(const Layers*, Arguments& given) {
  int k = kAny, h = kAny;
  float* out = given.next("out", k, h);
  const float* halves = given.next("halves", k, 2 * h);
  return for_hypotheses(k, [=](long i) {
    const float* low = halves + 2 * i * h;
    std::transform(low, low + h, low + h, out + i * h, [](float x, float y) { return x > y ? x : y; });
  });
}

Run sigmoid(const Layers*, Arguments& given) {
  int k = kAny;
  float* prob = given.next("prob", k);
  const float* logit = given.next("logit", k, 1);
  return for_hypotheses(k, [=](long i) { prob[i] = 1 / (1 + std::exp(-logit[i])); });
}

struct Columns {
  float* data;
  int width, start;
};

// The next `count` arrays, side by side; `total` becomes their width.
std::vector<Columns> side_by_side(Arguments& given, long count, int& k, int& total) {
  std::vector<Columns> parts;
  for (total = 0; count > 0; --count) {
    int width = kAny;
    float* data = given.next("part", k, width);
    parts.push_back({data, width, total});
    total += width;
  }
  return parts;
}

Run split(const Layers*, Arguments& given) {
  int k = kAny, total;
  const auto parts = side_by_side(given, given.left() - 1, k, total);
  const float* whole = given.next("whole", k, total);
  return for_hypotheses(k, [=](long i) {
    for (const Columns& part : parts) std::copy_n(whole + i * total + part.start, part.width, part.data + i * part.width);
  });
}

Run concat(const Layers*, Arguments& given) {
  int k = kAny, width = kAny, total;
  float* whole = given.next("whole", k, width);
  const auto parts = side_by_side(given, given.left(), k, total);
  if (total != width) throw std::invalid_argument("whole has the wrong shape");
  return for_hypotheses(k, [=](long i) {
    for (const Columns& part : parts) std::copy_n(part.data + i * part.width, part.width, whole + i * total + part.start);
  });
}

}  // namespace

Call bind_layer(const Level& level, const std::string& name, std::vector<Tensor> tensors,
                std::optional<Tensor> constant) {
  static const std::map<std::string, Run (*)(const Layers*, Arguments&)> binders = {
      {"attend", attend}, {"feed", feed},     {"lstm", lstm},   {"gru", gru},
      {"maxout", maxout}, {"sigmoid", sigmoid}, {"split", split}, {"concat", concat},
  };
  Arguments given{std::move(tensors), std::move(constant)};
  return given.call(binders.at(name)(level.layers, given));
}

Call bind_matmul(std::vector<Tensor> tensors, SharedMatrix matrix) {
  Arguments given{std::move(tensors), {}};
  int k = kAny;
  float* out = given.next("out", k, matrix->columns());
  std::vector<const float*> inputs;
  for (int p = 0; p < matrix->parts(); ++p) inputs.push_back(given.next("part", k, matrix->width(p)));
  return given.call([=](int rows) { matrix->multiply(out, inputs, rows * k); });
}

Call bind_bilstm(const Level& level, std::vector<Tensor> tensors, SharedMatrix forward, SharedMatrix backward) {
  Arguments given{std::move(tensors), {}};
  Recurrence a{};
  const int h = a.hidden = forward->width(0);
  for (const SharedMatrix& matrix : {forward, backward})
    if (matrix->parts() != 1 || matrix->width(0) != h || matrix->columns() != 4 * h)
      throw std::invalid_argument("a recurrent matrix has the wrong shape");
  a.states = given.next("states", a.span = kAny, 2 * h);
  a.gates = given.next("gates", a.source = kAny, 8 * h);
  a.lengths = given.next<int>("lengths");
  if (given.left()) a.starts = given.next<int>("starts");
  return given.call([=, layers = level.layers](int rows) {
    bilstm(a, *layers, *forward, 0, rows);
    bilstm(a, *layers, *backward, 1, rows);
  });
}
