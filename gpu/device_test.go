package gpu

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/internal/measure/gpuchild/standin"
	"github.com/tokenroof/tokenroof/kernels"
)

// onNewThread runs f on an OS thread that ends with it, and its current context too.
func onNewThread(f func()) {
	done := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		defer close(done)
		f()
	}()
	<-done
}

// The kernels and the failures are tested through the service's child process.
// This is what only a program that uses the package directly does.
func TestDevicesMoveBetweenThreadsAndClose(t *testing.T) {
	if !inStandIn(t, standin.Config{CUDA: 1, HIP: 1, MemoryMiB: 1}) {
		return
	}
	spec := kernels.BandwidthSpec{WorkingSetBytes: 768 << 10, Timing: kernels.Timing{Budget: time.Nanosecond}}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, name := range []string{"cuda:0", "hip:0"} {
		var d *Device
		var err error
		if onNewThread(func() { d, err = Open(name) }); err != nil {
			t.Fatal(err)
		}
		if onNewThread(func() { _, err = d.Bandwidth(cancelled, spec) }); !errors.Is(err, context.Canceled) {
			t.Errorf("%s, cancelled: %v", name, err)
		}
		// This fits only if the cancelled measurement freed its memory.
		if onNewThread(func() { _, err = d.Bandwidth(t.Context(), spec) }); err != nil {
			t.Error(err)
		}
		var refusal *fault.Error
		if _, err := d.PeerLink(t.Context(), d, spec); !errors.As(err, &refusal) {
			t.Errorf("%s paired with itself: %v", name, err)
		}
		if onNewThread(func() { err = d.Close() }); err != nil {
			t.Error(err)
		}
	}
}
