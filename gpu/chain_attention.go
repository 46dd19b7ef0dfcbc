package gpu

import (
	"math"
	"slices"
	"time"

	"github.com/tokenroof/tokenroof/gpu/internal/driver"
	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/internal/fault"
)

// mostBlocksEach is how many blocks for each multiprocessor a cache is cut up for, at most.
const mostBlocksEach = 4

// split is how attention's work is dealt out: a block's queries, the entries that it holds at once, and the parts of a cache.
type split struct{ queries, page, parts int }

// attention works on units, each one KV head of one sequence with the queries that share it.
type attention struct {
	chain.Op
	link
	units         int
	base          kernel.Attention // without addresses or a split
	splits        []split          // the likeliest first
	cache, scales place
}

func (p *chainPlan) addAttention(op chain.Op) (step, error) {
	op.Entry = 0 // so that like operations share their trials
	each, group := op.Tokens/op.Sequences, ceilDiv(op.Heads, op.KVHeads)
	keyDim, valueDim := roundUp(op.KeyDim, p.gpu.Warp), roundUp(op.ValueDim, p.gpu.Warp)
	entryDim := keyDim + valueDim
	if op.Latent && valueDim <= keyDim {
		entryDim = keyDim
	}
	s := &attention{Op: op, link: p.link(op.Tokens, op.KVHeads*group*valueDim), units: op.Sequences * op.KVHeads, base: kernel.Attention{
		Tokens: uint32(op.Tokens), KVHeads: uint32(op.KVHeads), Group: uint32(group), Queries: uint32(each * group),
		Entries: uint32(op.Rows), Stored: uint32(min(each, op.Rows)), KeyDim: uint32(keyDim), ValueDim: uint32(valueDim), EntryDim: uint32(entryDim),
		ScoreScale: float32(math.Log2E / math.Sqrt(float64(keyDim))),
	}}
	if s.listSplits(p.gpu.Properties); len(s.splits) == 0 {
		return nil, fault.Impossible("model", "its attention heads have %d elements, too many for the shared memory of %s", max(op.KeyDim, op.ValueDim), p.name)
	}
	for _, c := range s.splits {
		if arg := s.withSplit(c); c.parts > 1 {
			p.reserve(partials, int64(s.blocks(c))*int64(arg.PartialBytes()))
			p.reserve(counters, 4*int64(s.blocks(c)/c.parts))
		}
	}
	elements := int64(s.units) * int64(op.Rows) * int64(entryDim)
	if op.Quantised {
		s.cache, s.scales = p.take(elements), p.take(2*elements/cacheBlock)
	} else {
		s.cache = p.take(2 * elements)
	}
	p.need.Caches += s.cache.bytes + s.scales.bytes
	const slowerThanAProduct = 4
	p.count(s.cache.bytes, slowerThanAProduct*float64(s.units)*float64(op.Rows)*float64(each*group*(keyDim+valueDim)))
	return s, nil
}

func (s *attention) listSplits(gpu driver.Properties) {
	const sizesOfBlock = 2
	for queries, sizes := min(int(s.base.Queries), gpu.Target.BlockQueries()), 0; queries > 0 && sizes < sizesOfBlock; queries /= 2 {
		before := len(s.splits)
		for _, page := range []int{64, 32, 128, 16} {
			arg := s.withSplit(split{queries, page, 1})
			if arg.SharedBytes() > gpu.SharedBytes || page == 16 && len(s.splits) > before {
				continue
			}
			for _, blocksEach := range []int{2, 1, mostBlocksEach, 0} {
				parts := blocksEach * gpu.Multiprocessors / (s.units * int(arg.QueryBlocks))
				if c := (split{queries, page, max(1, min(parts, ceilDiv(s.Rows, page)))}); !slices.Contains(s.splits, c) {
					s.splits = append(s.splits, c)
				}
			}
		}
		if len(s.splits) > before {
			sizes++
		}
		if sizes > 0 && queries <= gpu.Target.TileVectors() {
			return // fewer would only leave the cores idle
		}
	}
}

func (s *attention) withSplit(c split) kernel.Attention {
	arg := s.base
	arg.BlockQueries, arg.QueryBlocks = uint32(c.queries), uint32(ceilDiv(int(arg.Queries), c.queries))
	arg.PageEntries, arg.Parts = uint32(c.page), uint32(c.parts)
	return arg
}

func (s *attention) blocks(c split) int {
	return s.units * ceilDiv(int(s.base.Queries), c.queries) * c.parts
}

func (s *attention) launchesAs(r *runner, c split) (launches []driver.Launch, err error) {
	arg := s.withSplit(c)
	arg.Y, arg.Input, arg.Cache, arg.Partials, arg.Counters = r.buffers[s.out.buffer], r.signal(s.in), r.at(s.cache), r.buffers[partials], r.buffers[counters]
	if s.Quantised {
		arg.Scales = r.at(s.scales)
	}
	if arg.QueryBlocks > 1 {
		if launches, err = stepLaunch(r, "attention_store", s.units*int(arg.Stored), kernel.AttentionThreads, 0, arg); err != nil {
			return nil, err
		}
	}
	attend, err := stepLaunch(r, "attention", s.blocks(c), kernel.AttentionThreads, arg.SharedBytes(), arg)
	return append(launches, attend...), err
}

func (s *attention) launches(r *runner) (_ []driver.Launch, err error) {
	best, known := r.splits[s.Op]
	if known {
		return s.launchesAs(r, best)
	}
	like := likeSteps(r.plan, func(o *attention) bool { return o.Op == s.Op })
	like = like[:r.trialSize(len(like), s.cache.bytes)]
	best, err = fastest(r.ctx, s.splits, func(c split) (time.Duration, error) {
		var all []driver.Launch
		for _, o := range like {
			launches, err := o.launchesAs(r, c)
			if err != nil {
				return 0, err
			}
			all = append(all, launches...)
		}
		return r.gpu.Try(all)
	})
	if err != nil {
		return nil, err
	}
	r.splits[s.Op] = best
	return s.launchesAs(r, best)
}
