#include "fibres.h"

#include <ucontext.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>

#include "guarded.h"

namespace fibres {
namespace {

constexpr size_t stackBytes = 64 << 10;

enum State { running, atExchange, atBarrier, finished };

struct Copy {
  void* to;
  const void* from;
  size_t bytes;
};

// swapcontext makes a system call, so it only starts a fibre, and jumps do the rest.
typedef void* Jump[5];

struct Fibre {
  Jump resume;
  std::unique_ptr<char[]> stack{new char[stackBytes]};
  State state;
  std::vector<Copy> copies;
};

Jump scheduler;
std::deque<Fibre> block;
unsigned currentThread, currentBlock, warpSize;
std::function<void()> body;

// Lanes that have taken one exchange's offers make the next before the others have run.
Offer offers[2][64];
unsigned exchanges;

[[gnu::noinline, noreturn]] void jump(Jump to) { __builtin_longjmp(to, 1); }

[[gnu::noinline]] void pause(State state) {
  block[currentThread].state = state;
  if (__builtin_setjmp(block[currentThread].resume) == 0) jump(scheduler);
}

[[gnu::noinline]] void resume(unsigned thread) {
  currentThread = thread;
  if (__builtin_setjmp(scheduler) == 0) jump(block[thread].resume);
}

void serve() {
  for (;;) pause(finished), body();
}

[[gnu::noinline]] void addFibre() {
  currentThread = block.size();
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = block.emplace_back().stack.get();
  context.uc_stack.ss_size = stackBytes;
  makecontext(&context, serve, 0);
  if (__builtin_setjmp(scheduler) == 0) setcontext(&context);
}

// Runs a warp to its next barrier, or its end.
State runWarp(unsigned first, unsigned lanes) {
  for (;; exchanges++) {
    for (unsigned lane = 0; lane < lanes; lane++) {
      resume(first + lane);
      if (block[first + lane].state != block[first].state) abort();  // a barrier or an exchange that only some lanes reach
    }
    if (block[first].state != atExchange) return block[first].state;
  }
}

// Each warp runs up to its next barrier before the next warp starts, so a
// missing barrier reads what has not been written yet.
void runBlock(unsigned threads) {
  for (State state = running; state != finished;) {
    state = runWarp(0, std::min(warpSize, threads));
    for (unsigned first = warpSize; first < threads; first += warpSize) {
      if (runWarp(first, std::min(warpSize, threads - first)) != state) abort();  // a barrier that only some warps reach
    }
  }
}

}  // namespace

char* shared;

unsigned threadIndex() { return currentThread; }
unsigned blockIndex() { return currentBlock; }
void barrier() { pause(atBarrier); }

const Offer* exchange(Offer own) {
  Offer* all = offers[exchanges % 2];
  all[currentThread % warpSize] = own;
  pause(atExchange);
  return all;
}

void startCopy(void* to, const void* from, size_t bytes) {
  memset(to, 0xff, bytes);
  block[currentThread].copies.push_back({to, from, bytes});
}

void finishCopies() {
  for (Copy& copy : block[currentThread].copies) memcpy(copy.to, copy.from, copy.bytes);
  block[currentThread].copies.clear();
}

void runGrid(const Kernel& kernel, unsigned blocks, unsigned threads, unsigned sharedBytes, void** parameters) {
  while (block.size() < threads) addFibre();
  warpSize = kernel.warp;
  body = [&] { kernel.run(parameters); };
  Guarded memory((sharedBytes + 15) / 16 * 16);
  shared = memory.start;
  // Backwards, since a grid may not count on an order.
  for (currentBlock = blocks; currentBlock-- > 0;) {
    memset(shared, 0xff, memory.bytes);
    runBlock(threads);
  }
}

}  // namespace fibres
