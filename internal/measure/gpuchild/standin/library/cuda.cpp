// libcuda.so.1. Only the current version of each function is here, so a caller
// that forgets a _v2 finds no symbol.
#include <cstdint>
#include <cstring>

#include "machine.h"

namespace {

Machine* gpus;  // after cuInit
constexpr int notInitialised = 3;

int capability() { return given("sm_60") ? 60 : given("sm_61") ? 61 : given("sm_86") ? 86 : 90; }
int optInSharedBytes() { return (capability() == 90 ? 227 : capability() == 86 ? 99 : 48) << 10; }

// A context is never the device's ordinal, so that mixing them up fails.
constexpr uintptr_t firstContext = 0x1000;
int deviceOf(uintptr_t context) { return int(context - firstContext); }

}  // namespace

EXPORT int cuInit(unsigned flags) {
  if (flags != 0) return invalidValue;
  if (given("broken-driver")) return driverMismatch;
  gpus = new Machine(number("cuda"), {"CUDA_VISIBLE_DEVICES"}, capability() < 80 ? fibres::sm61() : fibres::sm90());
  return gpus->visible.empty() ? noDevice : success;
}

EXPORT int cuGetErrorString(int status, const char** text) { return *text = statusText(status), success; }
EXPORT int cuDriverGetVersion(int* version) { return *version = 12060, success; }
EXPORT int cuDeviceGetCount(int* count) { return gpus ? *count = gpus->visible.size(), int(success) : notInitialised; }
EXPORT int cuDeviceGet(int* device, int ordinal) { return gpus->valid(*device = ordinal) ? success : invalidDevice; }
EXPORT int cuDeviceTotalMem_v2(size_t* bytes, int) { return *bytes = memoryBytes(), success; }

EXPORT int cuDeviceGetName(char* name, int length, int) {
  return giveText(name, length, given("mig") ? "Stand-in CUDA device MIG 1g.10gb" : "Stand-in CUDA device");
}

EXPORT int cuDeviceGetPCIBusId(char* address, int length, int device) {
  snprintf(address, length, "0000:%02X:00.0", nvidiaBus(gpus->visible[device]));
  return success;
}

// Twin: nvmlDeviceGetUUID. With MIG the device is its card's second instance.
EXPORT int cuDeviceGetUuid_v2(char* uuid, int device) {
  memset(uuid, 0, 16);
  uuid[0] = gpus->visible[device];
  uuid[15] = given("mig") ? 2 : 0;
  return success;
}

EXPORT int cuDeviceGetAttribute(int* value, int attribute, int) {
  const std::map<int, int> values{{10, 32}, {16, 2}, {18, 0}, {38, 32 << 10}, {75, capability() / 10}, {76, capability() % 10},
                                  {97, optInSharedBytes()}};
  return values.count(attribute) ? *value = values.at(attribute), success : invalidValue;
}

EXPORT int cuDevicePrimaryCtxRetain(uintptr_t* context, int device) {
  if (given("no-context")) abort();
  return *context = firstContext + device, success;
}
EXPORT int cuDevicePrimaryCtxRelease_v2(int device) { return gpus->valid(device) ? success : invalidDevice; }
EXPORT int cuCtxSetCurrent(uintptr_t context) { return gpus->makeCurrent(deviceOf(context)); }
EXPORT int cuDeviceCanAccessPeer(int* can, int device, int peer) { return gpus->canAccessPeer(can, device, peer); }
EXPORT int cuCtxEnablePeerAccess(uintptr_t peer, unsigned flags) { return flags ? invalidValue : gpus->enablePeer(deviceOf(peer)); }

EXPORT int cuMemGetInfo_v2(size_t* free, size_t* total) { return gpus->memoryInfo(free, total); }
EXPORT int cuMemAlloc_v2(char** address, size_t bytes) { return gpus->alloc(address, bytes); }
EXPORT int cuMemFree_v2(char* address) { return gpus->release(address); }
EXPORT int cuMemHostAlloc(void** start, size_t bytes, unsigned) { return (*start = malloc(bytes)) ? success : outOfMemory; }
EXPORT int cuMemFreeHost(void* start) { return free(start), success; }
EXPORT int cuMemcpyHtoDAsync_v2(char* to, const char* from, size_t bytes, Stream* s) { return gpus->upload(to, from, bytes, s); }
EXPORT int cuMemcpyDtoHAsync_v2(char* to, const char* from, size_t bytes, Stream* s) { return gpus->download(to, from, bytes, s); }
EXPORT int cuMemsetD8Async(char* to, unsigned char value, size_t bytes, Stream* s) { return gpus->fill(to, value, bytes, s); }

EXPORT int cuMemcpyDtoDAsync_v2(char* to, const char* from, size_t bytes, Stream* s) {
  return gpus->copy(to, gpus->current(), from, gpus->current(), bytes, s);
}

EXPORT int cuMemcpyPeerAsync(char* to, uintptr_t toContext, const char* from, uintptr_t fromContext, size_t bytes, Stream* s) {
  return gpus->copy(to, deviceOf(toContext), from, deviceOf(fromContext), bytes, s);
}

// A module holds the kernels that its PTX declares.
EXPORT int cuModuleLoadDataEx(Module** module, const char* image, unsigned count, const int* options, void** values) {
  if (count != 2 || options[0] != 5 || options[1] != 6) return invalidValue;
  std::string ptx = image;
  if (given("broken-compiler") || ptx.find(".target sm_" + std::to_string(capability() == 86 ? 80 : capability())) == std::string::npos) {
    giveText(static_cast<char*>(values[0]), size_t(values[1]), "the stand-in's compiler log");
    return invalidImage;
  }
  *module = new Module{gpus->current(), [ptx](auto& name) { return ptx.find(".entry " + name + "(") != std::string::npos; }, 48 << 10};
  return success;
}
EXPORT int cuModuleUnload(Module* module) { return delete module, success; }
EXPORT int cuModuleGetFunction(Function** f, Module* module, const char* name) { return gpus->function(f, module, name); }

EXPORT int cuFuncSetAttribute(Function* f, int attribute, int value) {
  if (attribute == 9) return value >= -1 && value <= 100 ? success : invalidValue;
  return attribute == 8 && value <= optInSharedBytes() ? gpus->allowShared(f, value) : invalidValue;
}

EXPORT int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function* f, int threads, size_t) {
  return gpus->occupancy(blocks, f, threads);
}

EXPORT int cuLaunchKernel(Function* f, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX, unsigned blockY,
                          unsigned blockZ, unsigned sharedBytes, Stream* s, void** parameters, void** extra) {
  if (gridY * gridZ * blockY * blockZ != 1 || extra) return invalidValue;
  return gpus->launch(f, gridX, blockX, sharedBytes, s, parameters);
}

struct LaunchAttribute {
  int id;
  alignas(8) int value[16];
};

struct LaunchConfig {
  unsigned grid[3], block[3], sharedBytes;
  Stream* stream;
  LaunchAttribute* attributes;
  unsigned count;
};

// Launches that may overlap still run in turn here.
EXPORT int cuLaunchKernelEx(const LaunchConfig* c, Function* f, void** parameters, void** extra) {
  if (capability() < 90 || c->count != 1 || c->attributes->id != 6 || c->attributes->value[0] != 1) return invalidValue;
  return cuLaunchKernel(f, c->grid[0], c->grid[1], c->grid[2], c->block[0], c->block[1], c->block[2], c->sharedBytes, c->stream, parameters, extra);
}

EXPORT int cuStreamCreate(Stream** s, unsigned) { return gpus->createStream(s); }
EXPORT int cuStreamDestroy_v2(Stream* s) { return gpus->wait(s); }
EXPORT int cuStreamSynchronize(Stream* s) { return gpus->wait(s); }
EXPORT int cuEventCreate(Event** event, unsigned) { return gpus->createEvent(event); }
EXPORT int cuEventDestroy_v2(Event* event) { return event ? success : invalidHandle; }
EXPORT int cuEventRecord(Event* event, Stream* s) { return gpus->record(event, s); }
EXPORT int cuEventElapsedTime(float* milliseconds, Event* start, Event* end) { return gpus->elapsed(milliseconds, start, end); }

EXPORT int cuStreamBeginCapture_v2(Stream* s, int) { return gpus->beginCapture(s); }
EXPORT int cuStreamEndCapture(Stream* s, Graph** graph) { return gpus->endCapture(s, graph); }
EXPORT int cuGraphInstantiateWithFlags(Graph** executable, Graph* graph, uint64_t) { return *executable = new Graph(*graph), success; }
EXPORT int cuGraphLaunch(Graph* executable, Stream* s) { return gpus->replay(executable, s); }
EXPORT int cuGraphDestroy(Graph* graph) { return delete graph, success; }
EXPORT int cuGraphExecDestroy(Graph* executable) { return delete executable, success; }
