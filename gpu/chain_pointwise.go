package gpu

import (
	"cmp"

	"github.com/tokenroof/tokenroof/gpu/internal/driver"
	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
	"github.com/tokenroof/tokenroof/internal/chain"
)

// pointwise is a pass over each token's activations.
type pointwise struct {
	chain.Op
	link
}

func (*pointwise) fill(*runner, *driver.Queue) {}

func (s *pointwise) terms() int {
	if s.Kind != chain.Sum {
		return 1
	}
	return max(1, s.Used)
}

func (s *pointwise) launches(r *runner) ([]driver.Launch, error) {
	fours := s.out.width / 4
	arg := kernel.Pointwise{
		Y: r.buffers[s.out.buffer], Input: r.signal(s.in), Constant: r.buffers[constants],
		Tokens: uint32(s.Tokens), Fours: uint32(fours), Terms: uint32(s.terms()),
	}
	name, blocks := "sum", ceilDiv(s.Tokens*fours, kernel.PointwiseThreads)
	if s.Kind == chain.Norm {
		return stepLaunch(r, "norm", s.Tokens, kernel.PointwiseThreads, 4*kernel.PointwiseThreads/r.gpu.Warp, arg)
	}
	if s.Kind == chain.Activation {
		name = "activation"
	}
	return stepLaunch(r, name, blocks, kernel.PointwiseThreads, 0, arg)
}

func (s *pointwise) check(r *runner, in values, run func() (values, error)) error {
	out, err := run()
	for _, token := range someOf(s.Tokens) {
		mean, terms := make([]float32, out.width), s.terms()
		for nth := range terms {
			for i, v := range in.read(token*terms+nth, s.Tokens*terms, 0, out.width) {
				mean[i] += v / float32(terms)
			}
		}
		norm := rms(mean)
		for i, got := range out.read(token, s.Tokens, 0, out.width) {
			err = cmp.Or(err, s.Kind.CheckActivation(got, float64(mean[i]), norm, float64(r.constant[i])))
		}
	}
	return err
}

// scan decays and updates a state. Each token gets one output from each piece of it.
type scan struct {
	chain.Op
	link
	states place
}

func (p *chainPlan) addScan(op chain.Op) step {
	floats := p.gpu.Target.StateFloats()
	s := &scan{Op: op, link: p.link(op.Tokens, ceilDiv(op.Cols, floats))}
	s.states = p.take(4 * int64(op.Sequences) * int64(s.out.width*floats))
	p.need.Caches += s.states.bytes
	p.count(2*s.states.bytes, 3*float64(op.Cols)*float64(op.Tokens))
	return s
}

func (s *scan) fill(r *runner, q *driver.Queue) {
	q.Tile(r.at(s.states), bytesOf(r.constant), s.states.bytes)
}

func (s *scan) launches(r *runner) ([]driver.Launch, error) {
	return stepLaunch(r, "scan", ceilDiv(s.Sequences*s.out.width*r.gpu.Warp, kernel.PointwiseThreads), kernel.PointwiseThreads, 0, kernel.Scan{
		Y: r.buffers[s.out.buffer], Input: r.signal(s.in), States: r.at(s.states),
		Sequences: uint32(s.Sequences), Each: uint32(s.Tokens / s.Sequences), Pieces: uint32(s.out.width),
	})
}

func (s *scan) check(r *runner, in values, run func() (values, error)) error {
	if err := r.gpu.Run(func(q *driver.Queue) { s.fill(r, q) }); err != nil {
		return err
	}
	out, err := run()
	floats, each := r.gpu.Target.StateFloats(), s.Tokens/s.Sequences
	for _, piece := range someOf(s.Sequences * out.width) {
		state := make([]float32, floats)
		for i := range state {
			state[i] = r.constant[(piece*floats+i)%len(r.constant)]
		}
		for token := piece / out.width * each; token < (piece/out.width+1)*each; token++ {
			for i, x := range in.read(token, s.Tokens, 0, floats) {
				state[i] = kernel.Decay*state[i] + (1-kernel.Decay)*x
			}
			err = cmp.Or(err, chain.Within("a state's output", out.data[token*out.width+piece%out.width], rms(state), chain.FloatSlack*rms(state)))
		}
		stored, failure := download[float32](r.Device, r.at(s.states)+driver.Address(4*piece*floats), floats)
		for i, want := range state {
			err = cmp.Or(err, failure, chain.Within("a state", stored[i], float64(want), chain.FloatSlack))
		}
	}
	return err
}
