package cpu

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tokenroof/tokenroof/cpu/internal/simd"
	"github.com/tokenroof/tokenroof/cpu/internal/vector"
	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/kernels"
)

// patternPages is how many different pages a cache repeats before its new entries.
const patternPages = 3

// attention works on units, each one KV head of one sequence with the queries
// that share it. A task is a block of a unit's queries on a part of its pages.
// Pages are cut into parts only so far as that evens out the workers' tasks.
type attention struct {
	chain.Op
	cache   vector.Cache
	in, out signal

	units, group, queries int // queries is of a unit: a group of heads for each token
	blocks, pages, parts  int
	stored                int     // the new entries of a unit
	places                []place // each worker holds the parts that it is the first to read
	pattern               []byte
}

func (p *chainPlan) addAttention(op chain.Op) (step, error) {
	if dim := max(op.KeyDim, op.ValueDim); dim > vector.MaxDim {
		return nil, fault.Impossible("model", "its attention heads have %d elements, and the kernels take at most %d", dim, vector.MaxDim)
	}
	c := vector.Cache{KeyDim: vector.Padded(op.KeyDim), ValueDim: vector.Padded(op.ValueDim), Latent: op.Latent, Quantised: op.Quantised}
	each := op.Tokens / op.Sequences
	s := &attention{
		Op: op, cache: c, units: op.Sequences * op.KVHeads, group: ceilDiv(op.Heads, op.KVHeads),
		pages: ceilDiv(op.Rows, vector.PageEntries), parts: 1, stored: min(each, op.Rows),
	}
	s.queries = each * s.group
	s.blocks = ceilDiv(s.queries, vector.MaxQueries)
	const plenty = 16 // tasks for each worker, among which one more does not matter
	for s.parts < s.pages && s.tasks()%p.threads != 0 && s.tasks() < plenty*p.threads {
		s.parts++
	}
	for worker := range p.threads {
		from, to := share(worker, p.threads, s.units*s.parts)
		s.places = append(s.places, p.take(worker, (s.firstPage(to)-s.firstPage(from))*c.PageBytes(), &p.need.Caches))
	}
	s.in, s.out = p.link(op.Tokens, op.KVHeads*s.group*c.ValueDim)
	p.staging = max(p.staging, 4*s.units*s.parts*s.queries*c.PartialFloats())
	p.widest = max(p.widest, c.KeyDim+c.ValueDim)
	p.count(s.units*s.blocks*vector.Padded(op.Rows)*(c.KeyDim+c.ValueDim), ceilDiv(s.queries, s.blocks), slowFloatRate)
	return s, nil
}

func (s *attention) tasks() int { return s.units * s.parts * s.blocks }

// firstPage also takes a part's number among those of all units, and then counts all their pages.
func (s *attention) firstPage(part int) int { return part * s.pages / s.parts }

// memory is the pages of a part, by its number among those of all units.
func (s *attention) memory(h *hand, part int) []byte {
	threads, parts, size := len(s.places), s.units*s.parts, s.cache.PageBytes()
	worker := part * threads / parts
	first, _ := share(worker, threads, parts)
	before := s.firstPage(first)
	return h.runner.memory(s.places[worker])[(s.firstPage(part)-before)*size : (s.firstPage(part+1)-before)*size]
}

// find returns the part that holds a unit's entry, and the entry's number there.
func (s *attention) find(h *hand, unit, entry int) (pages []byte, nth int) {
	part := ((entry/vector.PageEntries+1)*s.parts - 1) / s.pages
	return s.memory(h, unit*s.parts+part), entry - s.firstPage(part)*vector.PageEntries
}

func (s *attention) prepare(r *runner) {
	if s.pattern = r.pages[s.cache]; s.pattern != nil {
		return
	}
	s.pattern = make([]byte, patternPages*s.cache.PageBytes())
	var a vector.Attention
	a.Use(r.kernels, s.cache)
	for entry := range patternPages * vector.PageEntries {
		a.Store(s.pattern, entry, kernels.RandomActivations(s.cache.KeyDim+s.cache.ValueDim, 1, uint64(entry)))
	}
	r.pages[s.cache] = s.pattern
}

func (s *attention) fill(h *hand, fresh bool) {
	if floats := vector.MaxQueries * s.cache.KeyDim; len(h.queries) < floats {
		h.queries = make([]float32, floats)
	}
	for part, to := h.share(s.units * s.parts); fresh && part < to; part++ {
		from := s.pattern[s.firstPage(part%s.parts)%patternPages*s.cache.PageBytes():]
		for rest := s.memory(h, part); len(rest) > 0 && !h.cancelled(); from = s.pattern {
			rest = rest[copy(rest, from):]
		}
	}
}

// owner is the token and the head that a unit's query belongs to.
func (s *attention) owner(unit, query int) (token, head int) {
	return (unit/s.KVHeads*s.queries + query) / s.group, unit%s.KVHeads*s.group + query%s.group
}

func (s *attention) query(h *hand, unit, query int) []float32 {
	token, head := s.owner(unit, query)
	return h.read(s.in, token, s.Tokens, head*s.cache.KeyDim, s.cache.KeyDim)
}

func (s *attention) output(h *hand, unit, query int) []float32 {
	token, head := s.owner(unit, query)
	return h.vector(s.out, token)[head*s.cache.ValueDim:][:s.cache.ValueDim]
}

func (s *attention) partials(h *hand, unit, part, query int) []float32 {
	return simd.View[float32](h.runner.staging)[((unit*s.parts+part)*s.queries+query)*s.cache.PartialFloats():]
}

func (s *attention) run(h *hand) {
	a, width := &h.attention, s.cache.KeyDim+s.cache.ValueDim
	a.Use(h.runner.kernels, s.cache)
	// The new entries replace the last ones, so that every pass has the same depth.
	for i, to := h.share(s.units * s.stored); i < to; i++ {
		unit, nth := i/s.stored, i%s.stored
		token, head := s.owner(unit, nth*s.group)
		pages, entry := s.find(h, unit, s.Rows-s.stored+nth)
		// The odd offset keeps a key from being its own query.
		a.Store(pages, entry, h.read(s.in, token, s.Tokens, head*s.cache.KeyDim+1, width))
	}
	if !h.meet() {
		return
	}
	for task, to := h.share(s.tasks()); task < to && !h.cancelled(); task++ {
		s.attend(h, task/s.blocks/s.parts, task/s.blocks%s.parts, task%s.blocks)
	}
	if !h.meet() {
		return
	}
	for i, to := h.share(s.units * s.queries); i < to; i++ {
		unit, query := i/s.queries, i%s.queries
		a.Merge(s.output(h, unit, query), s.partials(h, unit, 0, query), s.parts, s.queries*s.cache.PartialFloats())
	}
}

func (s *attention) attend(h *hand, unit, part, block int) {
	from, to, dim := block*s.queries/s.blocks, (block+1)*s.queries/s.blocks, s.cache.KeyDim
	for query := from; query < to; query++ {
		x := s.query(h, unit, query)
		h.runner.kernels.Mix(h.queries[(query-from)*dim:], x, x, float32(1/math.Sqrt(float64(dim))), 0)
	}
	entries := min(s.Rows, s.firstPage(part+1)*vector.PageEntries) - s.firstPage(part)*vector.PageEntries
	h.attention.Attend(s.partials(h, unit, part, from), h.queries[:(to-from)*dim], s.memory(h, unit*s.parts+part), entries)
}

// check works one query out in float64. It scores each entry of the pattern
// once, and counts how often the cache repeats it.
func (s *attention) check(h *hand) error {
	const period = patternPages * vector.PageEntries
	rng := rand.New(rand.NewPCG(uint64(h.nth), uint64(h.pass)))
	unit, query := rng.IntN(s.units), rng.IntN(s.queries)
	c, q, old := s.cache, s.query(h, unit, query), s.Rows-s.stored
	distinct := min(old, period)
	find := func(i int) (pages []byte, entry, times int) {
		if i < distinct {
			return s.pattern, i, ceilDiv(old-i, period)
		}
		pages, entry = s.find(h, unit, old+i-distinct)
		return pages, entry, 1
	}
	weights := make([]float64, distinct+s.stored)
	for i := range weights {
		pages, entry, _ := find(i)
		for dim, v := range q {
			weights[i] += float64(v) * float64(c.Key(pages, entry, dim)) / math.Sqrt(float64(c.KeyDim))
		}
	}
	most, total := slices.Max(weights), 0.0
	sums, sizes := make([]float64, c.ValueDim), make([]float64, c.ValueDim)
	for i, score := range weights {
		pages, entry, times := find(i)
		weight := float64(times) * math.Exp(score-most)
		total += weight
		for dim := range sums {
			term := weight * float64(c.Value(pages, entry, dim))
			sums[dim], sizes[dim] = sums[dim]+term, sizes[dim]+math.Abs(term)
		}
	}
	for dim, got := range s.output(h, unit, query) {
		if err := chain.Within("an output of attention", got, sums[dim]/total, chain.FloatSlack*sizes[dim]/total+normEpsilon); err != nil {
			return err
		}
	}
	return nil
}
