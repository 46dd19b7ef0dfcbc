package driver

import (
	"cmp"
	"errors"
	"runtime"
	"time"
	"unsafe"
)

// Queue puts work on a context's stream. It is valid only inside the Work that
// gets it. After a call has failed the others do nothing, and whoever ran the
// Work returns that error.
type Queue struct {
	c    *Context
	err  error
	held [][]byte // host memory that the device may still touch
}

// Work is a sequence of launches and copies.
type Work func(q *Queue)

// Run does the work and waits for it.
func (c *Context) Run(work Work) error {
	return c.do(func() error {
		q := Queue{c: c}
		work(&q)
		waited := c.API.lib.Call(c.API.fn.waitStream, c.stream)
		runtime.KeepAlive(q.held)
		if q.err != nil {
			return q.err
		}
		return waited
	})
}

// Repeat does the work n times.
func Repeat(work Work, n int) Work {
	return func(q *Queue) {
		for i := 0; i < n && q.err == nil; i++ {
			work(q)
		}
	}
}

// Time does the work n times between two events, and returns the time between them.
func (c *Context) Time(work Work, n int) (time.Duration, error) {
	times, err := c.TimeEach(Repeat(work, n))
	return times[0], err
}

// TimeEach does the works with an event between them, and no wait.
func (c *Context) TimeEach(works ...Work) ([]time.Duration, error) {
	times := make([]time.Duration, len(works))
	err := c.Run(func(q *Queue) {
		for len(c.events) <= len(works) && q.err == nil {
			var event uintptr
			if q.err = c.create(&event, c.API.fn.createEvent, c.API.fn.destroyEvent, 0); q.err != nil {
				return
			}
			c.events = append(c.events, event)
		}
		for i, work := range works {
			q.call(c.API.fn.record, c.events[i], c.stream)
			work(q)
		}
		q.call(c.API.fn.record, c.events[len(works)], c.stream)
	})
	for i := 0; i < len(works) && err == nil; i++ {
		var milliseconds float32
		err = c.do(func() error {
			return c.API.lib.Call(c.API.fn.elapsed, uintptr(unsafe.Pointer(&milliseconds)), c.events[i], c.events[i+1])
		})
		times[i] = time.Duration(float64(milliseconds) * float64(time.Millisecond))
	}
	return times, err
}

// Replay returns launches in the form that is cheapest to repeat. It lasts until Release.
func (c *Context) Replay(launches []Launch) (Work, error) { return c.replay(launches, &c.untilRelease) }

// Try times one replay of launches, straight after another that warms it up.
func (c *Context) Try(launches []Launch) (time.Duration, error) {
	var untilTimed cleanups
	work, err := c.replay(launches, &untilTimed)
	if err != nil {
		return 0, err
	}
	times, err := c.TimeEach(work, work)
	return times[1], cmp.Or(err, c.do(untilTimed.run))
}

func (c *Context) replay(launches []Launch, until *cleanups) (Work, error) {
	var again, release func() error
	err := c.do(func() (err error) {
		again, release, err = c.API.vendor.replay(c.stream, func() error {
			q := Queue{c: c}
			q.Launch(launches...)
			return q.err
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	*until = append(*until, release)
	return func(q *Queue) { q.err = errors.Join(q.err, again()) }, nil
}

//go:uintptrescapes
func (q *Queue) call(function string, args ...uintptr) {
	if q.err == nil {
		q.err = q.c.API.lib.Call(function, args...)
	}
}

// Launch is a kernel with its grid and arguments.
type Launch struct {
	// Overlaps lets it start before the launch ahead of it ends, where the target can. The kernel must call awaitEarlier.
	Overlaps bool

	function                     Function
	blocks, threads, sharedBytes int
	parameters                   []unsafe.Pointer
}

// NewLaunch prepares a launch. Each argument is passed by its address, so on a
// little-endian host a 32-bit parameter gets the low half.
func NewLaunch(f Function, blocks, threads, sharedBytes int, args ...uint64) Launch {
	l := Launch{function: f, blocks: blocks, threads: threads, sharedBytes: sharedBytes}
	for i := range args {
		l.parameters = append(l.parameters, unsafe.Pointer(&args[i]))
	}
	return l
}

// NewStepLaunch prepares an overlapping launch of a kernel that takes one struct.
func NewStepLaunch[T any](f Function, blocks, threads, sharedBytes int, argument T) Launch {
	return Launch{true, f, blocks, threads, sharedBytes, []unsafe.Pointer{unsafe.Pointer(&argument)}}
}

// Launch starts kernels in turn.
func (q *Queue) Launch(launches ...Launch) {
	for _, l := range launches {
		if l.Overlaps && q.c.Target.Overlaps() {
			q.launchOverlapping(l)
			continue
		}
		q.call(q.c.API.fn.launch, uintptr(l.function), uintptr(l.blocks), 1, 1, uintptr(l.threads), 1, 1,
			uintptr(l.sharedBytes), q.c.stream, uintptr(unsafe.Pointer(unsafe.SliceData(l.parameters))), 0)
	}
}

// Upload copies to the device.
func (q *Queue) Upload(to Address, from []byte) {
	q.held = append(q.held, from)
	q.call(q.c.API.fn.upload, uintptr(to), uintptr(unsafe.Pointer(&from[0])), uintptr(len(from)), q.c.stream)
}

// Download copies from the device.
func (q *Queue) Download(to []byte, from Address) {
	q.held = append(q.held, to)
	q.call(q.c.API.fn.download, uintptr(unsafe.Pointer(&to[0])), uintptr(from), uintptr(len(to)), q.c.stream)
}

// Tile fills so many bytes with repeats of a pattern.
func (q *Queue) Tile(to Address, pattern []byte, bytes int64) {
	filled := min(int64(len(pattern)), bytes)
	for q.Upload(to, pattern[:filled]); filled < bytes; filled *= 2 {
		q.Copy(to+Address(filled), to, min(filled, bytes-filled))
	}
}

// Copy copies within the device.
func (q *Queue) Copy(to, from Address, bytes int64) {
	q.call(q.c.API.fn.copy, uintptr(to), uintptr(from), uintptr(bytes), q.c.stream)
}

// CopyToPeer copies to another device.
func (q *Queue) CopyToPeer(peer *Context, to, from Address, bytes int64) {
	q.call(q.c.API.fn.copyPeer, uintptr(to), peer.handle, uintptr(from), q.c.handle, uintptr(bytes), q.c.stream)
}

// Fill sets every byte.
func (q *Queue) Fill(to Address, value byte, bytes int64) {
	q.call(q.c.API.fn.fill, uintptr(to), uintptr(value), uintptr(bytes), q.c.stream)
}
