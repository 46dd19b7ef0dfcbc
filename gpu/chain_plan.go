package gpu

import (
	"errors"
	"time"

	"github.com/tokenroof/tokenroof/gpu/internal/driver"
	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
	"github.com/tokenroof/tokenroof/internal/chain"
)

// step is an operation of a chain, laid out in memory.
type step interface {
	signals() link
	// fill writes the operation's own memory.
	fill(*runner, *driver.Queue)
	launches(*runner) ([]driver.Launch, error)
	// check calls run once, which gives the operation that input, and compares the output with float64 arithmetic.
	check(r *runner, in values, run func() (values, error)) error
}

// buffer names one of a chain's allocations.
type buffer int

const (
	firstSignal buffer = iota // operations write this and the next in turn
	secondSignal
	embedding // the first operation's input
	constants
	resident // weights, caches and routings
	pieces   // a product's rounded inputs
	partials
	counters // of blocks that have finished a part; zeros between launches
	bufferCount
)

// signal is the activations that pass from one operation to the next. Its width is a multiple of 4.
type signal struct {
	buffer         buffer
	vectors, width int
}

// link is an operation's input and output.
type link struct{ in, out signal }

func (l link) signals() link { return l }

// place is a part of the resident buffer.
type place struct{ offset, bytes int64 }

// chainPlan gives each operation its place in the device's memory. It allocates none of that.
type chainPlan struct {
	*Device
	ops     []chain.Op
	steps   []step
	entries int
	need    chain.Need
	bytes   [bufferCount]int64

	latest signal   // the input of the next operation
	routed *routing // the latest routing
	seed   place    // of all routings
}

func (d *Device) planChain(ch chain.Chain) (*chainPlan, error) {
	const embeddingWidth, leastConstants = 256, 1021 // a prime number of fours, which signals start as repeats of
	if len(ch.Ops) == 0 {
		return nil, errors.New("a chain has no operations")
	}
	p := &chainPlan{Device: d, ops: ch.Ops, routed: new(routing), latest: signal{embedding, ch.Ops[0].Tokens, embeddingWidth}}
	p.reserve(embedding, 4*int64(p.latest.vectors)*embeddingWidth)
	p.reserve(constants, 16*leastConstants)
	p.reserve(counters, 4)
	p.seed = p.take(4)
	for _, op := range ch.Ops {
		s, err := p.add(op)
		if err != nil {
			return nil, err
		}
		p.steps, p.entries = append(p.steps, s), max(p.entries, op.Entry+1)
	}
	p.need.Buffers = -p.need.Weights - p.need.Caches
	for _, bytes := range p.bytes {
		p.need.Buffers += bytes
	}
	return p, nil
}

func (p *chainPlan) add(op chain.Op) (step, error) {
	const slowLaunch = 10 * time.Microsecond
	p.need.Pass += slowLaunch
	switch op.Kind {
	case chain.Product:
		return p.addProduct(op)
	case chain.Attention:
		return p.addAttention(op)
	case chain.Route:
		return p.addRouting(op)
	case chain.Scan:
		return p.addScan(op), nil
	default:
		s := &pointwise{Op: op, link: p.link(op.Tokens, op.Cols)}
		p.reserve(constants, 4*int64(s.out.width))
		return s, nil
	}
}

func (p *chainPlan) reserve(b buffer, bytes int64) { p.bytes[b] = max(p.bytes[b], bytes) }

// link returns an operation's input, and gives it an output.
func (p *chainPlan) link(vectors, width int) link {
	l := link{p.latest, signal{(p.latest.buffer + 1) % 2, vectors, roundUp(width, 4)}}
	p.latest = l.out
	p.reserve(l.out.buffer, 4*int64(vectors)*int64(l.out.width))
	return l
}

func (p *chainPlan) take(bytes int64) place {
	const alignment = 256
	at := place{p.bytes[resident], bytes}
	p.bytes[resident] += roundUp(bytes, alignment)
	return at
}

// count adds the time of an operation on a slow multiprocessor, which only sizes a chain before it is measured.
func (p *chainPlan) count(bytes int64, multiplications float64) {
	const bytesRate = 2e9
	rate := 100e9
	if p.gpu.Target.Cores == kernel.NoCores {
		rate = 20e9
	}
	p.need.Pass += time.Duration((float64(bytes)/bytesRate + multiplications/rate) / float64(p.gpu.Multiprocessors) * float64(time.Second))
}

// likeSteps is all steps of the plan that are of one type and pass a test.
func likeSteps[S step](p *chainPlan, like func(S) bool) (found []S) {
	for _, s := range p.steps {
		if s, ok := s.(S); ok && like(s) {
			found = append(found, s)
		}
	}
	return found
}
