package cpu

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tokenroof/tokenroof/cpu/internal/simd"
	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/kernels"
)

const normEpsilon = 1e-6

func rms(h *hand, x []float32) float64 {
	return math.Sqrt(float64(h.runner.kernels.Squares(x))/float64(len(x)) + normEpsilon)
}

func referenceRMS(x []float32) float64 {
	var squares float64
	for _, v := range x {
		squares += float64(v) * float64(v)
	}
	return math.Sqrt(squares/float64(len(x)) + normEpsilon)
}

// weightless is a step that has no memory of its own.
type weightless struct{}

func (weightless) prepare(*runner)  {}
func (weightless) fill(*hand, bool) {}

// pointwise is a pass over each token's activations. The workers share the tokens.
type pointwise struct {
	chain.Op
	weightless
	in, out signal
}

func (s *pointwise) term(h *hand, token, nth int) []float32 {
	terms := max(1, s.Used)
	return h.read(s.in, token*terms+nth, s.Tokens*terms, 0, s.Cols)
}

func (s *pointwise) run(h *hand) {
	k, constant := h.runner.kernels, h.runner.constant
	for token, to := h.share(s.Tokens); token < to; token++ {
		x, y := s.term(h, token, 0), h.vector(s.out, token)
		switch s.Kind {
		case chain.Norm:
			k.Multiply(y, x, constant, float32(1/rms(h, x)))
		case chain.Activation:
			k.Activate(y, x, constant)
		default:
			weight := 1 / float32(max(1, s.Used))
			k.Mix(y, x, constant, weight, 1)
			for nth := 1; nth < s.Used; nth++ {
				k.Mix(y, s.term(h, token, nth), y, weight, 1)
			}
		}
	}
}

func (s *pointwise) check(h *hand) error {
	token, to := h.share(s.Tokens)
	if token == to {
		return nil
	}
	want, terms := make([]float64, s.Cols), max(1, s.Used)
	for nth := range terms {
		for i, v := range s.term(h, token, nth) {
			want[i] += float64(v) / float64(terms)
		}
	}
	norm := referenceRMS(s.term(h, token, 0))
	for i, got := range h.vector(s.out, token) {
		if err := s.Kind.CheckActivation(got, want[i], norm, float64(h.runner.constant[i])); err != nil {
			return err
		}
	}
	return nil
}

// routing picks each token's experts: the best of random scores, which its activations and the pass seed.
type routing struct {
	chain.Op
	weightless
	in   signal
	seed uint64
}

func (s *routing) scores(h *hand, token int) []float32 {
	var rng rand.PCG
	rng.Seed(uint64(h.pass)<<32|uint64(token), s.seed<<32|uint64(math.Float32bits(h.read(s.in, token, s.Tokens, 0, 1)[0])))
	scores := h.input[:s.Experts]
	for i := range scores {
		scores[i] = float32(int32(rng.Uint64() >> 40))
	}
	return scores
}

func (s *routing) run(h *hand) {
	for token, to := h.share(s.Tokens); token < to; token++ {
		scores, best := s.scores(h, token), h.runner.picks[token*s.Used:][:0]
		for expert, score := range scores {
			if len(best) < s.Used {
				best = append(best, 0)
			} else if score <= scores[best[s.Used-1]] {
				continue
			}
			at := len(best) - 1
			for ; at > 0 && scores[best[at-1]] < score; at-- {
				best[at] = best[at-1]
			}
			best[at] = uint32(expert)
		}
	}
}

func (s *routing) check(h *hand) error {
	token, to := h.share(s.Tokens)
	if token == to {
		return nil
	}
	scores := s.scores(h, token)
	sorted := slices.Sorted(slices.Values(scores))
	for nth, expert := range h.runner.picks[token*s.Used:][:s.Used] {
		if scores[expert] != sorted[s.Experts-1-nth] {
			return fmt.Errorf("%w: expert %d is not a token's choice number %d", kernels.ErrWrongResult, expert, nth+1)
		}
	}
	return nil
}

// stateFloats is a piece of a state, which stays in the level 1 cache while a sequence's tokens pass.
const stateFloats = 2048

const decay = 0.875

// scan has the memory traffic of a recurrent block, but not any one's formula.
// Each token gets one output from each piece of the state.
type scan struct {
	chain.Op
	in, out signal
	places  []place
}

func (p *chainPlan) addScan(op chain.Op) step {
	s := &scan{Op: op}
	s.in, s.out = p.link(op.Tokens, ceilDiv(op.Cols, stateFloats))
	pieces := op.Sequences * s.out.width
	for worker := range p.threads {
		from, to := share(worker, p.threads, pieces)
		s.places = append(s.places, p.take(worker, 4*stateFloats*(to-from), &p.need.Caches))
	}
	p.widest = max(p.widest, stateFloats)
	p.count(op.Cols, 3*op.Tokens, slowFloatRate)
	return s
}

func (*scan) prepare(*runner) {}

func (s *scan) states(h *hand) []float32 {
	return simd.View[float32](h.runner.memory(s.places[h.nth]))
}

func (s *scan) fill(h *hand, fresh bool) {
	for rest := s.states(h); fresh && len(rest) > 0 && !h.cancelled(); {
		rest = rest[copy(rest, h.runner.constant):]
	}
}

func (s *scan) run(h *hand) {
	each, states := s.Tokens/s.Sequences, s.states(h)
	copy(h.stateWas[:], states)
	for piece, to := h.share(s.Sequences * s.out.width); piece < to && !h.cancelled(); piece++ {
		state, first := states[:stateFloats], piece/s.out.width*each
		for token := first; token < first+each; token++ {
			h.runner.kernels.Mix(state, h.read(s.in, token, s.Tokens, 0, stateFloats), state, 1-decay, decay)
			h.vector(s.out, token)[piece%s.out.width] = float32(rms(h, state))
		}
		states = states[stateFloats:]
	}
}

func (s *scan) check(h *hand) error {
	piece, to := h.share(s.Sequences * s.out.width)
	if piece == to {
		return nil
	}
	want, last := referenceRMS(s.states(h)[:stateFloats]), (piece/s.out.width+1)*s.Tokens/s.Sequences-1
	for i, was := range h.stateWas {
		state := float64(was)
		for token := last + 1 - s.Tokens/s.Sequences; token <= last; token++ {
			state = decay*state + (1-decay)*float64(h.read(s.in, token, s.Tokens, i, 1)[0])
		}
		if err := chain.Within("a state", s.states(h)[i], state, chain.FloatSlack*(1+math.Abs(state))); err != nil {
			return err
		}
	}
	return chain.Within("a state's output", h.vector(s.out, last)[piece%s.out.width], want, chain.FloatSlack*want)
}
