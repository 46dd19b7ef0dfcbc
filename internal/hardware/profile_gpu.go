package hardware

import (
	"slices"

	"github.com/tokenroof/tokenroof/internal/stats"
)

// The shapes that a GPU is timed with. The matrix is the feed-forward one of a
// 70B model: with a small one a fast card would measure its launches.
const (
	TimedGPURows      = 28672
	TimedGPUCols      = 8192 // of a pointwise pass too
	TimedGPUSequences = 8    // of attention, each with a cache of its own
	TimedGPUKVHeads   = 8
	// TimedGPUVectorBatch is the most tokens that a product takes in one pass without matrix cores.
	TimedGPUVectorBatch = 8
)

// ReadShareOfPeak is what a read kernel typically reaches of a GPU's peak.
const ReadShareOfPeak = 0.9

// StreamGBps is the fastest that the GPU was seen to read, or 0 if it was not measured.
func (m *GPUMeasurement) StreamGBps() float64 {
	if m == nil {
		return 0
	}
	gbps := m.ReadGBps
	for _, rate := range m.GEMV {
		gbps = max(gbps, rate.GBps)
	}
	return gbps
}

// IsMeasuredSlice reports whether what was calibrated is a part of the card.
func (g *GPU) IsMeasuredSlice() bool { return g.Measured != nil && g.Measured.SliceUnits > 0 }

// WidestBatch is the largest at which a product was timed, or 0.
func (m *GPUMeasurement) WidestBatch() (widest int) {
	for i := range m.Operations {
		if row := &m.Operations[i]; row.Kind == TimedProduct {
			widest = max(widest, row.Batch)
		}
	}
	return widest
}

// fasterTwin goes by the median format at the widest batch, so that a lost row is not taken for speed.
func (p *Profile) fasterTwin(m *GPUMeasurement) (twin *GPUMeasurement) {
	batch := m.WidestBatch()
	if batch == 0 {
		return nil
	}
	products := func(g *GPUMeasurement) float64 {
		var ns []float64
		for i := range g.Operations {
			if row := &g.Operations[i]; row.Kind == TimedProduct && row.Batch == batch {
				ns = append(ns, row.NS)
			}
		}
		return stats.Median(ns)
	}
	least := products(m)
	for i := range p.GPUs {
		// Some names stand for several models, which differ in memory.
		g := &p.GPUs[i]
		if g.Name != m.Name || g.MemoryBytes != m.MemoryBytes || g.SliceUnits != m.SliceUnits || g.WidestBatch() != batch || g.StreamGBps() == 0 {
			continue
		}
		if ns := products(g); ns < least {
			twin, least = g, ns
		}
	}
	return twin
}

// TimedCopyBytes are the copies between GPUs that lie between the one that
// gives a pair's latency and the one that gives its rate.
var TimedCopyBytes = [...]int64{64 << 10, 1 << 20, 8 << 20}

// CopyTime is one copy between two GPUs, in a queue of many.
type CopyTime struct {
	Bytes int64   `json:"bytes"`
	US    float64 `json:"us"`
}

// CopyTimes is the microseconds of the least copy and then of each of TimedCopyBytes, or 0 where unknown.
type CopyTimes [1 + len(TimedCopyBytes)]float64

func (p *GPUPair) copyTimes() CopyTimes {
	times := CopyTimes{p.LatencyUS}
	for _, timed := range p.Copies {
		if i := slices.Index(TimedCopyBytes[:], timed.Bytes); i >= 0 {
			times[1+i] = timed.US
		}
	}
	return times
}

func (t CopyTimes) slower(other CopyTimes) CopyTimes {
	for i := range t {
		t[i] = max(t[i], other[i])
	}
	return t
}

// ofShare gives the times where a link carries only a share of each copy's bytes.
func (t CopyTimes) ofShare(share float64) CopyTimes {
	for i, us := range t {
		t[i] = min(us, t[0]+(us-t[0])*share)
	}
	return t
}

// CopyUS interpolates among the measured copies. Beyond the largest, the link's rate holds.
func (l *Link) CopyUS(bytes float64) float64 {
	from, us := 0.0, l.Copies[0]
	for i, size := range TimedCopyBytes {
		to, next := float64(size), l.Copies[1+i]
		if next == 0 {
			continue
		}
		if bytes <= to {
			return us + (next-us)*(bytes-from)/(to-from)
		}
		from, us = to, next
	}
	return us + (bytes-from)/l.GBps/1e3
}
