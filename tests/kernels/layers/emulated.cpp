// Runs a matmul and an LSTM cell on every level that the processor has, for test_arm.py.
//
// Arguments: rows, depth, hidden size, and the INT8 limit or 0. Standard input holds the weight, the
// bias, the input and the cell as floats. Each level writes its name, then its gates and hidden state.
#include <cstdio>
#include <cstdlib>

#include "cpp/levels.h"
#include "layers/cpp/matrix.h"

std::vector<float> read_floats(int count) {
  std::vector<float> values(count);
  if (std::fread(values.data(), sizeof(float), count, stdin) != values.size()) std::exit(1);
  return values;
}

int main(int, char** arguments) {
  const int rows = std::atoi(arguments[1]), depth = std::atoi(arguments[2]), size = std::atoi(arguments[3]);
  const auto weight = read_floats(4 * size * depth), bias = read_floats(4 * size);
  const auto input = read_floats(rows * depth), cell = read_floats(rows * size);
  for (const Level& level : levels()) {
    const Matrix matrix(*level.fp32_matmul, *level.int8_matmul, weight.data(), bias.data(), 4 * size, {depth},
                        std::atof(arguments[4]));
    std::vector<float> gates(rows * 4 * size), hidden(rows * size), next_cell(size);
    const float* parts[] = {input.data()};
    matrix.multiply(gates.data(), parts, rows);
    for (int i = 0; i < rows; ++i)
      level.layers->lstm(&hidden[i * size], next_cell.data(), &gates[i * 4 * size], nullptr, &cell[i * size], size);
    std::printf("%s", level.name.c_str());
    for (const auto& values : {gates, hidden})
      for (float value : values) std::printf(" %.9g", value);
    std::printf("\n");
  }
}
