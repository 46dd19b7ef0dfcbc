package cpu

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tokenroof/tokenroof/cpu/internal/host"
	"github.com/tokenroof/tokenroof/cpu/internal/simd"
	"github.com/tokenroof/tokenroof/cpu/internal/vector"
	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/kernels"
)

// Chains is the device as tokenroof's decode measurement uses it. Other modules
// cannot name its types, and use POST /v1/decode.
func (d *Device) Chains() chain.Device {
	// Narrower vectors may win a trial, but lose up to a fifth on the short rows of experts.
	widest := *d
	widest.variants = d.set.Variants()
	return chains{&widest}
}

type chains struct{ *Device }

func (c chains) Need(ch chain.Chain) (chain.Need, error) {
	p, err := c.planChain(ch, nil)
	if err != nil {
		return chain.Need{}, err
	}
	return p.need, nil
}

func (c chains) Open(ctx context.Context) (chain.Runner, error) {
	t, err := c.newTeam(ctx, 0)
	if err != nil {
		return nil, err
	}
	r := &runner{
		team: t, device: c.Device, kernels: vector.For(c.set.Name),
		matrices: map[matrixShape]*matrixPattern{}, pages: map[vector.Cache][]byte{}, tuned: map[gemvUse]simd.Set{},
	}
	for _, w := range t.workers {
		r.hands = append(r.hands, &hand{worker: w, runner: r})
	}
	return r, nil
}

// runner is a team with the memory that its chains share.
type runner struct {
	*team
	device  *Device
	kernels *vector.Set
	hands   []*hand
	plan    *chainPlan // the one that the workers' memory is laid out for

	common   host.Region
	signals  [3][]float32 // two that operations write in turn, and the first one's input
	staging  []byte       // an operation's rounded inputs or partial results
	picks    []uint32     // of the last routing, by token
	constant []float32    // stands for a norm's weights and for the residual

	tuned    map[gemvUse]simd.Set
	matrices map[matrixShape]*matrixPattern
	pages    map[vector.Cache][]byte
}

// hand is a worker with what it needs for itself in a chain.
type hand struct {
	*worker
	runner    *runner
	pass      int // counts them, so that each routes anew
	input     []float32
	queries   []float32
	sums      [sumFloats]float32
	attention vector.Attention
	stateWas  [8]float32 // the start of its first state before a scan, for the check
	batches

	neighbour *hand // the next on its NUMA node, or itself
	_         [128]byte
	claimed   atomic.Int64 // calls of the running product that were taken from its share
	_         [128]byte
}

func (r *runner) Close() {
	r.close()
	r.common.Free()
}

func (r *runner) Describe(result *kernels.Result) {
	r.device.describe(result, r.team, r.plan.need.Weights+r.plan.need.Caches)
	result.Threads = r.plan.threads
	nameVariant(result, r.plan.mainVariant())
}

func (r *runner) Run(ch chain.Chain, timing kernels.Timing) ([][]float64, error) {
	const wantedSamples, leastSamples = 25, 3
	if err := r.load(ch, timing); err != nil {
		return nil, err
	}
	start := time.Now()
	if _, err := r.passes(1, true); err != nil {
		return nil, err
	}
	var samples [][]float64
	pass := time.Since(start)
	start = time.Now()
	for {
		count, before := max(1, int(timing.Budget/wantedSamples/max(pass, 1))), time.Now()
		sample, err := r.passes(count, false)
		if err != nil {
			return nil, err
		}
		samples, pass = append(samples, sample), time.Since(before)/time.Duration(count)
		spent := time.Since(start)
		if timing.Progress != nil {
			timing.Progress(min(1, float64(spent)/float64(max(timing.Budget, 1))))
		}
		// Slow passes make do with fewer samples.
		if spent >= timing.Budget && (len(samples) >= leastSamples || spent >= time.Second) {
			return samples, nil
		}
	}
}

// load lays a chain out, and has each worker fill its own share.
func (r *runner) load(ch chain.Chain, timing kernels.Timing) error {
	p, err := r.device.planChain(ch, r.tuned)
	if err != nil {
		return err
	}
	kept := p.keeps(r.plan)
	r.plan, r.barrier.threads = nil, int32(p.threads)
	for _, w := range r.workers[:p.threads] {
		if len(w.memory.Bytes) < p.shareBytes() {
			kept = 0
			if err := regrow(&w.memory, p.roomyBytes(), r.device.config.policy(w.nth)); err != nil {
				return err
			}
		}
	}
	if tuned, err := r.tuneProducts(p, timing); err != nil {
		return err
	} else if tuned {
		return r.load(ch, timing)
	}
	if err := r.loadCommon(p); err != nil {
		return err
	}
	for _, s := range p.steps {
		if err := r.ctx.Err(); err != nil {
			return err
		}
		s.prepare(r)
	}
	if err := r.eachHand(p, func(h *hand) error {
		h.neighbour = r.nextOnNode(h, p.threads)
		h.input = slices.Grow(h.input[:0], p.widest)[:p.widest]
		for i := 0; i < len(p.steps) && !h.cancelled(); i++ {
			p.steps[i].fill(h, i >= kept)
		}
		return nil
	}); err != nil {
		return err
	}
	r.plan = p
	return nil
}

func (r *runner) nextOnNode(h *hand, threads int) *hand {
	next := r.hands[(h.nth+1)%threads]
	for next.node != h.node {
		next = r.hands[(next.nth+1)%threads]
	}
	return next
}

func regrow(region *host.Region, bytes int, policy host.Policy) (err error) {
	region.Free()
	*region, err = allocate(bytes, policy)
	return err
}

func (r *runner) loadCommon(p *chainPlan) error {
	if len(r.common.Bytes) < p.commonBytes() {
		if err := regrow(&r.common, p.commonBytes(), r.device.config.policy(0)); err != nil {
			return err
		}
	}
	rest := r.common.Bytes
	take := func(bytes int) []byte {
		part := rest[:bytes]
		rest = rest[wholeLines(bytes):]
		return part
	}
	for i, floats := range p.signals {
		r.signals[i] = simd.View[float32](take(4 * floats))
	}
	r.staging, r.picks = take(p.staging), simd.View[uint32](take(4*p.picks))
	copy(r.signals[embedding], kernels.RandomActivations(p.signals[embedding], 1, 1))
	if len(r.constant) < p.widest {
		r.constant = kernels.RandomActivations(p.widest, 1, 2)
	}
	return nil
}

func (r *runner) eachHand(p *chainPlan, task func(*hand) error) error {
	return r.each(func(w *worker) error {
		if w.nth >= p.threads {
			return nil
		}
		return task(r.hands[w.nth])
	})
}

// passes runs the chain so many times, and returns the mean seconds by entry.
// The first worker reads the clock after the barrier that ends each operation.
func (r *runner) passes(count int, checked bool) ([]float64, error) {
	p := r.plan
	seconds := make([]float64, p.entries)
	err := r.eachHand(p, func(h *hand) (wrong error) {
		h.meet()
		epoch, last := time.Now(), time.Duration(0)
		for range count {
			h.pass++
			for i, s := range p.steps {
				if s.run(h); !h.meet() {
					return nil
				}
				if h.nth == 0 {
					now := time.Since(epoch)
					seconds[p.ops[i].Entry] += (now - last).Seconds() / float64(count)
					last = now
				}
				if checked && p.checked[i] {
					if wrong = cmp.Or(wrong, s.check(h)); !h.meet() {
						return nil
					}
				}
			}
		}
		return wrong
	})
	return seconds, err
}

func (h *hand) cancelled() bool { return h.runner.cancelled.Load() }

// meet waits for the other workers, and reports whether the chain goes on.
func (h *hand) meet() bool {
	h.runner.barrier.wait()
	return !h.cancelled()
}

// share is the worker's part of so many items.
func (h *hand) share(items int) (from, to int) {
	return share(h.nth, int(h.runner.barrier.threads), items)
}

func share(worker, threads, items int) (from, to int) {
	return ceilDiv(worker*items, threads), ceilDiv((worker+1)*items, threads)
}

// read returns n elements, from an offset on, of the nth of count inputs that a signal stands for.
func (h *hand) read(s signal, nth, count, offset, n int) []float32 {
	x := h.vector(s, nth*s.vectors/count)
	if offset %= s.width; offset+n <= s.width {
		return x[offset:][:n]
	}
	repeated := h.input[:n]
	for done := copy(repeated, x[offset:]); done < n; {
		done += copy(repeated[done:], x)
	}
	return repeated
}

func (h *hand) vector(s signal, nth int) []float32 {
	return h.runner.signals[s.buffer][nth*s.width:][:s.width]
}
