// The twin of the loop in `padded` (featurizer.py).
#include <stdexcept>

#include "text.h"

namespace nb = nanobind;

void fill_rows(IntArray table, const std::vector<StridedInts>& rows) {
  if (table.ndim() < 2 || table.ndim() > 3 || table.shape(0) != rows.size())
    throw std::invalid_argument("the table has the wrong shape");
  const bool is_wide = table.ndim() == 3;
  const long width = is_wide ? table.shape(2) : 1;
  int* target = table.data();
  for (const StridedInts& row : rows) {
    if (row.ndim() + 1 != table.ndim() || row.shape(0) > table.shape(1) || (is_wide && long(row.shape(1)) != width))
      throw std::invalid_argument("a row does not fit the table");
    const long down = row.stride(0), across = is_wide ? row.stride(1) : 0;
    for (long i = 0; i < long(row.shape(0)); ++i)
      for (long j = 0; j < width; ++j) target[i * width + j] = row.data()[i * down + j * across];
    target += table.shape(1) * width;
  }
}
