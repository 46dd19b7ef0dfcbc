// Runs a GPU grid on one CPU thread, with a fibre for each thread of a block.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace fibres {

// A kernel that takes its arguments as a driver's launch call does.
struct Kernel {
  unsigned warp, maxThreads;
  std::vector<size_t> parameterBytes;
  std::function<void(void** parameters)> run;
};
using Kernels = std::map<std::string, Kernel>;

// kernels.cpp, compiled once for each.
const Kernels& sm61();
const Kernels& sm90();
const Kernels& gfx906();
const Kernels& gfx908();
const Kernels& gfx942();
const Kernels& gfx1100();

void runGrid(const Kernel& kernel, unsigned blocks, unsigned threads, unsigned sharedBytes, void** parameters);

unsigned threadIndex();
unsigned blockIndex();
void barrier();
extern char* shared;

// What a lane gives to an instruction that takes the whole warp.
struct Offer {
  unsigned words[6];
};
// Waits for the warp's other lanes, and returns every lane's offer.
const Offer* exchange(Offer own);

// A copy to shared memory spoils its target at once, and fills it only when its thread waits.
void startCopy(void* to, const void* from, size_t bytes);
void finishCopies();

}  // namespace fibres
