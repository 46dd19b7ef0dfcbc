package plan

import (
	"cmp"
	"math"
	"sort"

	"github.com/tokenroof/tokenroof/internal/capacity"
	"github.com/tokenroof/tokenroof/internal/systems"
)

// A deployment is replicas of one design, on systems that are bought or rented.
type deployment struct {
	capacity.Capacity
	part  string // what it is built on, or a quote's place
	named bool
	quote *quote
	order systems.Order // without a platform for a quote or an instance

	replicas                 int // that work, beside the spare ones
	gpus, nodes, gpusPerNode int
	slots                    int // the GPUs that each node could hold
	mostLoad                 float64

	systems.Bill
	rent *rent
	// crowded is set when it takes more desktop machines than a buyer would run as one service.
	crowded bool
}

// A rent is a number of cloud instances of one type.
type rent struct {
	instance  string
	instances int
	hourly    systems.Price // of one
}

func (d *deployment) priced() bool { return d.rent != nil || !d.MainUnpriced }

// price returns the figure that a deployment is ranked by: its purchase price, or its hourly rent.
func (d *deployment) price() float64 {
	if d.rent != nil {
		return float64(d.rent.instances) * d.rent.hourly.Amount
	}
	return d.Cost
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// pack puts so many replicas of a build, and the spare ones, into a venue. Where the GPUs
// are built in, it runs as many as the machines hold. It is nil when the venue cannot hold one.
func (s *search) pack(sub *subject, b *build, v *venue, replicas int) *deployment {
	all := replicas + s.SpareReplicas
	d := &deployment{Capacity: b.Capacity, part: sub.part, named: sub.named, nodes: all, gpus: all * b.gpus, gpusPerNode: b.gpus, slots: v.slots}
	unitGPUs, fabric := v.slots*v.nodes(), ""
	switch {
	case sub.cpu != nil:
	case b.gpus <= unitGPUs && (b.perNode == b.gpus || b.perNode == 0 || v.nodes() > 1):
		perUnit := unitGPUs / b.gpus
		units := ceilDiv(all, perUnit)
		if d.nodes, d.gpusPerNode = units*v.nodes(), ceilDiv(all, units)*b.gpus; v.builtIn() {
			all = units * perUnit
		}
	case b.perNode == b.gpus || cmp.Or(b.perNode, v.slots) != v.slots || v.instance != nil && !v.instance.Fabric:
		return nil
	default:
		d.nodes, d.gpusPerNode, fabric = ceilDiv(d.gpus, unitGPUs)*v.nodes(), v.slots, s.fabric(sub.gpu)
	}
	if v.builtIn() {
		d.gpus, d.gpusPerNode = d.nodes*v.slots, v.slots
	}
	d.replicas = all - s.SpareReplicas
	if d.mostLoad = float64(d.replicas) * b.Load; sub.few && s.Objective == mostUsers {
		d.mostLoad = min(d.mostLoad, fewUsers)
	}
	d.order = systems.Order{Platform: v.platform, Nodes: d.nodes, GPU: sub.gpu, GPUs: d.gpus, CPU: sub.cpu, Sockets: sub.sockets, DIMMGiB: b.dimmGiB, Fabric: fabric}
	if v.instance != nil {
		d.rent = &rent{v.instance.Name(), d.nodes, s.book.Hourly(v.instance)}
		return d
	}
	d.order = s.book.Housed(d.order)
	d.Bill = s.book.Bill(d.order)
	d.crowded = v.platform.MostTogether > 0 && d.nodes > v.platform.MostTogether*(1+s.SpareReplicas)
	return d
}

// mostReplicas keeps the arithmetic of an absurd load in range. Such a deployment misses max_gpus anyway.
const mostReplicas = 10 * MaxUsers

// size packs as many replicas as a load needs, or without one as many as the limits allow.
func (s *search) size(sub *subject, b *build, v *venue, load float64) *deployment {
	switch one := s.pack(sub, b, v, 1); {
	case one == nil || b.Load == 0:
		return one
	case load > 0:
		return s.pack(sub, b, v, int(min(mostReplicas, math.Ceil(load/b.Load))))
	case !one.priced() && s.Budget > 0:
		return one // nothing says how many the budget buys
	}
	most := MaxUsers
	if sub.few {
		most = fewUsers
	}
	most = min(int(math.Ceil(float64(most)/b.Load)), s.MaxGPUs)
	within := sort.Search(most, func(i int) bool {
		d := s.pack(sub, b, v, i+1)
		return s.withinLimits(d) < 1 || d.crowded && !d.named
	})
	return s.pack(sub, b, v, max(1, within))
}

// deploy lists a subject's purchases or rentals. With each purchase it lists the next smaller one,
// as a near miss.
func (s *search) deploy(sub *subject, rented bool) (all []*deployment) {
	load := s.load()
	if rented {
		load = s.demand
	}
	for i := range sub.builds {
		b := &sub.builds[i]
		for j := range sub.venues {
			v := &sub.venues[j]
			if (v.instance != nil) != rented {
				continue
			}
			d := s.size(sub, b, v, load)
			if d == nil {
				continue
			}
			all = append(all, d)
			step := 1
			if v.builtIn() && b.gpus > 0 {
				step = max(1, v.slots*v.nodes()/b.gpus)
			}
			if !rented && load > 0 && b.Load > 0 && d.replicas > step {
				if smaller := s.pack(sub, b, v, d.replicas-step); s.withinLimits(smaller) == 1 {
					all = append(all, smaller)
				}
			}
		}
	}
	return all
}

// A limit is a cap that the request puts on the hardware.
type limit struct {
	most, value float64
	verdict     string
}

func (l limit) missed() bool { return l.most > 0 && l.value > l.most }

// limits lists the caps on cost, power, total GPUs (nodes, for CPU systems) and GPUs per node. The
// caps on cost and power do not apply to rentals.
func (s *search) limits(d *deployment) [4]limit {
	limits := [...]limit{
		{s.Budget, d.Cost, verdictOverBudget}, {s.MaxPowerW, d.Watts, verdictOverLimit},
		{float64(s.MaxGPUs), float64(max(d.gpus, d.nodes)), verdictOverLimit}, {float64(s.GPUsPerNode), float64(d.gpusPerNode), verdictOverLimit},
	}
	if d.rent != nil {
		limits[0].most, limits[1].most = 0, 0
	}
	if d.quote != nil {
		limits[3].most = 0
	}
	return limits
}

func (s *search) withinLimits(d *deployment) float64 {
	share := 1.0
	for _, l := range s.limits(d) {
		if l.missed() {
			share = min(share, l.most/l.value)
		}
	}
	return share
}

// loadOf is what a deployment has to carry. It is 0 where the plan is to find that.
func (s *search) loadOf(d *deployment) float64 {
	if d.rent != nil && d.quote == nil {
		return s.demand
	}
	return s.load()
}

// attainment is 1 when the deployment meets the target and every limit, and less the more it misses.
func (s *search) attainment(d *deployment) float64 {
	const almost = 0.999
	switch load := s.loadOf(d); {
	case d.Load == 0:
		// It fails a single user, so it is far from serving many.
		return s.withinLimits(d) * min(almost, s.judge.Closeness(&d.Trial)) / max(1, s.usersAtOnce())
	case d.mostLoad == 0:
		return 0
	case load > d.mostLoad:
		return s.withinLimits(d) * d.mostLoad / load
	}
	return s.withinLimits(d)
}

func (s *search) meets(d *deployment) bool { return s.attainment(d) >= 1 }

// The standings of a deployment that meets the target, the best first. Only a sound one can be recommended.
const (
	sound = iota
	incomplete
	doubtful
	unpriced
)

func (d *deployment) standing() int {
	switch {
	case !d.priced():
		return unpriced
	case d.quote != nil && d.quote.doubt != "":
		return doubtful
	case d.rent == nil && d.Unpriced != nil:
		return incomplete
	}
	return sound
}

// compare puts the better first: what meets the target, and of that the cheapest or the largest.
func (s *search) compare(a, b *deployment) int {
	byLoad, byPrice := cmp.Compare(b.mostLoad, a.mostLoad), cmp.Compare(a.price(), b.price())
	if !a.priced() {
		byPrice = cmp.Compare(max(a.gpus, a.nodes), max(b.gpus, b.nodes))
	}
	first := byPrice
	if s.loadOf(a) == 0 {
		first = byLoad
	}
	return cmp.Or(cmp.Compare(s.attainment(b), s.attainment(a)), cmp.Compare(a.standing(), b.standing()),
		first, byPrice, cmp.Compare(a.nodes, b.nodes), byLoad, cmp.Compare(a.Watts, b.Watts))
}
