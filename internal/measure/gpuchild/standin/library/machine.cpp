#include "machine.h"

#include <signal.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <fstream>
#include <sstream>
#include <utility>

EXPORT void tokenroof_stand_in() {}

struct Stream {
  int device;
  long ticks = 0, ticksAwaited = 0;
  Graph* capture = nullptr;
};

struct Event {
  Stream* stream = nullptr;
  long ticks = 0;
};

struct Function {
  int device;
  std::string name;
  const fibres::Kernel* kernel;
  unsigned sharedBytes;
};

namespace {

constexpr float millisecondsPerTick = 100;  // twin: Tick
thread_local std::map<const Machine*, int> currentDevices;

[[noreturn]] void hang() {
  if (const char* path = getenv("TOKENROOF_STAND_IN_PID_FILE")) std::ofstream(path) << getpid() << "\n";
  for (;;) pause();
}

}  // namespace

const char* statusText(int status) { return status == outOfMemory ? "out of memory" : "from the stand-in"; }

Machine::Machine(int cards, std::vector<const char*> visibilityVariables, const fibres::Kernels& kernels) : kernels_(kernels) {
  for (int card = 0; card < cards; card++) visible.push_back(card);
  for (const char* variable : visibilityVariables) {
    if (!getenv(variable)) continue;
    std::vector<int> kept;
    std::istringstream list(getenv(variable));
    for (int index; list >> index && valid(index); list.ignore()) kept.push_back(visible[index]);
    visible = kept;
  }
}

int Machine::makeCurrent(int device) {
  if (given("no-context")) abort();
  if (!valid(device)) return invalidDevice;
  currentDevices[this] = device;
  return success;
}

int Machine::current() const { return currentDevices.count(this) ? currentDevices[this] : -1; }

int Machine::memoryInfo(size_t* free, size_t* total) {
  if (current() < 0) return invalidContext;
  *free = *total = memoryBytes();
  for (auto& [start, allocation] : allocations_) *free -= allocation->device == current() ? allocation->memory.bytes : 0;
  return success;
}

// An allocation starts as junk and ends against an unreadable page.
int Machine::alloc(char** address, size_t bytes) {
  size_t free, total;
  if (int status = memoryInfo(&free, &total)) return status;
  if (bytes == 0) return invalidValue;
  if (bytes > free || given("fail-alloc")) return outOfMemory;
  auto allocation = std::make_unique<Allocation>(current(), bytes);
  *address = static_cast<char*>(memset(allocation->memory.start, 0x5a, bytes));
  allocations_[*address] = std::move(allocation);
  return success;
}

int Machine::release(char* address) { return owns(current(), address, 1) && allocations_.erase(address) ? success : invalidValue; }

bool Machine::owns(int device, const char* start, size_t bytes) const {
  auto after = allocations_.upper_bound(start);
  if (after == allocations_.begin()) return false;
  auto& [base, allocation] = *--after;
  return allocation->device == device && start + bytes <= base + allocation->memory.bytes;
}

int Machine::submit(Stream* stream, std::function<int()> work) {
  if (!stream || stream->device != current()) return invalidContext;
  if (stream->capture) {
    stream->capture->push_back(work);
    return success;
  }
  stream->ticks++;
  return work();
}

int Machine::upload(char* to, const char* from, size_t bytes, Stream* stream) {
  if (!owns(current(), to, bytes)) return invalidValue;
  return submit(stream, [=] {
    memcpy(to, from, bytes);
    if (given("corrupt=upload")) to[bytes / 2] ^= 0x40;
    return success;
  });
}

int Machine::download(char* to, const char* from, size_t bytes, Stream* stream) {
  if (!owns(current(), from, bytes)) return invalidValue;
  return submit(stream, [=] { return memcpy(to, from, bytes), success; });
}

int Machine::copy(char* to, int toDevice, const char* from, int fromDevice, size_t bytes, Stream* stream) {
  if (!owns(toDevice, to, bytes) || !owns(fromDevice, from, bytes)) return invalidValue;
  return submit(stream, [=] {
    if (given("hang", fromDevice, toDevice)) hang();
    if (given("fail", fromDevice, toDevice)) return illegalAddress;
    memcpy(to, from, bytes);
    if (given("corrupt", fromDevice, toDevice) && bytes > 4096) to[bytes / 2] ^= 1;
    return success;
  });
}

int Machine::fill(char* to, unsigned char value, size_t bytes, Stream* stream) {
  if (!owns(current(), to, bytes)) return invalidValue;
  return submit(stream, [=] { return memset(to, value, bytes), success; });
}

int Machine::canAccessPeer(int* can, int device, int peer) {
  if (!valid(device) || !valid(peer)) return invalidDevice;
  *can = device != peer && !given("refuse", device, peer) && !given("refuse", peer, device);
  return success;
}

int Machine::enablePeer(int peer) {
  int can;
  if (int status = canAccessPeer(&can, current(), peer)) return status;
  if (!can) return invalidDevice;
  if (given("decline", current(), peer)) return peerUnsupported;
  return std::exchange(enabledPeers_[{current(), peer}], true) ? peerAlreadyEnabled : success;
}

int Machine::function(Function** function, Module* module, const char* name) {
  if (module->device != current()) return invalidContext;
  if (!module->holds(name) || !kernels_.count(name)) return notFound;
  *function = new Function{current(), name, &kernels_.at(name), module->sharedBytes};
  return success;
}

int Machine::allowShared(Function* function, unsigned bytes) {
  function->sharedBytes = bytes;
  return function->device == current() ? success : invalidContext;
}

int Machine::occupancy(int* blocks, Function* function, int threads) {
  if (function->device != current()) return invalidContext;
  *blocks = 512 / threads;
  return success;
}

int Machine::launch(Function* function, unsigned blocks, unsigned threads, unsigned sharedBytes, Stream* stream, void** parameters) {
  if (function->device != current()) return invalidHandle;
  if (blocks == 0 || threads == 0 || threads > function->kernel->maxThreads || sharedBytes > function->sharedBytes) return invalidValue;
  std::vector<std::vector<char>> values;
  for (size_t bytes : function->kernel->parameterBytes) {
    const char* value = static_cast<char*>(parameters[values.size()]);
    values.emplace_back(value, value + bytes);
  }
  return submit(stream, [=]() mutable {
    if (given("hang=" + function->name)) hang();
    if (given("crash=" + function->name)) fputs("the stand-in crashes\n", stderr), raise(SIGKILL);
    if (given("fail=" + function->name)) return illegalAddress;
    if (given("skip=" + function->name)) return success;
    std::vector<void*> pointers;
    for (auto& value : values) pointers.push_back(value.data());
    fibres::runGrid(*function->kernel, blocks, threads, sharedBytes, pointers.data());
    // Every kernel's first parameter starts with its output.
    if (given("corrupt=" + function->name)) (*static_cast<char**>(pointers[0]))[2] ^= 0x80;
    return success;
  });
}

int Machine::createStream(Stream** stream) {
  *stream = new Stream{current()};
  return current() < 0 ? invalidContext : success;
}

int Machine::createEvent(Event** event) {
  *event = new Event;
  return current() < 0 ? invalidContext : success;
}

int Machine::record(Event* event, Stream* stream) {
  if (stream->device != current()) return invalidContext;
  *event = {stream, stream->ticks};
  return success;
}

int Machine::wait(Stream* stream) {
  if (stream->device != current() || stream->capture) return invalidContext;
  stream->ticksAwaited = stream->ticks;
  return success;
}

int Machine::elapsed(float* milliseconds, Event* start, Event* end) {
  if (!start->stream || start->stream != end->stream) return invalidHandle;
  if (end->ticks > end->stream->ticksAwaited) return notReady;
  *milliseconds = millisecondsPerTick * (end->ticks - start->ticks);
  return success;
}

int Machine::beginCapture(Stream* stream) {
  if (stream->device != current() || stream->capture) return invalidContext;
  stream->capture = new Graph;
  return success;
}

int Machine::endCapture(Stream* stream, Graph** graph) {
  *graph = std::exchange(stream->capture, nullptr);
  return *graph ? success : invalidValue;
}

int Machine::replay(Graph* graph, Stream* stream) {
  for (auto& work : *graph) {
    if (int status = submit(stream, work)) return status;
  }
  return success;
}
