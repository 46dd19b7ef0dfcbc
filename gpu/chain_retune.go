package gpu

import (
	"slices"
	"time"

	"github.com/tokenroof/tokenroof/gpu/internal/driver"
	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
)

// retune lets each product's best shapes race again in their place. Where launches
// overlap, a shape also decides how much of the next launch fits beside it.
func (r *runner) retune() error {
	if !r.gpu.Target.Overlaps() {
		return nil
	}
	seen := map[productKey]bool{}
	for _, s := range likeSteps(r.plan, func(s *productStep) bool { return s.Tokens <= r.gpu.Target.TileVectors() }) {
		key := s.product.productKey
		if seen[key] {
			continue
		}
		seen[key] = true
		ranked, err := race(r.ctx, r.shapes[key], func(shape kernel.Shape) (time.Duration, error) {
			r.shapes[key] = []kernel.Shape{shape}
			if err := r.prepareLaunches(); err != nil {
				return 0, err
			}
			return r.gpu.Try(r.around(key))
		})
		if err != nil {
			return err
		}
		r.shapes[key] = ranked
	}
	return r.prepareLaunches()
}

// around is the launches from a little before a product's first uses to a little after them.
func (r *runner) around(key productKey) []driver.Launch {
	const margin, most = 3, 200
	uses := func(s step) bool {
		p, ok := s.(*productStep)
		return ok && p.product.productKey == key
	}
	first := slices.IndexFunc(r.plan.steps, uses)
	last := min(first+most, len(r.plan.steps)-1)
	for !uses(r.plan.steps[last]) {
		last--
	}
	return slices.Concat(r.launches[max(0, first-margin):min(last+1+margin, len(r.launches))]...)
}
