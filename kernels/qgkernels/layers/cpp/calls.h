// Work that is checked once, and then run any number of times without the GIL.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "../../cpp/levels.h"
#include "matrix.h"

using Tensor = nanobind::ndarray<nanobind::c_contig, nanobind::device::cpu>;
using Constant = nanobind::ndarray<nanobind::ro, nanobind::c_contig, nanobind::device::cpu>;
using SharedMatrix = std::shared_ptr<const Matrix>;

struct Call {
  std::function<void(int rows)> run;  // on that many leading rows
  int rows;                           // the most that it may be given
  std::vector<Constant> held;         // keeps alive what `run` points into
};

// The arguments are those of the layer of that name in reference.py.
Call bind_layer(const Level& level, const std::string& name, std::vector<Tensor> tensors,
                std::vector<Constant> constants);
Call bind_matmul(std::vector<Tensor> tensors, SharedMatrix matrix);
Call bind_bilstm(const Level& level, std::vector<Tensor> tensors, SharedMatrix forward, SharedMatrix backward);
