// Package driver puts NVIDIA's driver API and AMD's HIP runtime behind one set
// of types. The two take the same arguments nearly everywhere, so most of a
// vendor is a table of names.
package driver

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
	"github.com/tokenroof/tokenroof/gpu/internal/native"
)

// Status codes that both vendors share.
const (
	codeOutOfMemory        = 2
	codeNoDevice           = 100
	codePeerUnsupported    = 217
	codePeerAlreadyEnabled = 704
	codeTooManyPeers       = 711 // CUDA only
)

// OutOfMemory reports whether err says that the GPU's memory ran out.
func OutOfMemory(err error) bool { return native.HasCode(err, codeOutOfMemory) }

// functions names one vendor's entry points. A comment gives the arguments of both.
type functions struct {
	deviceCount   string // *int
	device        string // *device, ordinal
	name          string // *char, length, device
	uuid          string // *[16]byte, device
	pciAddress    string // *char, length, device
	totalMemory   string // *size, device
	attribute     string // *int, attribute, device
	canAccessPeer string // *int, device, peer device

	makeCurrent string // context
	enablePeer  string // peer context, flags
	memoryInfo  string // *free size, *total size
	alloc, free string // *address, size; address
	allocHost   string // *pointer, size, flags
	freeHost    string // pointer

	upload, download, copy string // to, from, size, stream
	copyPeer               string // to, its context, from, its context, size, stream
	fill                   string // to, byte, size, stream

	function  string // *function, module, *char
	unload    string // module
	occupancy string // *int, function, threads, shared bytes
	launch    string // function, grid x y z, block x y z, shared bytes, stream, **parameters, nil

	createStream, createEvent   string // *handle, flags
	destroyStream, destroyEvent string // handle
	waitStream                  string // stream
	record                      string // event, stream
	elapsed                     string // *float milliseconds, start, end
}

// attributes numbers one vendor's device attributes.
type attributes struct{ warp, multiprocessors, l2Bytes, integrated uintptr }

// vendor is what a table cannot say.
type vendor interface {
	initialise() error
	version() (string, error)
	// describe fills in the architecture and its target, the shared memory, the UUID's spelling and any cache beyond the L2.
	describe(p *Properties, uuid [16]byte) error
	// retain returns what makeCurrent takes, and a way to let go of it.
	retain(p Properties) (context uintptr, release func() error, err error)
	load(m kernel.Module, p Properties) (module uintptr, err error)
	// allowShared lets a kernel's blocks have so much shared memory.
	allowShared(f Function, bytes int) error
	// replay turns the work that enqueue puts on a stream into a cheap way to do it again.
	replay(stream uintptr, enqueue func() error) (again, release func() error, err error)
}

// API is one vendor's initialised library.
type API struct {
	Devices int // that the *_VISIBLE_DEVICES variables leave
	Version string
	StandIn bool

	lib    *native.Library
	fn     *functions
	attr   attributes
	vendor vendor
}

// start counts the devices. A driver with none is no error.
func (a *API) start() (*API, error) {
	a.StandIn = a.lib.StandIn()
	var count int32
	err := a.vendor.initialise()
	if err == nil {
		err = a.lib.Call(a.fn.deviceCount, uintptr(unsafe.Pointer(&count)))
	}
	if native.HasCode(err, codeNoDevice) {
		return a, nil
	}
	if err != nil {
		return nil, err
	}
	a.Devices = int(count)
	a.Version, err = a.vendor.version()
	return a, err
}

// Properties describes a device.
type Properties struct {
	Name, Architecture, UUID, PCIAddress string
	MemoryBytes                          int64
	CacheBytes                           int64 // the last level
	SharedBytes                          int   // the most that a block may have
	Target                               kernel.Target
	Multiprocessors, Warp                int
	Integrated                           bool
	// Unsupported says why the kernels cannot run on it. It is empty when they can.
	Unsupported string

	device uintptr
	target string // the architecture with the features that a compiler needs
}

// Properties describes a device without creating a context on it.
func (a *API) Properties(ordinal int) (Properties, error) {
	var device int32
	if err := a.lib.Call(a.fn.device, uintptr(unsafe.Pointer(&device)), uintptr(ordinal)); err != nil {
		return Properties{}, err
	}
	p := Properties{device: uintptr(device)}
	var name, address [256]byte
	var uuid [16]byte
	var l2Bytes, integrated int
	err := errors.Join(
		a.lib.Call(a.fn.name, uintptr(unsafe.Pointer(&name)), uintptr(len(name)), p.device),
		a.lib.Call(a.fn.pciAddress, uintptr(unsafe.Pointer(&address)), uintptr(len(address)), p.device),
		a.lib.Call(a.fn.uuid, uintptr(unsafe.Pointer(&uuid)), p.device),
		a.lib.Call(a.fn.totalMemory, uintptr(unsafe.Pointer(&p.MemoryBytes)), p.device),
		a.attribute(&p.Warp, a.attr.warp, p.device),
		a.attribute(&p.Multiprocessors, a.attr.multiprocessors, p.device),
		a.attribute(&l2Bytes, a.attr.l2Bytes, p.device),
		a.attribute(&integrated, a.attr.integrated, p.device),
	)
	if err != nil {
		return p, err
	}
	p.Name, p.PCIAddress = native.Text(name[:]), strings.ToLower(native.Text(address[:]))
	p.CacheBytes, p.Integrated = int64(l2Bytes), integrated != 0
	if p.Warp != 32 && p.Warp != 64 || p.Multiprocessors < 1 {
		p.Unsupported = fmt.Sprintf("it reports %d multiprocessors with warps of %d", p.Multiprocessors, p.Warp)
	}
	err = a.vendor.describe(&p, uuid)
	return p, err
}

func (a *API) attribute(into *int, attribute, device uintptr) error {
	var value int32
	err := a.lib.Call(a.fn.attribute, uintptr(unsafe.Pointer(&value)), attribute, device)
	*into = int(value)
	return err
}

// CanAccessPeer is the driver's claim that from may address the memory of to.
func (a *API) CanAccessPeer(from, to Properties) (bool, error) {
	var can int32
	err := a.lib.Call(a.fn.canAccessPeer, uintptr(unsafe.Pointer(&can)), from.device, to.device)
	return can != 0, err
}
