package driver

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
	"github.com/tokenroof/tokenroof/gpu/internal/native"
)

// Address is a place in a GPU's memory.
type Address = kernel.Address

// Context is an open device with one stream. Any goroutine may use it, one at a time.
type Context struct {
	Properties
	API *API

	handle, stream           uintptr
	events                   []uintptr
	modules                  map[kernel.Module]uintptr
	functions                map[string]Function
	letGo                    func() error
	untilClose, untilRelease cleanups
}

type cleanups []func() error

func (c *cleanups) run() error {
	var errs []error
	for _, cleanup := range slices.Backward(*c) {
		errs = append(errs, cleanup())
	}
	*c = nil
	return errors.Join(errs...)
}

// Open creates a context.
func (a *API) Open(p Properties) (*Context, error) {
	handle, letGo, err := a.vendor.retain(p)
	if err != nil {
		return nil, err
	}
	c := &Context{Properties: p, API: a, handle: handle, letGo: letGo, modules: map[kernel.Module]uintptr{}, functions: map[string]Function{}}
	const nonBlocking = 1 // a stream that does not wait for the default one
	err = c.do(func() error { return c.create(&c.stream, a.fn.createStream, a.fn.destroyStream, nonBlocking) })
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Context) create(handle *uintptr, create, destroy string, flags uintptr) error {
	err := c.API.lib.Call(create, uintptr(unsafe.Pointer(handle)), flags)
	if err == nil {
		c.later(&c.untilClose, destroy, *handle)
	}
	return err
}

func (c *Context) later(list *cleanups, function string, handle uintptr) {
	*list = append(*list, func() error { return c.API.lib.Call(function, handle) })
}

// do runs calls with this context current. That is a property of the OS thread,
// which a goroutine may otherwise leave between any two calls.
func (c *Context) do(calls func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := c.API.lib.Call(c.API.fn.makeCurrent, c.handle); err != nil {
		return err
	}
	return calls()
}

// Release frees all that Alloc, AllocHost and Replay have made.
func (c *Context) Release() error { return c.do(c.untilRelease.run) }

// Close frees everything.
func (c *Context) Close() error { return errors.Join(c.Release(), c.do(c.untilClose.run), c.letGo()) }

// FreeBytes is the device's free memory.
func (c *Context) FreeBytes() (int64, error) {
	var free, total int64
	err := c.do(func() error {
		return c.API.lib.Call(c.API.fn.memoryInfo, uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total)))
	})
	return free, err
}

// Alloc returns device memory that lasts until Release.
func (c *Context) Alloc(bytes int64) (Address, error) {
	var address Address
	err := c.do(func() error { return c.API.lib.Call(c.API.fn.alloc, uintptr(unsafe.Pointer(&address)), uintptr(bytes)) })
	if err == nil {
		c.later(&c.untilRelease, c.API.fn.free, uintptr(address))
	}
	return address, err
}

// AllocHost returns pinned host memory that lasts until Release.
func (c *Context) AllocHost(bytes int64) ([]byte, error) {
	var start *byte
	err := c.do(func() error {
		return c.API.lib.Call(c.API.fn.allocHost, uintptr(unsafe.Pointer(&start)), uintptr(bytes), 0)
	})
	if err != nil {
		return nil, err
	}
	c.later(&c.untilRelease, c.API.fn.freeHost, uintptr(unsafe.Pointer(start)))
	return unsafe.Slice(start, bytes), nil
}

// Function is a loaded kernel.
type Function uintptr

// Function returns a kernel, and compiles its module on first use.
func (c *Context) Function(m kernel.Module, name string) (Function, error) {
	function, known := c.functions[name]
	if known {
		return function, nil
	}
	err := c.do(func() error {
		if _, loaded := c.modules[m]; !loaded {
			module, err := c.API.vendor.load(m, c.Properties)
			if err != nil {
				return err
			}
			c.modules[m] = module
			c.later(&c.untilClose, c.API.fn.unload, module)
		}
		err := c.API.lib.Call(c.API.fn.function, uintptr(unsafe.Pointer(&function)), c.modules[m], uintptr(unsafe.Pointer(native.CString(name))))
		if err != nil || m == kernel.Stream {
			return err
		}
		return c.API.vendor.allowShared(function, c.SharedBytes)
	})
	if err == nil {
		c.functions[name] = function
	}
	return function, err
}

// ResidentBlocks is how many such blocks the whole device runs at once.
func (c *Context) ResidentBlocks(f Function, threads, sharedBytes int) (int, error) {
	var each int32
	err := c.do(func() error {
		return c.API.lib.Call(c.API.fn.occupancy, uintptr(unsafe.Pointer(&each)), uintptr(f), uintptr(threads), uintptr(sharedBytes))
	})
	return max(int(each), 1) * c.Multiprocessors, err
}

// EnablePeer lets this device address the memory of another. When the driver
// declines, it returns the reason and no error.
func (c *Context) EnablePeer(peer *Context) (refusal string, err error) {
	if can, err := c.API.CanAccessPeer(c.Properties, peer.Properties); err != nil {
		return "", err
	} else if !can {
		return "the driver reports no peer access", nil
	}
	err = c.do(func() error { return c.API.lib.Call(c.API.fn.enablePeer, peer.handle, 0) })
	switch {
	case native.HasCode(err, codePeerAlreadyEnabled):
		return "", nil
	case native.HasCode(err, codePeerUnsupported), native.HasCode(err, codeTooManyPeers):
		return fmt.Sprintf("the driver reports peer access but declines it: %v", err), nil
	default:
		return "", err
	}
}
