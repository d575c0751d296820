// Checking a layer's arrays, so that its kernel can take raw pointers.
#pragma once

#include <stdexcept>

#include "calls.h"

using Run = std::function<void(int)>;
constexpr int kAny = -1;

// A size that is kAny takes the value that it meets; any other must match.
template <class T, class Array, class... Sizes>
T* checked(const char* name, const Array& array, Sizes&&... sizes) {
  std::size_t axis = 0;
  const auto fits = [&](int& size) {
    const long found = array.shape(axis++);
    if (size == kAny) size = found;
    return found > 0 && size == found;
  };
  if (array.dtype() != nanobind::dtype<std::remove_const_t<T>>())
    throw std::invalid_argument(std::string(name) + " has the wrong type");
  if (array.ndim() != sizeof...(sizes) || !(fits(sizes) && ...))
    throw std::invalid_argument(std::string(name) + " has the wrong shape");
  return static_cast<T*>(array.data());
}

struct Arguments {
  std::vector<Tensor> tensors;  // each leads with the same number of rows
  std::vector<Constant> constants;
  std::size_t taken = 0;
  int rows = kAny;

  std::size_t left() const { return tensors.size() - taken; }

  template <class T = float, class... Sizes>
  T* next(const char* name, Sizes&&... sizes) {
    if (!left()) throw std::invalid_argument(std::string(name) + " is missing");
    return checked<T>(name, tensors[taken++], rows, sizes...);
  }

  // The first constant, in FP32.
  template <class... Sizes>
  const float* constant(const char* name, Sizes&&... sizes) {
    if (constants.empty()) throw std::invalid_argument(std::string(name) + " is missing");
    return checked<const float>(name, constants[0], sizes...);
  }

  Call call(Run run) {
    if (left()) throw std::invalid_argument("a layer was given too many arrays");
    for (const Tensor& tensor : tensors) constants.emplace_back(tensor);
    return {std::move(run), rows, std::move(constants)};
  }
};

// Runs `work(i)` for each of the k hypotheses of every row.
template <class Work>
Run for_hypotheses(int k, Work work) {
  return [=](int rows) {
    for (long i = 0; i < long(rows) * k; ++i) work(i);
  };
}
