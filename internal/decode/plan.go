// Package decode times a list of operations on a device. It turns the list that
// the estimator prices into a chain that fits limits of memory and time, and
// scales the chain's times back to the list.
package decode

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/ops"
	"github.com/tokenroof/tokenroof/internal/stats"
	"github.com/tokenroof/tokenroof/kernels"
)

// Codes of warnings.
const (
	WarnNearestKernel = "nearest_kernel" // something ran on the kernel of something like it
	WarnPartOfLayer   = "part_of_layer"  // not even one whole layer ran
)

// Limits bound what runs of a list. With the zero value all of it runs, on all threads.
type Limits struct {
	Layers  int // that the list's repeats are spread over; it shrinks by whole ones
	Threads int // the first so many of the device's
	// Bytes bounds the memory, but for the cache of a single layer.
	Bytes int64
	// Enough is the memory that defeats the caches. A list that must shrink takes no more, unless one layer does.
	Enough int64
	// Pass bounds the device's guess at one pass.
	Pass time.Duration
	// Cache bounds the cache of a single layer. Without it that runs whole, however long it takes.
	Cache int64
}

const leastShare = 1. / (1 << 16)

// Plan is a list made ready for a device. Making one allocates nothing there.
type Plan struct {
	Layers   int // that run
	Need     chain.Need
	Warnings []finding.Finding
	// PassBytes is about what one pass reads, and so what lies between two readings of a weight.
	PassBytes float64

	chain  chain.Chain
	scales []float64
}

// Fit plans as much of a list as the limits allow. The list is for one device: it is not sharded.
func Fit(device chain.Device, list []ops.Op, limits Limits) (*Plan, error) {
	layers, bytes, pass := max(1, limits.Layers), cmp.Or(limits.Bytes, math.MaxInt64), cmp.Or(limits.Pass, math.MaxInt64)
	var failure error
	need := func(list []ops.Op, e extent) (n chain.Need) {
		if failure == nil { // a GPU's driver starts anew after each
			n, failure = device.Need(chain.Chain{Ops: lower(list, e).ops, Threads: limits.Threads})
		}
		return n
	}
	fits := func(e extent, bytes int64) bool {
		n := need(list, e)
		return n.Bytes() <= bytes && n.Pass <= pass
	}
	e := wholeLayers(layers, layers)
	if e.allExperts = true; !fits(e, bytes) {
		enough := min(bytes, cmp.Or(limits.Enough, bytes))
		e = wholeLayers(sort.Search(layers, func(i int) bool { return !fits(wholeLayers(i+1, layers), enough) }), layers)
	}
	var cuts []string
	if e.layers == 0 {
		e.layers = 1
		// Products and caches each get half of the time. A quarter of the memory is left for activations.
		halve := func(share *float64, what string, kinds [2]ops.Kind, fits func(chain.Need) bool) {
			part := slices.DeleteFunc(slices.Clone(list), func(o ops.Op) bool { return !slices.Contains(kinds[:], o.Kind) })
			if len(part) == 0 {
				return
			}
			all := need(part, e)
			n := all
			for *share > leastShare && (!fits(n) || n.Pass > pass/2) {
				*share /= 2
				n = need(part, e)
			}
			if n.Pass < all.Pass {
				cuts = append(cuts, fmt.Sprintf("about 1/%.0f of %s", max(2, float64(all.Pass)/float64(n.Pass)), what))
			}
		}
		halve(&e.products, "its products", [...]ops.Kind{ops.MatMul, ops.Experts}, func(n chain.Need) bool { return n.Weights <= bytes/4*3 })
		if limits.Cache > 0 {
			halve(&e.caches, "the work on its cache", [...]ops.Kind{ops.Attention, ops.Scan}, func(n chain.Need) bool { return n.Caches <= limits.Cache })
		}
	}
	l := lower(list, e)
	p := &Plan{Layers: e.layers, Need: need(list, e), Warnings: standIns(list), chain: chain.Chain{Ops: l.ops, Threads: limits.Threads}, scales: l.scales}
	for i := range list {
		p.PassBytes += Bytes(&list[i]) / l.scales[i]
	}
	if len(cuts) > 0 {
		p.Warnings = append(p.Warnings, finding.New(WarnPartOfLayer,
			"one layer would take too much memory or time, so %s ran, and the time is scaled up; raise duration_s or size_mib to run more", strings.Join(cuts, " and ")))
	}
	return p, failure
}

// standIns names what has no kernel of its own.
func standIns(list []ops.Op) (warnings []finding.Finding) {
	var formats []string
	var scans, indexers bool
	for i := range list {
		switch o := &list[i]; o.Kind {
		case ops.MatMul, ops.Experts:
			if f := nearestFormat(o.Format, whole(o.Cols)); f.String() != o.Format.Name {
				formats = append(formats, o.Format.Name+" as "+f.String())
			}
		case ops.Scan:
			scans = true
		case ops.Attention:
			indexers = indexers || indexerFactor(o) > 1
		}
	}
	warn := func(applies bool, format string, args ...any) {
		if applies {
			warnings = append(warnings, finding.New(WarnNearestKernel, format, args...))
		}
	}
	slices.Sort(formats)
	warn(len(formats) > 0, "formats with no kernel ran as the nearest (%s), with the time scaled by their bytes; "+
		"one that is harder to decode will be slower in an engine", strings.Join(slices.Compact(formats), ", "))
	warn(scans, "recurrent blocks have no kernel, and ran as a plain decay, update and reading of a state of their size")
	warn(indexers, "the indexer of sparse attention has no kernel, and is priced as attention with as much more arithmetic")
	return warnings
}

// Times is the seconds that a whole list takes.
type Times struct {
	// Each is by operation, with all its repeats. They sum to Total.
	Each    []float64
	Total   float64   // the median of Samples
	Samples []float64 // of the total
}

// Time runs the plan. A wrong output is an error.
func (p *Plan) Time(runner chain.Runner, timing kernels.Timing) (Times, error) {
	samples, err := runner.Run(p.chain, timing)
	if err != nil {
		return Times{}, err
	}
	t := Times{Samples: make([]float64, len(samples))}
	var medians float64
	for entry, scale := range p.scales {
		seconds := make([]float64, len(samples))
		for i, sample := range samples {
			seconds[i] = scale * sample[entry]
			t.Samples[i] += seconds[i]
		}
		t.Each = append(t.Each, stats.Median(seconds))
		medians += t.Each[entry]
	}
	t.Total = stats.Median(t.Samples)
	for entry := range t.Each {
		t.Each[entry] *= t.Total / medians
	}
	return t, nil
}

// Bytes is what an operation reads from memory in all its repeats, at its own format's size.
func Bytes(o *ops.Op) float64 {
	if o.Kind == ops.MatMul || o.Kind == ops.Experts {
		return o.Repeats * o.Bytes * touched(o)
	}
	return o.Repeats * o.Bytes * o.Sequences
}
