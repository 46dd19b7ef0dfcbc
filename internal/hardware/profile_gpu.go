package hardware

import "slices"

// The shapes that a GPU is timed with. The matrix is the feed-forward one of a
// 70B model: with a small one a fast card would measure its launches.
const (
	TimedGPURows      = 28672
	TimedGPUCols      = 8192 // of a pointwise pass too
	TimedGPUSequences = 8    // of attention, each with a cache of its own
	TimedGPUKVHeads   = 8
)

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

// fasterTwin goes by the products, and so passes over a card that lost some of its rows.
func (p *Profile) fasterTwin(m *GPUMeasurement) (twin *GPUMeasurement) {
	products := func(g *GPUMeasurement) (ns float64) {
		for i := range g.Operations {
			if row := &g.Operations[i]; row.Kind == TimedProduct {
				ns += row.NS
			}
		}
		return ns
	}
	least := products(m)
	for i := range p.GPUs {
		g := &p.GPUs[i]
		if g.Name == m.Name && g.SliceUnits == m.SliceUnits && len(g.Operations) >= len(m.Operations) && g.StreamGBps() > 0 && products(g) < least {
			twin, least = g, products(g)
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
