// One vendor's imaginary GPUs. Work is done at once, on a clock that advances
// by a fixed tick for each launch or copy. Calls are checked as a driver checks
// them, and return the status codes that CUDA and HIP share.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "fibres.h"
#include "guarded.h"
#include "settings.h"

enum Status {
  success = 0, invalidValue = 1, outOfMemory = 2, noDevice = 100, invalidDevice = 101, invalidImage = 200,
  invalidContext = 201, peerUnsupported = 217, invalidHandle = 400, notFound = 500, notReady = 600,
  illegalAddress = 700, peerAlreadyEnabled = 704, driverMismatch = 803,
};

struct Stream;
struct Event;
struct Function;
using Graph = std::vector<std::function<int()>>;

struct Module {
  int device;
  std::function<bool(const std::string& name)> holds;
  unsigned sharedBytes;  // that its blocks may have without asking
};

class Machine {
 public:
  // Each variable, where it is set, lists the indices that stay visible.
  Machine(int cards, std::vector<const char*> visibilityVariables, const fibres::Kernels& kernels);

  std::vector<int> visible;  // the card of each device
  bool valid(int device) const { return device >= 0 && size_t(device) < visible.size(); }
  int makeCurrent(int device);
  int current() const;  // -1 on a thread that has chosen none

  int memoryInfo(size_t* free, size_t* total);
  int alloc(char** address, size_t bytes);
  int release(char* address);
  int upload(char* to, const char* from, size_t bytes, Stream* stream);
  int download(char* to, const char* from, size_t bytes, Stream* stream);
  int copy(char* to, int toDevice, const char* from, int fromDevice, size_t bytes, Stream* stream);
  int fill(char* to, unsigned char value, size_t bytes, Stream* stream);

  int canAccessPeer(int* can, int device, int peer);
  int enablePeer(int peer);

  int function(Function** function, Module* module, const char* name);
  int allowShared(Function* function, unsigned bytes);
  int occupancy(int* blocks, Function* function, int threads);
  int launch(Function* function, unsigned blocks, unsigned threads, unsigned sharedBytes, Stream* stream, void** parameters);

  int createStream(Stream** stream);
  int createEvent(Event** event);
  int record(Event* event, Stream* stream);
  int wait(Stream* stream);
  int elapsed(float* milliseconds, Event* start, Event* end);

  int beginCapture(Stream* stream);
  int endCapture(Stream* stream, Graph** graph);
  int replay(Graph* graph, Stream* stream);

 private:
  struct Allocation {
    int device;
    Guarded memory;
    Allocation(int owner, size_t bytes) : device(owner), memory(bytes) {}
  };
  bool owns(int device, const char* start, size_t bytes) const;
  int submit(Stream* stream, std::function<int()> work);

  const fibres::Kernels& kernels_;
  std::map<const char*, std::unique_ptr<Allocation>> allocations_;
  std::map<std::pair<int, int>, bool> enabledPeers_;
};

const char* statusText(int status);
