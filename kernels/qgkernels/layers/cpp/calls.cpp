// Binds each layer's kernel to its arrays.
#include "calls.h"

#include <algorithm>
#include <map>

#include "arguments.h"
#include "glue.h"
#include "recurrence.h"

namespace {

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

Run dot_attend(const Layers* layers, Arguments& given) {
  Attention a{};
  int &k = a.queries = kAny, &s = a.source = kAny, &size = a.size = kAny, &h = a.hidden = kAny;
  a.context = given.next("context", k, h);
  a.query = given.next("query", k, size);
  a.keys = given.next("keys", s, size);
  a.values = given.next("values", s, h);
  a.mask = given.next("mask", s);
  return [=](int rows) {
    std::vector<float> weights(long(a.queries) * a.source);
    layers->dot_attend(a, weights.data(), rows);
  };
}

Run arc_scores(const Layers* layers, Arguments& given) {
  Arcs a{};
  int &s = a.source = kAny, &size = a.size = kAny;
  a.scores = given.next("scores", s, s);
  a.child = given.next("child", s, size);
  a.parent = given.next("parent", s, size);
  a.distance = given.next("distance", s, a.distances = kAny);
  if (a.distances % 2 == 0) throw std::invalid_argument("distance has the wrong shape");
  a.lengths = given.next<int>("lengths");
  return [=](int rows) { layers->arc_scores(a, rows); };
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

Run highway(const Layers* layers, Arguments& given) {
  int k = kAny, h = kAny;
  float* out = given.next("out", k, h);
  const float *projected = given.next("projected", k, 2 * h), *x = given.next("x", k, h);
  return for_hypotheses(k, [=](long i) { layers->highway(out + i * h, projected + 2 * i * h, x + i * h, h); });
}

Run tanh(const Layers* layers, Arguments& given) {
  int k = kAny, h = kAny;
  float* out = given.next("out", k, h);
  const float* x = given.next("x", k, h);
  return for_hypotheses(k, [=](long i) { layers->tanh(out + i * h, x + i * h, h); });
}

Run maxout(const Layers* layers, Arguments& given) {
  int k = kAny, h = kAny;
  float* out = given.next("out", k, h);
  const float* halves = given.next("halves", k, 2 * h);
  return for_hypotheses(k, [=](long i) { layers->maxout(out + i * h, halves + 2 * i * h, h); });
}

Run sigmoid(const Layers* layers, Arguments& given) {
  int k = kAny;
  float* prob = given.next("prob", k);
  const float* logit = given.next("logit", k, 1);
  return [=](int rows) { layers->sigmoid(prob, logit, rows * k); };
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
                std::vector<Constant> constants) {
  static const std::map<std::string, Run (*)(const Layers*, Arguments&)> binders = {
      {"attend", attend}, {"dot_attend", dot_attend}, {"arc_scores", arc_scores}, {"feed", feed},
      {"lstm", lstm},     {"gru", gru},               {"highway", highway},       {"maxout", maxout},
      {"tanh", tanh},     {"sigmoid", sigmoid},       {"split", split},           {"concat", concat},
  };
  Arguments given{std::move(tensors), std::move(constants)};
  const auto binder = binders.find(name);
  const bool is_glue = binder == binders.end();
  return given.call(is_glue ? bind_glue(name, level.layers, given) : binder->second(level.layers, given));
}

Call bind_matmul(std::vector<Tensor> tensors, SharedMatrix matrix) {
  Arguments given{std::move(tensors), {}};
  int k = kAny;
  float* out = given.next("out", k, matrix->columns());
  std::vector<const float*> inputs;
  for (int p = 0; p < matrix->parts(); ++p) inputs.push_back(given.next("part", k, matrix->width(p)));
  return given.call([=](int rows) { matrix->multiply(out, inputs.data(), rows * k); });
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
