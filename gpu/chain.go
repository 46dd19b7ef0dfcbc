package gpu

import (
	"context"
	"slices"
	"time"

	"github.com/tokenroof/tokenroof/gpu/internal/driver"
	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/kernels"
)

// Chains is the device as tokenroof's decode measurement uses it. Other modules
// cannot name its types, and use POST /v1/decode.
func (d *Device) Chains() chain.Device { return chains{d} }

type chains struct{ *Device }

func (c chains) Need(ch chain.Chain) (chain.Need, error) {
	p, err := c.planChain(ch)
	if err != nil {
		return chain.Need{}, err
	}
	return p.need, nil
}

func (c chains) Open(ctx context.Context) (chain.Runner, error) {
	return c.newRunner(ctx), nil
}

func (d *Device) newRunner(ctx context.Context) *runner {
	return &runner{Device: d, ctx: ctx, caches: map[int]*cachePattern{}}
}

// runner holds the memory of one chain at a time.
type runner struct {
	*Device
	ctx      context.Context
	plan     *chainPlan
	buffers  [bufferCount]driver.Address
	constant []float32             // stands for a norm's weights and for the residual
	launches [][]driver.Launch     // by operation
	caches   map[int]*cachePattern // by the elements of an entry
}

func (r *runner) Close() {
	var ignored error // a fault was reported by Run
	r.finish(&ignored)
}

func (r *runner) Describe(result *kernels.Result) {
	r.describe(result, r.plan.need.Weights+r.plan.need.Caches)
}

func (r *runner) Run(ch chain.Chain, timing kernels.Timing) (_ [][]float64, err error) {
	defer r.explain(&err)
	if err := r.load(ch); err != nil {
		return nil, err
	}
	if err := r.retune(); err != nil {
		return nil, err
	}
	if err := r.checkEach(); err != nil {
		return nil, err
	}
	whole, err := r.gpu.Replay(slices.Concat(r.launches...))
	if err != nil {
		return nil, err
	}
	if err := r.checkWhole(whole); err != nil {
		return nil, err
	}
	return r.sample(whole, timing)
}

// load lays a chain out, fills its memory and tunes its launches.
func (r *runner) load(ch chain.Chain) (err error) {
	if r.plan, err = r.planChain(ch); err != nil {
		return err
	}
	if err := r.gpu.Release(); err != nil {
		return err
	}
	sizes := r.plan.bytes
	buffers, err := r.allocate("size_mib", sizes[:]...)
	if err != nil {
		return err
	}
	copy(r.buffers[:], buffers)
	r.constant = kernels.RandomActivations(int(sizes[constants]/4), 1, 2)
	err = r.gpu.Run(func(q *driver.Queue) {
		q.Upload(r.buffers[constants], bytesOf(r.constant))
		q.Fill(r.buffers[counters], 0, sizes[counters])
		for _, b := range []buffer{firstSignal, secondSignal, embedding} {
			if sizes[b] > 0 {
				q.Tile(r.buffers[b], bytesOf(r.constant), sizes[b])
			}
		}
		for i := 0; i < len(r.plan.steps) && r.ctx.Err() == nil; i++ {
			r.plan.steps[i].fill(r, q)
		}
	})
	if err != nil {
		return err
	}
	return r.prepareLaunches()
}

func (r *runner) prepareLaunches() (err error) {
	r.launches = make([][]driver.Launch, len(r.plan.steps))
	for i := 0; i < len(r.plan.steps) && err == nil; i++ {
		if err = r.ctx.Err(); err == nil {
			r.launches[i], err = r.plan.steps[i].launches(r)
		}
	}
	return err
}

// sample times the whole chain. Launches that overlap have no time of their own, so
// that is shared out by how long each entry's operations take when they run alone.
func (r *runner) sample(whole driver.Work, timing kernels.Timing) (samples [][]float64, err error) {
	const wantedSamples, leastSamples = 25, 3
	entries, err := r.entries()
	if err != nil {
		return nil, err
	}
	count := 1
	for start := time.Now(); r.ctx.Err() == nil; {
		// The first pass lets the host get ahead of the device.
		times, err := r.gpu.TimeEach(slices.Concat([]driver.Work{whole, driver.Repeat(whole, count)}, entries)...)
		if err != nil {
			return nil, err
		}
		pass := max(times[1]/time.Duration(count), 1)
		samples, count = append(samples, shareOut(pass, times[2:])), max(1, int(timing.Budget/wantedSamples/pass)-2)
		spent := time.Since(start)
		if timing.Progress != nil {
			timing.Progress(min(1, float64(spent)/float64(max(timing.Budget, 1))))
		}
		if spent >= timing.Budget && (len(samples) >= leastSamples || spent >= time.Second) {
			return samples, nil
		}
	}
	return nil, r.ctx.Err()
}

func (r *runner) entries() ([]driver.Work, error) {
	launches := make([][]driver.Launch, r.plan.entries)
	for i, op := range r.plan.ops {
		launches[op.Entry] = append(launches[op.Entry], r.launches[i]...)
	}
	works := slices.Repeat([]driver.Work{func(*driver.Queue) {}}, len(launches))
	var err error
	for entry := 0; entry < len(works) && err == nil; entry++ {
		if len(launches[entry]) > 0 {
			works[entry], err = r.gpu.Replay(launches[entry])
		}
	}
	return works, err
}

func shareOut(total time.Duration, weights []time.Duration) []float64 {
	var sum time.Duration
	for _, w := range weights {
		sum += w
	}
	seconds := make([]float64, len(weights))
	for i, w := range weights {
		seconds[i] = total.Seconds() * float64(w) / float64(max(sum, 1))
	}
	return seconds
}

// at is the address of a place in the chain's own memory.
func (r *runner) at(p place) driver.Address { return r.buffers[resident] + driver.Address(p.offset) }

func (r *runner) signal(s signal) kernel.Signal {
	return kernel.Signal{Data: r.buffers[s.buffer], Vectors: uint32(s.vectors), Width: uint32(s.width)}
}

// stepLaunch is a launch of the module that a step's operations share.
func stepLaunch[T any](r *runner, name string, blocks, threads, sharedBytes int, arg T) ([]driver.Launch, error) {
	function, err := r.gpu.Function(kernel.Step, name)
	return []driver.Launch{driver.NewStepLaunch(function, blocks, threads, sharedBytes, arg)}, err
}
