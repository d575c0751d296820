// The real kernels behind one C function; and a program that runs them under a sanitizer.
#include <stdio.h>
#include <stdlib.h>

#include "cuda_shim.h"
// clang-format off
#include "distributions.cu"
#include "candidates.cu"
#include "selection.cu"
#include "moves.cu"
// clang-format on

void shim_run(void (*)(const void*), const void*, unsigned, unsigned, unsigned);

extern "C" void launch(const char* name, unsigned x, unsigned y, unsigned threads, const void* packed) {
#define KERNEL(kernel, Argument) \
  if (!strcmp(name, #kernel))    \
    return shim_run([](const void* p) { kernel(*static_cast<const Argument*>(p)); }, packed, x, y, threads);
  KERNEL(copy_distribution, Beams)
  KERNEL(vocabulary_stats, Beams)
  KERNEL(word_coverage, Beams)
  KERNEL(find_bans, Beams)
  KERNEL(top_candidates, Beams)
  KERNEL(sampling, Beams)
  KERNEL(select_beams, Beams)
  KERNEL(reorder, Beams)
  KERNEL(move_rows, Moves)
  abort();
}

// Reads a struct whose first `count` members are pointers, and then each array into a block of
// exactly its size. Runs the launches on the command line, and writes the arrays back.
int main(int arguments, char** argument) {
  const auto block_of = [](long& size) {
    if (fread(&size, sizeof size, 1, stdin) != 1) abort();
    void* data = malloc(size);
    if (fread(data, size, 1, stdin) != 1) abort();
    return data;
  };
  const int count = atoi(argument[1]);
  long sizes[64];
  void** packed = static_cast<void**>(block_of(sizes[0]));
  for (int i = 0; i < count; ++i) packed[i] = block_of(sizes[i]);
  for (int i = 2; i < arguments; i += 4)
    launch(argument[i], atoi(argument[i + 1]), atoi(argument[i + 2]), atoi(argument[i + 3]), packed);
  for (int i = 0; i < count; ++i) fwrite(packed[i], sizes[i], 1, stdout);
}
