// The Python module.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <climits>
#include <cstddef>
#include <cstring>
#include <future>
#include <numeric>

#include "../layers/cpp/calls.h"
#include "../text/cpp/text.h"

namespace nb = nanobind;

namespace {

template <int kAxes>
using Floats = nb::ndarray<const float, nb::ndim<kAxes>, nb::c_contig, nb::device::cpu>;
using Flags = nb::ndarray<int, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// Operations of a search step, on `arrays` that beams.py has checked, in the order of its pointers.
Call bind_search(const Level& level, nb::bytes packed, std::vector<Tensor> arrays, const std::vector<int>& chosen,
                 int most_threads, int rows_per_thread) {
  Beams beams;
  if (packed.size() != sizeof beams || arrays.size() * sizeof(void*) != offsetof(Beams, width))
    throw std::invalid_argument("beams.py and beams.h differ");
  std::vector<void*> pointers;
  for (const Tensor& array : arrays) pointers.push_back(array.data());
  std::memcpy(&beams, packed.c_str(), sizeof beams);
  std::memcpy(&beams, pointers.data(), offsetof(Beams, width));
  std::vector<Operation> operations;
  for (int operation : chosen) {
    if (operation < 0 || operation >= kOperations) throw std::out_of_range("no such operation");
    operations.push_back(level.operations[operation]);
  }
  const auto run = [=](int rows) {
    const int threads = std::clamp(rows / rows_per_thread, 1, most_threads);
    // An example passes through every operation while its logits are still in cache.
    const auto run_share = [&](int share) {
      for (int row = rows * share / threads; row < rows * (share + 1) / threads; ++row)
        for (Operation operation : operations)
          if (!beams.done[row]) operation(beams, row);
    };
    // Threads last for one call, so that none spins against ONNX Runtime's or is lost in a fork.
    std::vector<std::future<void>> helpers;  // each waits for its thread when destroyed
    for (int i = 1; i < threads; ++i) helpers.push_back(std::async(std::launch::async, run_share, i));
    run_share(0);
  };
  return {run, int(arrays.at(0).shape(0)), std::vector<Constant>(arrays.begin(), arrays.end())};
}

std::shared_ptr<Matrix> pack(const Level& level, Floats<2> weight, Floats<1> bias, const std::vector<int>& widths,
                             std::optional<float> limit) {
  if (widths.empty() || *std::min_element(widths.begin(), widths.end()) < 1 || bias.shape(0) != weight.shape(0) ||
      std::accumulate(widths.begin(), widths.end(), 0UL) != weight.shape(1))
    throw std::invalid_argument("weight has the wrong shape");
  nb::gil_scoped_release released;
  return std::make_shared<Matrix>(*level.fp32_matmul, *level.int8_matmul, weight.data(), bias.data(), bias.shape(0),
                                  widths, limit.value_or(0));
}

Call chain(const std::vector<const Call*>& calls) {
  Call whole{{}, INT_MAX, {}};
  std::vector<std::function<void(int)>> runs;
  for (const Call* call : calls) {
    runs.push_back(call->run);
    whole.rows = std::min(whole.rows, call->rows);
    whole.held.insert(whole.held.end(), call->held.begin(), call->held.end());
  }
  whole.run = [runs = std::move(runs)](int rows) {
    for (const auto& run : runs) run(rows);
  };
  return whole;
}

// The twin of the loop in decoding/search.py: steps until every example is done. After each, the
// last live examples move into finished ones' rows. `carried` holds all that must move with them.
Call until_done(const Call& first, const Call& later, std::vector<Tensor> carried, Flags done) {
  Call whole = chain({&first, &later});
  carried.emplace_back(done);
  for (const Tensor& array : carried) {
    if (!array.ndim()) throw std::invalid_argument("a carried array has no rows");
    whole.rows = std::min<int>(whole.rows, array.shape(0));
    whole.held.emplace_back(array);
  }
  std::vector<std::pair<char*, std::size_t>> arrays;  // each with the bytes in a row
  for (const Tensor& array : carried)
    arrays.emplace_back(static_cast<char*>(array.data()), array.nbytes() / std::max<std::size_t>(array.shape(0), 1));
  whole.run = [arrays, is_done = done.data(), first = first.run, later = later.run](int rows) {
    for (const auto* step = &first; rows; step = &later) {
      (*step)(rows);
      const int live = std::count(is_done, is_done + rows, 0);
      for (int source = live, target = 0; source < rows; ++source) {
        if (is_done[source]) continue;
        while (!is_done[target]) ++target;
        for (auto [data, size] : arrays) std::memcpy(data + target * size, data + source * size, size);
      }
      rows = live;
    }
  };
  return whole;
}

void run(const Call& call, int rows) {
  if (rows < 0 || rows > call.rows)
    throw std::invalid_argument("cannot run " + std::to_string(rows) + " rows of " + std::to_string(call.rows));
  nb::gil_scoped_release released;
  call.run(rows);
}

}  // namespace

NB_MODULE(_native, module) {
  const auto exact = [](const char* name) { return nb::arg(name).noconvert(); };  // never a silent copy
  nb::class_<Call>(module, "Call").def("__call__", run);
  nb::class_<Matrix>(module, "Matrix");
  nb::class_<Level>(module, "Level")
      .def_ro("name", &Level::name)
      .def_prop_ro("weight_levels", [](const Level& level) { return level.int8_matmul->weight_levels; })
      .def("search", bind_search, nb::arg("packed"), exact("arrays"), nb::arg("operations"), nb::arg("threads"),
           nb::arg("rows_per_thread"))
      .def("layer", bind_layer, nb::arg("name"), exact("tensors"), exact("constants"))
      .def("bilstm", bind_bilstm, exact("tensors"), nb::arg("forward"), nb::arg("backward"))
      .def("matrix", pack, nb::arg("weight"), nb::arg("bias"), nb::arg("widths"), nb::arg("limit") = nb::none());
  module.def("matmul", bind_matmul, exact("tensors"), nb::arg("matrix"));
  module.def("chain", chain);
  module.def("until_done", until_done, nb::arg("first"), nb::arg("later"), exact("carried"), exact("done"));
  module.def("levels", levels);
  nb::class_<Lookup>(module, "Lookup").def(nb::init<nb::dict>());
  module.def("scan_tokens", scan_tokens);
  module.def("code_tokens", code_tokens, exact("ids"), nb::arg("tokens"), nb::arg("word_ids"), nb::arg("buckets"),
             nb::arg("shape_of"));
  module.def("automatic_route", automatic_route);
  module.def("fill_features", fill_features, exact("table"), nb::arg("names"), nb::arg("window"),
             nb::arg("path").none(), nb::arg("style"), nb::arg("index"), nb::arg("outputs"), nb::arg("labels"),
             nb::arg("case_of"));
  module.def("fill_rows", fill_rows, exact("table"), nb::arg("rows"));
  module.def("question_odds", question_odds);
  module.def("align", align);
  nb::set_leak_warnings(false);  // a daemon thread may hold a Call at exit
}
