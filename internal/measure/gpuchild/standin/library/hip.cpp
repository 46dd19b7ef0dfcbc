// libamdhip64.so and libhiprtc.so.
#include <cstring>

#include "machine.h"

namespace {

int warp() { return given("rdna") ? 32 : 64; }

struct Architecture {
  std::string target;
  int cores;
  const fibres::Kernels& kernels;
};

Architecture architecture() {
  if (given("rdna")) return {"gfx1100", 0, fibres::gfx1100()};
  if (given("cdna1")) return {"gfx908:sramecc+:xnack-", 2, fibres::gfx908()};
  if (given("cdna3")) return {"gfx942:sramecc+:xnack-", 4, fibres::gfx942()};
  return {"gfx906:sramecc+:xnack-", 0, fibres::gfx906()};
}
std::string target() { return architecture().target; }

Machine& gpus() {
  static Machine machine(number("hip"), {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"}, architecture().kernels);
  return machine;
}

bool contains(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

// A program's code is the list of options that it was compiled with.
struct Program {
  std::string source, code, log;
};

}  // namespace

EXPORT const char* hipGetErrorString(int status) { return statusText(status); }
EXPORT int hipRuntimeGetVersion(int* version) { return *version = 60342134, success; }

EXPORT int hipGetDeviceCount(int* count) {
  if (given("broken-driver")) return driverMismatch;
  return (*count = gpus().visible.size()) ? success : noDevice;
}

EXPORT int hipDeviceGet(int* device, int ordinal) { return gpus().valid(*device = ordinal) ? success : invalidDevice; }
EXPORT int hipDeviceGetName(char* name, int length, int) { return giveText(name, length, "Stand-in HIP device"); }
EXPORT int hipDeviceTotalMem(size_t* bytes, int) { return *bytes = memoryBytes(), success; }

EXPORT int hipDeviceGetPCIBusId(char* address, int length, int device) {
  snprintf(address, length, "0000:%02x:00.0", amdBus(gpus().visible[device]));
  return success;
}

EXPORT int hipDeviceGetUuid(char* uuid, int device) {
  memset(uuid, 'a', 16);
  uuid[15] = '0' + gpus().visible[device];
  return success;
}

EXPORT int hipDeviceGetAttribute(int* value, int attribute, int) {
  const std::map<int, int> values{{87, warp()}, {63, 3}, {16, 0}, {19, 32 << 10}};
  return values.count(attribute) ? *value = values.at(attribute), success : invalidValue;
}

EXPORT int hipGetDevicePropertiesR0600(char* properties, int) {
  memset(properties, 0x5a, 1472);
  return giveText(properties + 1160, 256, target());
}

EXPORT int hipSetDevice(int device) { return gpus().makeCurrent(device); }
EXPORT int hipDeviceCanAccessPeer(int* can, int device, int peer) { return gpus().canAccessPeer(can, device, peer); }
EXPORT int hipDeviceEnablePeerAccess(int peer, unsigned flags) { return flags ? invalidValue : gpus().enablePeer(peer); }

EXPORT int hipMemGetInfo(size_t* free, size_t* total) { return gpus().memoryInfo(free, total); }
EXPORT int hipMalloc(char** address, size_t bytes) { return gpus().alloc(address, bytes); }
EXPORT int hipFree(char* address) { return gpus().release(address); }
EXPORT int hipHostMalloc(void** start, size_t bytes, unsigned) { return (*start = malloc(bytes)) ? success : outOfMemory; }
EXPORT int hipHostFree(void* start) { return free(start), success; }
EXPORT int hipMemcpyHtoDAsync(char* to, char* from, size_t bytes, Stream* s) { return gpus().upload(to, from, bytes, s); }
EXPORT int hipMemcpyDtoHAsync(char* to, char* from, size_t bytes, Stream* s) { return gpus().download(to, from, bytes, s); }
EXPORT int hipMemsetD8Async(char* to, unsigned char value, size_t bytes, Stream* s) { return gpus().fill(to, value, bytes, s); }

EXPORT int hipMemcpyDtoDAsync(char* to, char* from, size_t bytes, Stream* s) {
  return gpus().copy(to, gpus().current(), from, gpus().current(), bytes, s);
}

EXPORT int hipMemcpyPeerAsync(char* to, int toDevice, const char* from, int fromDevice, size_t bytes, Stream* s) {
  return gpus().copy(to, toDevice, from, fromDevice, bytes, s);
}

EXPORT int hipModuleLoadData(Module** module, const char* image) {
  std::string options = image;
  if (!contains(options, " --offload-arch=" + target() + " ") || !contains(options, " -DWARP=" + std::to_string(warp()) + " ") ||
      !contains(options, " -DCORES=" + std::to_string(architecture().cores) + " ") || !contains(options, " -DNVIDIA=0 ")) {
    return invalidImage;
  }
  auto holds = [options](const std::string& name) {
    for (std::string prefix : {"gemv_batch_", "gemv_", "round_"}) {
      if (name.find(prefix) == 0) return contains(options, " -DFORMAT=" + name.substr(prefix.size()) + " ");
    }
    return !contains(options, "-DFORMAT=");
  };
  return *module = new Module{gpus().current(), holds, 64 << 10}, success;
}
EXPORT int hipModuleUnload(Module* module) { return delete module, success; }
EXPORT int hipModuleGetFunction(Function** f, Module* module, const char* name) { return gpus().function(f, module, name); }

EXPORT int hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function* f, int threads, size_t) {
  return gpus().occupancy(blocks, f, threads);
}

EXPORT int hipModuleLaunchKernel(Function* f, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX, unsigned blockY,
                                 unsigned blockZ, unsigned sharedBytes, Stream* s, void** parameters, void** extra) {
  if (gridY * gridZ * blockY * blockZ != 1 || extra) return invalidValue;
  return gpus().launch(f, gridX, blockX, sharedBytes, s, parameters);
}

EXPORT int hipStreamCreateWithFlags(Stream** s, unsigned) { return gpus().createStream(s); }
EXPORT int hipStreamDestroy(Stream* s) { return gpus().wait(s); }
EXPORT int hipStreamSynchronize(Stream* s) { return gpus().wait(s); }
EXPORT int hipEventCreateWithFlags(Event** event, unsigned) { return gpus().createEvent(event); }
EXPORT int hipEventDestroy(Event* event) { return event ? success : invalidHandle; }
EXPORT int hipEventRecord(Event* event, Stream* s) { return gpus().record(event, s); }
EXPORT int hipEventElapsedTime(float* milliseconds, Event* start, Event* end) { return gpus().elapsed(milliseconds, start, end); }

EXPORT int hipStreamBeginCapture(Stream* s, int mode) { return mode == 1 ? gpus().beginCapture(s) : invalidValue; }
EXPORT int hipStreamEndCapture(Stream* s, Graph** graph) { return gpus().endCapture(s, graph); }
EXPORT int hipGraphInstantiateWithFlags(Graph** executable, Graph* graph, unsigned long long) { return *executable = new Graph(*graph), success; }
EXPORT int hipGraphLaunch(Graph* executable, Stream* s) { return gpus().replay(executable, s); }
EXPORT int hipGraphDestroy(Graph* graph) { return delete graph, success; }
EXPORT int hipGraphExecDestroy(Graph* executable) { return delete executable, success; }

EXPORT const char* hiprtcGetErrorString(int status) { return statusText(status); }

EXPORT int hiprtcCreateProgram(Program** program, const char* source, const char*, int, const char**, const char**) {
  return *program = new Program{source, "", ""}, success;
}

EXPORT int hiprtcCompileProgram(Program* program, int count, const char** options) {
  constexpr int compilationFailed = 6;
  if (given("broken-compiler") || !contains(program->source, "__builtin_amdgcn")) {
    program->log = "the stand-in's compiler log";
    return compilationFailed;
  }
  for (int i = 0; i < count; i++) program->code += " " + std::string(options[i]) + " ";
  return success;
}

EXPORT int hiprtcGetCodeSize(Program* program, size_t* size) { return *size = program->code.size() + 1, success; }
EXPORT int hiprtcGetCode(Program* program, char* code) { return strcpy(code, program->code.c_str()), success; }
EXPORT int hiprtcGetProgramLogSize(Program* program, size_t* size) { return *size = program->log.size() + 1, success; }
EXPORT int hiprtcGetProgramLog(Program* program, char* log) { return strcpy(log, program->log.c_str()), success; }
EXPORT int hiprtcDestroyProgram(Program** program) { return delete *program, success; }
