package driver

import (
	"fmt"
	"strings"
	"sync"
	"unsafe"

	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
	"github.com/tokenroof/tokenroof/gpu/internal/native"
)

// Names, arguments and constants follow hip_runtime_api.h of ROCm 5.7.1, 6.2.2
// and 7, which agree in all of them. A context is the device's ordinal.
var hipFunctions = functions{
	deviceCount: "hipGetDeviceCount", device: "hipDeviceGet",
	name: "hipDeviceGetName", pciAddress: "hipDeviceGetPCIBusId", uuid: "hipDeviceGetUuid",
	totalMemory: "hipDeviceTotalMem", attribute: "hipDeviceGetAttribute", canAccessPeer: "hipDeviceCanAccessPeer",
	makeCurrent: "hipSetDevice", enablePeer: "hipDeviceEnablePeerAccess", memoryInfo: "hipMemGetInfo",
	alloc: "hipMalloc", free: "hipFree", allocHost: "hipHostMalloc", freeHost: "hipHostFree",
	upload: "hipMemcpyHtoDAsync", download: "hipMemcpyDtoHAsync", copy: "hipMemcpyDtoDAsync",
	copyPeer: "hipMemcpyPeerAsync", fill: "hipMemsetD8Async",
	function: "hipModuleGetFunction", unload: "hipModuleUnload",
	occupancy: "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor", launch: "hipModuleLaunchKernel",
	createStream: "hipStreamCreateWithFlags", destroyStream: "hipStreamDestroy", waitStream: "hipStreamSynchronize",
	createEvent: "hipEventCreateWithFlags", destroyEvent: "hipEventDestroy", record: "hipEventRecord", elapsed: "hipEventElapsedTime",
}

var hipGraphs = graphFunctions{
	beginCapture: "hipStreamBeginCapture", endCapture: "hipStreamEndCapture", instantiate: "hipGraphInstantiateWithFlags",
	launch: "hipGraphLaunch", destroy: "hipGraphDestroy", destroyExecutable: "hipGraphExecDestroy",
}

var hipAttributes = attributes{warp: 87, multiprocessors: 63, integrated: 16, l2Bytes: 19}

// Where gcnArchName lies in hipDeviceProp_t, which has 1472 bytes since ROCm 6
// and had 792. No attribute gives the architecture.
const (
	hipArchitectureOffset  = 1160
	hip5ArchitectureOffset = 396
	hipPropertiesRoom      = 4096
)

// infinityCacheMiB is the cache beyond the L2, which HIP does not report. It is
// the largest among a target's cards in ROCm's "AMD GPU specifications",
// https://rocm.docs.amd.com/en/latest/reference/gpu-specs.html.
var infinityCacheMiB = map[string]int64{
	"gfx942": 256, "gfx950": 256,
	"gfx1030": 128, "gfx1031": 96, "gfx1032": 32,
	"gfx1100": 96, "gfx1101": 64, "gfx1102": 32, "gfx1151": 32,
	"gfx1200": 32, "gfx1201": 64,
}

// hipSharedBytes is what every supported GPU gives a block without being asked.
const hipSharedBytes = 64 << 10

func (*hip) allowShared(Function, int) error { return nil }

type hip struct {
	*API
	// code holds what has been compiled, by target and module. HIP may read it
	// for as long as the module is loaded.
	code sync.Map
}

// HIP loads and initialises AMD's runtime.
func HIP() (*API, error) {
	lib, err := native.Open(native.ROCmPaths("libamdhip64.so", 7, 6, 5)...)
	if err != nil {
		return nil, err
	}
	lib.Describe = lib.Describer("hipGetErrorString")
	api := &API{lib: lib, fn: &hipFunctions, attr: hipAttributes}
	api.vendor = &hip{API: api}
	return api.start()
}

// initialise has nothing to do: HIP starts on its first call.
func (*hip) initialise() error { return nil }

func (h *hip) version() (string, error) {
	var v int32
	err := h.lib.Call("hipRuntimeGetVersion", uintptr(unsafe.Pointer(&v)))
	return fmt.Sprintf("HIP %d.%d", v/10_000_000, v/100_000%100), err
}

func (h *hip) describe(p *Properties, id [16]byte) error {
	function, offset := "hipGetDevicePropertiesR0600", hipArchitectureOffset
	if !h.lib.Has(function) {
		function, offset = "hipGetDeviceProperties", hip5ArchitectureOffset
	}
	properties := make([]byte, hipPropertiesRoom)
	if err := h.lib.Call(function, uintptr(unsafe.Pointer(&properties[0])), p.device); err != nil {
		return err
	}
	p.target = native.Text(properties[offset:]) // gfx906:sramecc+:xnack-
	p.Architecture, _, _ = strings.Cut(p.target, ":")
	p.Target, p.SharedBytes = kernel.AMD(p.Architecture, p.Warp), hipSharedBytes
	if !strings.HasPrefix(p.Architecture, "gfx") {
		return fmt.Errorf("%s gave %.40q for the architecture", function, p.target)
	}
	p.CacheBytes = max(p.CacheBytes, infinityCacheMiB[p.Architecture]<<20)
	// The bytes are hex digits already. A card with no serial number has "XX".
	if digits := native.Text(id[:]); len(digits) == len(id) {
		p.UUID = "GPU-" + digits
	}
	return nil
}

func (*hip) retain(p Properties) (uintptr, func() error, error) { return p.device, nothing, nil }

func (h *hip) load(m kernel.Module, p Properties) (uintptr, error) {
	key := [2]string{p.target, string(m)}
	code, compiled := h.code.Load(key)
	if !compiled {
		fresh, err := compile(hipRTCBeside(h.lib.Path), m, p.target, p.Target)
		if err != nil {
			return 0, err
		}
		code, _ = h.code.LoadOrStore(key, fresh)
	}
	var module uintptr
	err := h.lib.Call("hipModuleLoadData", uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(&code.([]byte)[0])))
	return module, err
}

func (h *hip) replay(stream uintptr, enqueue func() error) (again, release func() error, err error) {
	return hipGraphs.capture(h.lib, stream, enqueue)
}

func nothing() error { return nil }
