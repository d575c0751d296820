// The binding: checks shapes, releases the GIL and shares rows among threads.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>
#include <future>

#include "levels.h"

namespace nb = nanobind;

namespace {

template <class T, int kAxes>
using Array = nb::ndarray<T, nb::ndim<kAxes>, nb::c_contig, nb::device::cpu>;
template <int kAxes>
using In = Array<const float, kAxes>;
using Out = Array<float, 3>;

template <class A>
void require(const char* name, const A& array, std::initializer_list<long> shape) {
  if (!std::equal(shape.begin(), shape.end(), array.shape_ptr()))
    throw std::invalid_argument(std::string(name) + " has the wrong shape");
}

void attend(const Level& level, Out context, Out weights, In<3> query, In<3> keys, In<3> values, In<2> mask,
            In<1> score, std::optional<In<3>> coverage, std::optional<In<1>> coverage_weight) {
  const int rows = query.shape(0), queries = query.shape(1), size = query.shape(2);
  const int source = values.shape(1), hidden = values.shape(2);
  if (!source || coverage.has_value() != coverage_weight.has_value())
    throw std::invalid_argument("attend needs a source, and both or neither of the coverage arrays");
  require("context", context, {rows, queries, hidden});
  require("weights", weights, {rows, queries, source});
  require("keys", keys, {rows, source, size});
  require("values", values, {rows, source, hidden});
  require("mask", mask, {rows, source});
  require("score", score, {size});
  if (coverage) {
    require("coverage", *coverage, {rows, queries, source});
    require("coverage_weight", *coverage_weight, {size});
  }
  nb::gil_scoped_release released;
  level.layers->attend({query.data(), keys.data(), values.data(), mask.data(), score.data(),
                        coverage ? coverage->data() : nullptr, coverage ? coverage_weight->data() : nullptr,
                        context.data(), weights.data(), rows, queries, source, size, hidden});
}

void recur(const Level& level, Out states, In<3> gates, Array<const int, 1> lengths, In<5> weights, In<1> bias) {
  const int rows = gates.shape(0), source = gates.shape(1), hidden = weights.shape(1) * kPanel;
  require("states", states, {rows, source, 2 * hidden});
  require("gates", gates, {rows, source, 8 * hidden});
  require("lengths", lengths, {rows});
  require("weights", weights, {2, hidden / kPanel, hidden, 4, kPanel});
  require("bias", bias, {8 * hidden});
  nb::gil_scoped_release released;
  std::vector<float> cells((rows + 1) * hidden);
  std::vector<RecurrentRow> live(rows);
  const Recurrence arguments{gates.data(), weights.data(), bias.data(), lengths.data(), states.data(),
                             cells.data(), live.data(),    rows,        source,         hidden};
  level.layers->recur(arguments, 0);
  level.layers->recur(arguments, 1);
}

// Operations of a search step, on arrays that beams.py has checked.
class Program {
 public:
  Program(const Level& level, nb::bytes packed, const std::vector<int>& operations) {
    if (packed.size() != sizeof beams_) throw std::invalid_argument("beams.py and beams.h differ");
    std::memcpy(&beams_, packed.c_str(), sizeof beams_);
    for (int operation : operations) {
      if (operation < 0 || operation >= kOperations) throw std::out_of_range("no such operation");
      operations_.push_back(level.operations[operation]);
    }
  }

  // Threads last for one call, so that none spins against ONNX Runtime's or is lost in a fork.
  void run(int rows, int threads) const {
    std::vector<std::future<void>> helpers;  // each waits for its thread when destroyed
    for (int i = 1; i < threads; ++i)
      helpers.push_back(std::async(std::launch::async, &Program::run_share, this, rows, i, threads));
    run_share(rows, 0, threads);
  }

 private:
  // An example passes through every operation while its logits are still in cache.
  void run_share(int rows, int share, int shares) const {
    for (int row = rows * share / shares; row < rows * (share + 1) / shares; ++row)
      for (Operation operation : operations_)
        if (!beams_.done[row]) operation(beams_, row);
  }

  Beams beams_;
  std::vector<Operation> operations_;
};

}  // namespace

NB_MODULE(_native, module) {
  const auto exact = [](const char* name) { return nb::arg(name).noconvert(); };  // never a silent copy
  module.def("levels", levels);
  nb::class_<Level>(module, "Level")
      .def_ro("name", &Level::name)
      .def("attend", attend, exact("context"), exact("weights"), exact("query"), exact("keys"), exact("values"),
           exact("mask"), exact("score"), exact("coverage") = nb::none(), exact("coverage_weight") = nb::none())
      .def("recur", recur, exact("states"), exact("gates"), exact("lengths"), exact("weights"), exact("bias"));
  nb::class_<Program>(module, "Program")
      .def(nb::init<const Level&, nb::bytes, const std::vector<int>&>())
      .def("run", &Program::run, nb::call_guard<nb::gil_scoped_release>());
  nb::set_leak_warnings(false);  // a daemon thread may hold a Program at exit
}
