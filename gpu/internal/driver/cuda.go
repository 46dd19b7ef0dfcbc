package driver

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/google/uuid"

	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
	"github.com/tokenroof/tokenroof/gpu/internal/native"
)

// Names, arguments and constants follow cuda.h of CUDA 12.6. A plain name that
// the header redefines as _v2 is an older function with 32-bit sizes.
var cudaFunctions = functions{
	deviceCount: "cuDeviceGetCount", device: "cuDeviceGet",
	name: "cuDeviceGetName", pciAddress: "cuDeviceGetPCIBusId",
	uuid:        "cuDeviceGetUuid_v2", // a MIG instance's own, not its card's
	totalMemory: "cuDeviceTotalMem_v2", attribute: "cuDeviceGetAttribute", canAccessPeer: "cuDeviceCanAccessPeer",
	makeCurrent: "cuCtxSetCurrent", enablePeer: "cuCtxEnablePeerAccess", memoryInfo: "cuMemGetInfo_v2",
	alloc: "cuMemAlloc_v2", free: "cuMemFree_v2", allocHost: "cuMemHostAlloc", freeHost: "cuMemFreeHost",
	upload: "cuMemcpyHtoDAsync_v2", download: "cuMemcpyDtoHAsync_v2", copy: "cuMemcpyDtoDAsync_v2",
	copyPeer: "cuMemcpyPeerAsync", fill: "cuMemsetD8Async",
	function: "cuModuleGetFunction", unload: "cuModuleUnload",
	occupancy: "cuOccupancyMaxActiveBlocksPerMultiprocessor", launch: "cuLaunchKernel",
	createStream: "cuStreamCreate", destroyStream: "cuStreamDestroy_v2", waitStream: "cuStreamSynchronize",
	createEvent: "cuEventCreate", destroyEvent: "cuEventDestroy_v2", record: "cuEventRecord", elapsed: "cuEventElapsedTime",
}

var cudaGraphs = graphFunctions{
	beginCapture: "cuStreamBeginCapture_v2", endCapture: "cuStreamEndCapture", instantiate: "cuGraphInstantiateWithFlags",
	launch: "cuGraphLaunch", destroy: "cuGraphDestroy", destroyExecutable: "cuGraphExecDestroy",
}

var cudaAttributes = attributes{warp: 10, multiprocessors: 16, integrated: 18, l2Bytes: 38}

const (
	cudaCapabilityMajor           = 75
	cudaCapabilityMinor           = 76
	cudaOptInSharedBytes          = 97
	cudaMaxDynamicShared          = 8 // of a function
	cudaSharedCarveOut            = 9
	cudaProgrammaticSerialization = 6 // of a launch
	cudaJITErrorLog               = 5
	cudaJITErrorLogBytes          = 6
)

type cuda struct{ *API }

// CUDA loads and initialises NVIDIA's driver.
func CUDA() (*API, error) {
	lib, err := native.Open("libcuda.so.1")
	if err != nil {
		return nil, err
	}
	lib.Describe = lib.OutDescriber("cuGetErrorString")
	api := &API{lib: lib, fn: &cudaFunctions, attr: cudaAttributes}
	api.vendor = cuda{api}
	return api.start()
}

func (c cuda) initialise() error { return c.lib.Call("cuInit", 0) }

func (c cuda) release() (v int32, err error) {
	err = c.lib.Call("cuDriverGetVersion", uintptr(unsafe.Pointer(&v)))
	return v, err
}

func (c cuda) version() (string, error) {
	v, err := c.release()
	return fmt.Sprintf("CUDA %d.%d", v/1000, v%1000/10), err
}

func (c cuda) describe(p *Properties, id [16]byte) error {
	var major, minor int
	release, err := c.release()
	err = errors.Join(err, c.attribute(&major, cudaCapabilityMajor, p.device), c.attribute(&minor, cudaCapabilityMinor, p.device),
		c.attribute(&p.SharedBytes, cudaOptInSharedBytes, p.device))
	p.Architecture, p.UUID = fmt.Sprintf("sm_%d%d", major, minor), "GPU-"+uuid.UUID(id).String()
	const overlapsInGraphs = 12030
	switch {
	case major >= 9 && release >= overlapsInGraphs:
		p.Target = kernel.SM90
	case major >= 8:
		p.Target = kernel.SM80
	case major*10+minor >= 61:
		p.Target = kernel.SM61
	default:
		p.Unsupported = "it is " + p.Architecture + ", and the kernels need sm_61 or later"
	}
	return err
}

func (c cuda) retain(p Properties) (uintptr, func() error, error) {
	var context uintptr
	err := c.lib.Call("cuDevicePrimaryCtxRetain", uintptr(unsafe.Pointer(&context)), p.device)
	return context, func() error { return c.lib.Call("cuDevicePrimaryCtxRelease_v2", p.device) }, err
}

func (c cuda) load(m kernel.Module, p Properties) (uintptr, error) {
	ptx, err := m.PTX(p.Target)
	if err != nil {
		return 0, err
	}
	log := new([2048]byte)
	options := [2]int32{cudaJITErrorLog, cudaJITErrorLogBytes}
	values := struct {
		log  *[2048]byte
		size uintptr
	}{log, uintptr(len(log))}
	var module uintptr
	err = c.lib.Call("cuModuleLoadDataEx", uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(native.CString(string(ptx)))),
		uintptr(len(options)), uintptr(unsafe.Pointer(&options)), uintptr(unsafe.Pointer(&values)))
	if err != nil {
		return 0, fmt.Errorf("%w %s", err, native.Text(log[:]))
	}
	return module, nil
}

// sharedPercent leaves the rest to the level 1 cache, which holds the loads in flight.
const sharedPercent = 50

// allowShared also asks for one split between shared memory and cache for all
// kernels, since a multiprocessor must drain to change it.
func (c cuda) allowShared(f Function, bytes int) error {
	return errors.Join(c.lib.Call("cuFuncSetAttribute", uintptr(f), cudaMaxDynamicShared, uintptr(bytes)),
		c.lib.Call("cuFuncSetAttribute", uintptr(f), cudaSharedCarveOut, uintptr(sharedPercent)))
}

// launchOverlapping lets a kernel start when the one before it says so, as a programmatic dependent launch.
func (q *Queue) launchOverlapping(l Launch) {
	type attribute struct { // CUlaunchAttribute
		id, _ uint32
		value [8]uint64
	}
	config := struct { // CUlaunchConfig
		grid, block [3]uint32
		sharedBytes uint32
		stream      uintptr
		attributes  *attribute
		count       uint32
	}{
		[3]uint32{uint32(l.blocks), 1, 1}, [3]uint32{uint32(l.threads), 1, 1}, uint32(l.sharedBytes), q.c.stream,
		&attribute{id: cudaProgrammaticSerialization, value: [8]uint64{1}}, 1,
	}
	q.call("cuLaunchKernelEx", uintptr(unsafe.Pointer(&config)), uintptr(l.function), uintptr(unsafe.Pointer(unsafe.SliceData(l.parameters))), 0)
}

func (c cuda) replay(stream uintptr, enqueue func() error) (again, release func() error, err error) {
	return cudaGraphs.capture(c.lib, stream, enqueue)
}
