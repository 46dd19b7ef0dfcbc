package gpu

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tokenroof/tokenroof/gpu/internal/driver"
	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
	"github.com/tokenroof/tokenroof/kernels"
)

// Seeds of the arrays b and c.
const seedB, seedC = 0x243f6a88, 0x85a308d3

// contents gives each chunk of an array.
type contents func(chunk int64) [4]uint32

func patternB(chunk int64) [4]uint32 { return kernel.Pattern(chunk, seedB) }

func triadOfPatterns(chunk int64) [4]uint32 {
	a, c := patternB(chunk), kernel.Pattern(chunk, seedC)
	for i := range a {
		a[i] = math.Float32bits(math.Float32frombits(a[i]) + 2*math.Float32frombits(c[i]))
	}
	return a
}

// Bandwidth measures the device's memory, and checks what the kernel read or wrote.
func (d *Device) Bandwidth(ctx context.Context, spec kernels.BandwidthSpec) (_ kernels.Result, err error) {
	if spec, err = spec.Resolve(); err != nil {
		return kernels.Result{}, err
	}
	defer d.finish(&err)
	arrays := int64(spec.Kernel.Arrays())
	s, err := d.newStreams(wholeSlabs(spec.WorkingSetBytes/arrays), int(arrays))
	if err != nil {
		return kernels.Result{}, err
	}
	if err := s.tune(ctx, spec.Kernel); err != nil {
		return kernels.Result{}, err
	}
	timed, want, err := s.prepare(spec.Kernel)
	if err != nil {
		return kernels.Result{}, err
	}
	result, err := kernels.Measure(ctx, spec.Timing, arrays*s.bytes, d.step(launching(timed)))
	if err != nil {
		return kernels.Result{}, err
	}
	if err := s.verify(ctx, spec.Kernel, want); err != nil {
		return kernels.Result{}, err
	}
	d.describe(&result, arrays*s.bytes)
	return result, nil
}

func wholeSlabs(bytes int64) int64 { return max(bytes/kernel.SlabBytes, 1) * kernel.SlabBytes }

func launching(l driver.Launch) driver.Work { return func(q *driver.Queue) { q.Launch(l) } }

// streams is equal arrays on a device, with the kernels that pass over them.
type streams struct {
	gpu    *driver.Context
	bytes  int64 // of each array
	arrays []driver.Address
	sums   driver.Address // the read kernel's output
	grids  map[kernels.Kernel]streamGrid
}

type streamGrid struct {
	function driver.Function
	blocks   int
}

// mostWaves is how many times the resident blocks a grid may have.
const mostWaves = 4

// newStreams gives each kernel as many blocks as the device holds at once.
func (d *Device) newStreams(bytes int64, arrays int) (*streams, error) {
	s := &streams{gpu: d.gpu, bytes: bytes, grids: map[kernels.Kernel]streamGrid{}}
	for _, k := range []kernels.Kernel{kernels.Read, kernels.Write, kernels.Copy, kernels.Triad} {
		function, err := d.gpu.Function(kernel.Stream, "stream_"+string(k))
		if err != nil {
			return nil, err
		}
		resident, err := d.gpu.ResidentBlocks(function, kernel.StreamThreads, 0)
		if err != nil {
			return nil, err
		}
		s.grids[k] = streamGrid{function, min(resident, int(bytes/kernel.SlabBytes))}
	}
	buffers, err := d.allocate("size_mib", append(slices.Repeat([]int64{bytes}, arrays), mostWaves*s.sumBytes())...)
	if err != nil {
		return nil, err
	}
	s.arrays, s.sums = buffers[:arrays], buffers[arrays]
	return s, nil
}

func (s *streams) sumBytes() int64 {
	return int64(s.grids[kernels.Read].blocks) * kernel.StreamThreads * 4
}

func (s *streams) launch(k kernels.Kernel, args ...uint64) driver.Launch {
	grid := s.grids[k]
	args = append(args, uint64(s.bytes/kernel.ChunkBytes), uint64(grid.blocks))
	return driver.NewLaunch(grid.function, grid.blocks, kernel.StreamThreads, 0, args...)
}

func (s *streams) read() driver.Launch {
	return s.launch(kernels.Read, uint64(s.sums), uint64(s.arrays[0]))
}

func (s *streams) write(array int, seed uint32) driver.Launch {
	return s.launch(kernels.Write, uint64(s.arrays[array]), uint64(seed))
}

// tune keeps the fastest count of blocks.
func (s *streams) tune(ctx context.Context, k kernels.Kernel) error {
	grid, slabs := s.grids[k], int(s.bytes/kernel.SlabBytes)
	counts := []int{grid.blocks, ceilDiv(grid.blocks, 2), ceilDiv(grid.blocks, 4), min(mostWaves*grid.blocks, slabs)}
	if k != kernels.Read { // whose sums grow with its blocks
		counts = append(counts, min(slabs, math.MaxInt32/kernel.StreamThreads))
	}
	best, err := fastest(ctx, counts, func(blocks int) (time.Duration, error) {
		s.grids[k] = streamGrid{grid.function, blocks}
		timed, _, err := s.prepare(k)
		if err != nil {
			return 0, err
		}
		return s.gpu.Try([]driver.Launch{timed, timed})
	})
	s.grids[k] = streamGrid{grid.function, best}
	return err
}

// prepare fills a kernel's inputs and clears its output. It returns the launch,
// and what the first array holds afterwards.
func (s *streams) prepare(k kernels.Kernel) (timed driver.Launch, want contents, err error) {
	a := s.arrays
	want = patternB
	err = s.gpu.Run(func(q *driver.Queue) {
		q.Fill(a[0], 0, s.bytes)
		q.Fill(s.sums, 0, s.sumBytes())
		switch k {
		case kernels.Read:
			q.Launch(s.write(0, seedB))
			timed = s.read()
			timed.Overlaps = true
		case kernels.Write:
			timed = s.write(0, seedB)
		case kernels.Copy:
			q.Launch(s.write(1, seedB))
			timed = s.launch(k, uint64(a[0]), uint64(a[1]))
		case kernels.Triad:
			q.Launch(s.write(1, seedB))
			q.Launch(s.write(2, seedC))
			timed, want = s.launch(k, uint64(a[0]), uint64(a[1]), uint64(a[2])), triadOfPatterns
		}
	})
	return timed, want, err
}

// verify checks the sum of all words in the first array, and its last slab word by word.
func (s *streams) verify(ctx context.Context, k kernels.Kernel, want contents) error {
	sums, last := make([]byte, s.sumBytes()), make([]byte, kernel.SlabBytes)
	lastAt := s.bytes - kernel.SlabBytes
	err := s.gpu.Run(func(q *driver.Queue) {
		if k != kernels.Read { // whose own sums are what needs checking
			q.Launch(s.read())
		}
		q.Download(sums, s.sums)
		q.Download(last, s.arrays[0]+driver.Address(lastAt))
	})
	if err != nil {
		return err
	}
	var got, expected uint32
	for ; len(sums) > 0; sums = sums[4:] {
		got += binary.LittleEndian.Uint32(sums)
	}
	for chunk := range s.bytes / kernel.ChunkBytes {
		if chunk%(1<<20) == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		words := want(chunk)
		expected += words[0] + words[1] + words[2] + words[3]
	}
	if got != expected {
		return fmt.Errorf("%w: after %s the array sums to %#x, not %#x", kernels.ErrWrongResult, k, got, expected)
	}
	return want.compare(last, lastAt)
}

// compare checks data that starts at a byte offset into the array.
func (want contents) compare(data []byte, offset int64) error {
	for ; len(data) > 0; data, offset = data[kernel.ChunkBytes:], offset+kernel.ChunkBytes {
		for i, word := range want(offset / kernel.ChunkBytes) {
			if got := binary.LittleEndian.Uint32(data[4*i:]); got != word {
				return fmt.Errorf("%w: the word at byte %d is %#x, not %#x", kernels.ErrWrongResult, offset+int64(4*i), got, word)
			}
		}
	}
	return nil
}
