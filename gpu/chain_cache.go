package gpu

import (
	"cmp"
	"math"
	"slices"

	"github.com/x448/float16"

	"github.com/tokenroof/tokenroof/gpu/internal/driver"
	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/kernels"
)

const (
	cacheBlock = 32 // elements of a q8_0 cache that share a scale
	// patternEntries repeat through a cache. They are a prime, and many, so that a part that is lost shows in the output.
	patternEntries = 509
)

// cachePattern is those entries, in both forms. Either holds them exactly.
type cachePattern struct {
	values         []float32
	halves, scales []float16.Float16
	codes          []int8
}

func (r *runner) cachePattern(entryDim int) *cachePattern {
	if p := r.caches[entryDim]; p != nil {
		return p
	}
	p := &cachePattern{values: kernels.RandomActivations(entryDim, patternEntries, 3)}
	for block := range slices.Chunk(p.values, cacheBlock) {
		scale := max(slices.Max(block), -slices.Min(block)) / 127
		p.scales = append(p.scales, float16.Fromfloat32(scale))
		for _, v := range block {
			p.halves, p.codes = append(p.halves, float16.Fromfloat32(v)), append(p.codes, int8(v/scale))
		}
	}
	r.caches[entryDim] = p
	return p
}

func (s *attention) fill(r *runner, q *driver.Queue) {
	p := r.cachePattern(int(s.base.EntryDim))
	if !s.Quantised {
		q.Tile(r.at(s.cache), bytesOf(p.halves), s.cache.bytes)
		return
	}
	q.Tile(r.at(s.cache), bytesOf(p.codes), s.cache.bytes)
	q.Tile(r.at(s.scales), bytesOf(p.scales), s.scales.bytes)
}

// owner is the token and the head that a unit's query belongs to.
func (s *attention) owner(unit, query int) (token, head int) {
	group := int(s.base.Group)
	return (unit/s.KVHeads*int(s.base.Queries) + query) / group, unit%s.KVHeads*group + query%group
}

// entry is what a cache holds so many times.
type entry struct {
	elements []float32
	times    int
}

// entries is what a unit's cache holds after a pass on the input.
func (s *attention) entries(r *runner, in values, unit int) (list []entry) {
	dim, old := int(s.base.EntryDim), s.Rows-int(s.base.Stored)
	for i := range min(old, patternEntries) {
		list = append(list, entry{r.cachePattern(dim).values[(unit*s.Rows+i)%patternEntries*dim:][:dim], ceilDiv(old-i, patternEntries)})
	}
	for nth := range int(s.base.Stored) {
		token, head := s.owner(unit, nth*int(s.base.Group))
		list = append(list, entry{in.read(token, s.Tokens, head*int(s.base.KeyDim)+4, dim), 1})
	}
	return list
}

// check works some queries out in float64.
func (s *attention) check(r *runner, in values, run func() (values, error)) error {
	const slack = 0.005 // over the root sum of squares of the terms, whose weights are rounded to halves
	out, err := run()
	keyDim, valueDim, queries := int(s.base.KeyDim), int(s.base.ValueDim), int(s.base.Queries)
	valueAt := int(s.base.EntryDim) - valueDim
	if int(s.base.EntryDim) == keyDim {
		valueAt = 0
	}
	for _, nth := range someOf(s.units * queries) {
		token, head := s.owner(nth/queries, nth%queries)
		query, entries := in.read(token, s.Tokens, head*keyDim, keyDim), s.entries(r, in, nth/queries)
		total, sums, squares := 0.0, make([]float64, valueDim), make([]float64, valueDim)
		for _, e := range entries {
			var score float64
			for i, q := range query {
				score += float64(q) * float64(e.elements[i])
			}
			weight := float64(e.times) * math.Exp(score/math.Sqrt(float64(keyDim)))
			total += weight
			for i, v := range e.elements[valueAt:][:valueDim] {
				sums[i], squares[i] = sums[i]+weight*float64(v), squares[i]+weight*weight*(1+float64(v*v))
			}
		}
		for i, got := range out.read(token, s.Tokens, head*valueDim, valueDim) {
			err = cmp.Or(err, chain.Within("an output of attention", got, sums[i]/total, slack*math.Sqrt(squares[i])/total))
		}
	}
	return err
}
