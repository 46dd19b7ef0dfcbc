// Package gpu measures NVIDIA and AMD GPUs on Linux. It loads the vendor's
// driver at run time, so it needs neither cgo nor a toolkit.
//
// Everything here runs in the calling process, and a driver call that hangs
// cannot be cancelled. A program that must outlive that does this work in a
// child process, as the tokenroof service does.
package gpu

import (
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/dustin/go-humanize"

	"github.com/tokenroof/tokenroof/gpu/internal/driver"
	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
	"github.com/tokenroof/tokenroof/gpu/internal/native"
	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/kernels"
)

// Device is an open GPU. Its calls must not overlap.
type Device struct {
	name    string
	backend *backend
	gpu     *driver.Context

	// The fastest launches that trials have found.
	shapes map[productKey][]kernel.Shape
	splits map[chain.Op]split

	patterns map[kernel.Layout]*pattern // of the running measurement
}

var _ kernels.Device = (*Device)(nil)

// Open opens cuda:N or hip:N, where N counts the devices that
// CUDA_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES leave.
func Open(name string) (*Device, error) {
	b, ordinal, err := splitName(name)
	if err != nil {
		return nil, err
	}
	name = b.deviceName(ordinal)
	api, err := b.api()
	if err != nil {
		return nil, fault.Impossible("device", "%s cannot be used: %v; it needs Linux with %s", name, err, b.install)
	}
	if ordinal >= api.Devices {
		return nil, fault.Impossible("device", "there is no %s: the driver shows %d devices; count from 0, and check %s", name, api.Devices, b.variables)
	}
	properties, err := api.Properties(ordinal)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if properties.Unsupported != "" {
		return nil, fault.Impossible("device", "%s cannot be measured: %s; estimate it from its datasheet", name, properties.Unsupported)
	}
	context, err := api.Open(properties)
	if err != nil {
		return nil, fault.Impossible("device", "%s does not open: %v; stop what fills its memory or holds it exclusively", name, err)
	}
	return &Device{
		name: name, backend: b, gpu: context,
		shapes: map[productKey][]kernel.Shape{}, splits: map[chain.Op]split{}, patterns: map[kernel.Layout]*pattern{},
	}, nil
}

// Close lets go of the GPU.
func (d *Device) Close() error { return d.gpu.Close() }

// finish frees a measurement's memory and puts its error in the user's terms.
func (d *Device) finish(err *error) {
	if released := d.gpu.Release(); *err == nil {
		*err = released // after a fault every call repeats it, so the first error says it all
	}
	clear(d.patterns)
	d.explain(err)
}

func (d *Device) explain(err *error) {
	var refusal *fault.Error
	switch {
	case *err == nil || errors.As(*err, &refusal):
	case driver.OutOfMemory(*err):
		*err = fault.Impossible("size_mib", "%s ran out of memory (%v); ask for less, or stop what else uses it", d.name, *err)
	case errors.Is(*err, native.ErrAbsent):
		*err = fault.Impossible("device", "%s cannot be used: %v; it needs %s", d.name, *err, d.backend.install)
	default:
		*err = fmt.Errorf("%s: %w", d.name, *err)
	}
}

// allocate returns a buffer of each size, having checked that they all fit. The
// field is the one that the user would lower.
func (d *Device) allocate(field string, sizes ...int64) ([]driver.Address, error) {
	var needed int64
	for _, size := range sizes {
		needed += size
	}
	free, err := d.gpu.FreeBytes()
	if err != nil {
		return nil, err
	}
	if needed > free {
		return nil, fault.Impossible(field, "this needs %s on %s, which has %s free; ask for less, or stop what else uses it",
			humanize.IBytes(uint64(needed)), d.name, humanize.IBytes(uint64(free)))
	}
	buffers := make([]driver.Address, len(sizes))
	for i, size := range sizes {
		if size == 0 {
			continue
		}
		if buffers[i], err = d.gpu.Alloc(size); err != nil {
			return nil, err
		}
	}
	return buffers, nil
}

// step times work by the device's events.
func (d *Device) step(work driver.Work) kernels.Step {
	return func(n int) (time.Duration, error) { return d.gpu.Time(work, n) }
}

// describe adds what every result says of its device.
func (d *Device) describe(r *kernels.Result, workingSet int64) {
	const cacheMultiple = 3
	r.ISA, r.WorkingSetBytes = d.gpu.Architecture, workingSet
	if cache := d.gpu.CacheBytes; workingSet < cacheMultiple*cache {
		r.Warn(WarnCached, "a working set of %s is partly served by a cache of up to %s, so this is not the memory's rate",
			humanize.IBytes(uint64(workingSet)), humanize.IBytes(uint64(cache)))
	}
	if d.gpu.API.StandIn {
		r.Warn(WarnStandIn, "a test library stood in for the driver; this is not a GPU's rate")
	}
}

// download returns n values from the device.
func download[T any](d *Device, from driver.Address, n int) ([]T, error) {
	values := make([]T, n)
	return values, d.gpu.Run(func(q *driver.Queue) { q.Download(bytesOf(values), from) })
}

func bytesOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}

func roundUp[T int | int64](a, multiple T) T { return ceilDiv(a, multiple) * multiple }

func ceilDiv[T int | int64](a, b T) T { return (a + b - 1) / b }
