// A fiber for each CUDA thread. This file is never instrumented, so that ThreadSanitizer sees only
// the kernels' own accesses, ordered by their barriers and by nothing else (not even a shuffle).
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include "cuda_shim.h"

#ifdef SHIM_TSAN
#include <sanitizer/tsan_interface.h>
#define TSAN(call) call
#else
#define TSAN(call)
#endif

namespace {

constexpr int kMaxThreads = 128;

struct Meeting {
  unsigned arrived, round;
  char clocks[2];
};

struct Fiber {
  ucontext_t context;  // where it starts
  void* jump[5];       // where it goes on, once it has started
  void* sanitizer;
  const Meeting* awaited;
  unsigned round;
  bool running;
  char stack[1 << 17];
} fibers[kMaxThreads], scheduler;

Meeting barrier, warps[kMaxThreads / 32];
unsigned long long offered[2][kMaxThreads];
unsigned current, threads;
Index block;
void (*kernel)(const void*);
const void* argument;
char started, ended;

[[gnu::noinline]] void enter(Fiber& fiber) {
  if (fiber.jump[1]) __builtin_longjmp(fiber.jump, 1);
  setcontext(&fiber.context);
}

// swapcontext would make a system call at every switch.
[[gnu::noinline]] void switch_to(Fiber& from, Fiber& to) {
  TSAN(__tsan_switch_to_fiber(to.sanitizer, __tsan_switch_to_fiber_no_sync));
  if (!__builtin_setjmp(from.jump)) enter(to);
}

void meet(Meeting& meeting, unsigned count) {
  Fiber& self = fibers[current];
  self.awaited = &meeting, self.round = meeting.round;
  if (++meeting.arrived == count) meeting.arrived = 0, ++meeting.round;
  switch_to(self, scheduler);
}

void live() {
  for (;;) {
    TSAN(__tsan_acquire(&started));
    kernel(argument);
    TSAN(__tsan_release(&ended));
    fibers[current].running = false;
    switch_to(fibers[current], scheduler);
  }
}

void run_block() {
  TSAN(__tsan_release(&started));
  for (unsigned t = 0; t < threads; ++t) fibers[t].running = true, fibers[t].awaited = nullptr;
  for (bool moved = true; moved;) {
    moved = false;
    for (current = 0; current < threads; ++current) {
      Fiber& fiber = fibers[current];
      if (!fiber.running || (fiber.awaited && fiber.awaited->round == fiber.round)) continue;
      switch_to(scheduler, fiber);
      moved = true;
    }
  }
  for (unsigned t = 0; t < threads; ++t)
    if (fibers[t].running) fputs("a thread waits for one that never comes\n", stderr), abort();
  TSAN(__tsan_acquire(&ended));
}

}  // namespace

Index shim_thread() { return {current, 0}; }
Index shim_block() { return block; }
Index shim_block_size() { return {threads, 1}; }

// SHIM_REMOVE=file:line takes that barrier out, to show that its absence is noticed.
void shim_barrier(const char* file, int line) {
  static const char* removed;
  static bool looked;
  if (!looked) removed = getenv("SHIM_REMOVE"), looked = true;
  if (removed) {
    const char *name = strrchr(file, '/') + 1, *colon = strchr(removed, ':');
    if (!strncmp(name, removed, colon - removed) && atoi(colon + 1) == line) return;
  }
  [[maybe_unused]] char* clock = &barrier.clocks[barrier.round % 2];
  TSAN(__tsan_release(clock));
  meet(barrier, threads);
  TSAN(__tsan_acquire(clock));
}

unsigned long long shim_exchange(unsigned long long value, int lane) {
  Meeting& warp = warps[current / 32];
  unsigned long long* slots = offered[warp.round % 2] + current / 32 * 32;
  slots[current % 32] = value;
  meet(warp, 32);
  return slots[lane % 32];
}

void shim_run(void (*function)(const void*), const void* packed, unsigned x, unsigned y, unsigned size) {
  if (size > kMaxThreads || size % 32) abort();
  TSAN(scheduler.sanitizer = __tsan_get_current_fiber());
  for (unsigned t = 0; t < size; ++t) {
    Fiber& fiber = fibers[t];
    if (fiber.context.uc_stack.ss_sp) continue;
    getcontext(&fiber.context);
    fiber.context.uc_stack = {fiber.stack, 0, sizeof fiber.stack};
    makecontext(&fiber.context, live, 0);
    TSAN(fiber.sanitizer = __tsan_create_fiber(0));
  }
  kernel = function, argument = packed, threads = size;
  for (block.y = 0; block.y < y; ++block.y)
    for (block.x = 0; block.x < x; ++block.x) run_block();
}
