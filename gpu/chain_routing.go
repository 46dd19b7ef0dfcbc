package gpu

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/tokenroof/tokenroof/gpu/internal/driver"
	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/kernels"
)

// The kernel counts experts in shared memory, and picks in 16 bits.
const mostExperts, mostPicks = 8192, math.MaxUint16

// routing picks each token's experts: the best of random scores, which its activations and the pass seed.
type routing struct {
	chain.Op
	link
	groups, order, picks place
}

func (p *chainPlan) addRouting(op chain.Op) (step, error) {
	picks := op.Tokens * op.Used
	if op.Experts > mostExperts || picks > mostPicks {
		return nil, fault.Impossible("model", "a pass makes %d picks among %d experts, and the GPU kernels take at most %d among %d",
			picks, op.Experts, mostPicks, mostExperts)
	}
	s := &routing{Op: op, link: link{p.latest, p.latest}, order: p.take(4 * int64(picks)), picks: p.take(4 * int64(picks))}
	s.groups = p.take(int64(s.groupCount()) * int64(unsafe.Sizeof(kernel.Group{})))
	p.routed = s
	return s, nil
}

func (s *routing) groupCount() int { return min(s.Experts, s.Tokens*s.Used) }

func (s *routing) fill(r *runner, q *driver.Queue) { q.Fill(r.at(s.groups), 0, s.groups.bytes) }

func (s *routing) launches(r *runner) ([]driver.Launch, error) {
	return stepLaunch(r, "route", ceilDiv(s.Tokens*r.gpu.Warp, kernel.RoutingThreads), kernel.RoutingThreads, 4*(1+s.Experts), kernel.Routing{
		Groups: r.at(s.groups), Input: r.signal(s.in), Picks: r.at(s.picks), Order: r.at(s.order), Seed: r.at(r.plan.seed), Counter: r.buffers[counters],
		Tokens: uint32(s.Tokens), Experts: uint32(s.Experts), Used: uint32(s.Used), GroupCount: uint32(s.groupCount()),
	})
}

// download returns the latest groups and order, having checked that they hold every pick once.
func (s *routing) download(r *runner) ([]kernel.Group, []uint32, error) {
	groups, groupsErr := download[kernel.Group](r.Device, r.at(s.groups), s.groupCount())
	order, orderErr := download[uint32](r.Device, r.at(s.order), s.Tokens*s.Used)
	if err := errors.Join(groupsErr, orderErr); err != nil {
		return nil, nil, err
	}
	whole, next := true, 0
	for _, g := range groups {
		whole, next = whole && int(g.Expert) < s.Experts && (int(g.First) == next || g == kernel.Group{}), next+int(g.Count)
	}
	for i, pick := range slices.Sorted(slices.Values(order)) {
		whole = whole && int(pick) == i
	}
	if !whole || next != len(order) {
		return nil, nil, fmt.Errorf("%w: a routing does not hold every pick once", kernels.ErrWrongResult)
	}
	return groups, order, nil
}

func (s *routing) check(r *runner, in values, run func() (values, error)) error {
	seed, err := download[uint32](r.Device, r.at(r.plan.seed), 1)
	if err == nil {
		_, err = run()
	}
	if err != nil {
		return err
	}
	var want []uint32
	scores := make([]uint32, s.Experts)
	for token := range s.Tokens {
		own := seed[0] ^ math.Float32bits(in.read(token, s.Tokens, 0, 1)[0])
		for expert := range scores {
			scores[expert] = kernel.Score(own, uint32(token), uint32(expert))
		}
		slices.Sort(scores)
		slices.Reverse(scores)
		want = append(want, scores[:s.Used]...)
	}
	groups, order, err := s.download(r)
	for _, g := range groups {
		for _, pick := range order[g.First:][:g.Count] {
			if g.Expert != want[pick]&math.MaxUint16 {
				return fmt.Errorf("%w: expert %d is not a token's choice number %d", kernels.ErrWrongResult, g.Expert, int(pick)%s.Used+1)
			}
		}
	}
	return err
}
