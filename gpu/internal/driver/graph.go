package driver

import (
	"errors"
	"unsafe"

	"github.com/tokenroof/tokenroof/gpu/internal/native"
)

// captureThreadLocal is the same mode for both vendors.
const captureThreadLocal = 1

// graphFunctions names one vendor's entry points for graphs.
type graphFunctions struct {
	beginCapture      string // stream, mode
	endCapture        string // stream, *graph
	instantiate       string // *executable, graph, flags
	launch            string // executable, stream
	destroy           string // graph
	destroyExecutable string // executable
}

// capture makes a graph of the work that enqueue puts on a stream, as engines
// do, which takes the host out of the gaps between kernels.
func (fn *graphFunctions) capture(lib *native.Library, stream uintptr, enqueue func() error) (again, release func() error, err error) {
	if err := lib.Call(fn.beginCapture, stream, captureThreadLocal); err != nil {
		return nil, nil, err
	}
	var graph, executable uintptr
	err = enqueue()
	if ended := lib.Call(fn.endCapture, stream, uintptr(unsafe.Pointer(&graph))); ended != nil {
		return nil, nil, errors.Join(err, ended)
	}
	if err == nil {
		err = lib.Call(fn.instantiate, uintptr(unsafe.Pointer(&executable)), graph, 0)
	}
	again = func() error { return lib.Call(fn.launch, executable, stream) }
	release = func() error { return lib.Call(fn.destroyExecutable, executable) }
	return again, release, errors.Join(err, lib.Call(fn.destroy, graph))
}
