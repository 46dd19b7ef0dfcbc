package cost

import (
	"math"

	c "github.com/tokenroof/tokenroof/internal/cost/constants"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/model/quant"
	"github.com/tokenroof/tokenroof/internal/ops"
	"github.com/tokenroof/tokenroof/internal/stats"
)

// A GPU's constants were fitted against datasheets, and this project's kernels are
// not an engine's. So a measured time never replaces a formula. It is set against a
// yardstick, the time that the formulas give llama.cpp for the same operation on a
// healthy card of the kind, and estimates move by what it falls short.

const (
	// No kernel reads more of a GPU's peak than this, since memory stops to refresh.
	mostShareOfPeak = 0.96
	// tolerance is how many times the yardstick's time a kernel may take on a healthy card.
	// It is judged, not fitted: the yardstick has errors, and most cards never ran these kernels.
	tolerance = 1.5
	// twinTolerance is the same against a like card, on which the same kernels ran.
	twinTolerance = 1.15
)

// Condition is how many times longer a card takes than a healthy one of its kind.
type Condition struct {
	Memory, Arithmetic, Launches float64
}

// condition adds what single kernels lose beyond that.
type condition struct {
	Condition
	activations float64
	products    [numFormats]slowdowns      // by batch
	attention   [len(entryBytes)]slowdowns // by depth
	unbatched   bool                       // only products of one token were timed
}

var healthy = condition{Condition: Condition{1, 1, 1}, activations: 1}

// ConditionOf is all 1 for a card that was not measured.
func ConditionOf(gpu *hardware.GPU) Condition { return conditionOf(gpu).Condition }

// KernelSlowdown is how many times longer some operations take for the card's slow kernels, beyond its Condition.
func (g *GPU) KernelSlowdown(k *c.Set, list []ops.Op) float64 {
	sound := *g
	sound.condition = &condition{Condition: g.condition.Condition, activations: 1}
	return float64(g.Time(k, list).Total() / sound.Time(k, list).Total())
}

// slowdowns is a curve of factors, which is 1 where it has no points.
type slowdowns struct{ curve }

func (s slowdowns) of(x float64) float64 {
	if s.curve == nil {
		return 1
	}
	return float64(s.at(x))
}

// beyond is 1 for a ratio of times up to what is allowed. Further out it soon meets the ratio itself.
func beyond(ratio, allowed float64) float64 {
	if ratio <= allowed {
		return 1
	}
	near := allowed / ratio
	return 1 / (1/ratio + (1-1/allowed)*near*near*near*near)
}

// doubted is for a slow kernel that neither memory nor arithmetic explains. That is
// as likely the kernel's fault as the card's, so one such figure counts by its fourth root.
func doubted(ratio float64) float64 { return math.Sqrt(math.Sqrt(beyond(ratio, tolerance))) }

// A yardstick is llama.cpp on the card, as far as its condition is known yet.
type yardstick struct {
	GPU
	k *c.Set
	m *hardware.GPUMeasurement
}

func conditionOf(gpu *hardware.GPU) *condition {
	if gpu.Measured.StreamGBps() == 0 {
		return &healthy
	}
	// Each step leaves out what the earlier ones explain.
	y := newYardstick(gpu)
	found := y.condition
	found.Arithmetic *= y.arithmetic()
	found.activations, found.products, found.attention = y.activations(), y.products(), y.attention()
	found.unbatched = y.m.WidestBatch() == 0
	return found
}

// newYardstick knows all of the card's condition that its products do not tell.
func newYardstick(gpu *hardware.GPU) *yardstick {
	known := new(healthy)
	kernels := Kernels{Engine: "llama.cpp", Lineage: GGML, Backend: "cuda"}
	if gpu.Vendor == "amd" {
		kernels.Backend = "rocm"
	}
	y := &yardstick{newGPU(gpu, 1, kernels, known), c.Fitted(), gpu.Measured}
	y.vectorOnly = y.m.WidestBatch() <= hardware.TimedGPUVectorBatch
	known.Memory = y.memory()
	if gpu.IsMeasuredSlice() {
		known.Arithmetic = max(1, float64(gpu.ComputeUnits)/float64(y.m.SliceUnits))
	}
	known.Launches = y.launches()
	return y
}

// memory counts a card as healthy while it reads as fast as llama.cpp does on its kind.
// The fitted losses already hold what error correction or a vendor's controller costs.
func (y *yardstick) memory() float64 {
	r, peak, read := y.run(y.k), y.BandwidthGBps, y.m.StreamGBps()
	allowed := max(1, hardware.ReadShareOfPeak*(1+r.streamLoss()))
	slowdown := min(beyond(hardware.ReadShareOfPeak*peak/read, allowed), mostShareOfPeak*peak/read)
	if y.m.ReadGBps > 0 {
		slowdown *= doubted(read / y.m.ReadGBps)
	}
	return slowdown
}

// launches has two witnesses, and believes in full what both say. Engines replay
// graphs, so a host that is slow to queue kernels tells little by itself.
func (y *yardstick) launches() float64 {
	r := y.run(y.k)
	queued := float64(Microsecond.Times(y.m.LaunchUS)/r.kernel(false)) / tolerance
	inGraph := y.pointwise(false)
	return max(beyond(min(queued, inGraph), tolerance), doubted(queued)*doubted(inGraph))
}

// widestRatio goes by the median format at the widest batch, which no one weak kernel moves.
func (y *yardstick) widestRatio() float64 { return y.productRatios(y.m.WidestBatch()).median() }

func (y *yardstick) arithmetic() float64 {
	ratio := y.widestRatio()
	if y.Custom {
		// Here the yardstick's rates are a guess. But these kernels may beat llama.cpp's, so a lead counts by half.
		return max(ratio, math.Sqrt(ratio))
	}
	slowdown := beyond(ratio, tolerance)
	if y.FasterTwin != nil {
		twin := *y.GPU.GPU
		twin.Measured = y.FasterTwin
		slowdown = max(slowdown, beyond(ratio/newYardstick(&twin).widestRatio(), twinTolerance))
	}
	return slowdown
}

func (y *yardstick) activations() float64 {
	slowdown := doubted(y.pointwise(true))
	if y.m.CopyGBps > 0 {
		slowdown *= doubted(y.m.StreamGBps() / y.m.CopyGBps)
	}
	return slowdown
}

// pointwise is the ratio of the pass with one token, or of that with a prompt's.
func (y *yardstick) pointwise(prompt bool) float64 {
	for i := range y.m.Operations {
		if row := &y.m.Operations[i]; row.Kind == hardware.TimedPointwise && row.Batch > 1 == prompt {
			o := ops.Op{Kind: ops.Pointwise, Tokens: float64(row.Batch), Cols: hardware.TimedGPUCols}
			return y.ratio(Nanosecond.Times(row.NS*o.Tokens*o.Cols), o, 1)
		}
	}
	return 1
}

// ratio sets a measured time against the yardstick's, for an operation that took so many launches.
func (y *yardstick) ratio(measured Seconds, o ops.Op, launches float64) float64 {
	o.Repeats = 1
	t := y.Time(y.k, []ops.Op{o})
	return float64(measured / (t.Total() + t.Overhead.Times(launches-1)))
}

// byFormat has a ratio for each format, or 0 where that was not measured.
type byFormat [numFormats]float64

func (b byFormat) median() float64 {
	known := make([]float64, 0, numFormats)
	for _, ratio := range b {
		if ratio > 0 {
			known = append(known, ratio)
		}
	}
	if len(known) == 0 {
		return 1
	}
	return stats.Median(known)
}

// slowdowns counts a format's own figure and the median of all, which stands in for one that is missing.
func (b byFormat) slowdowns() byFormat {
	all := doubted(b.median())
	for f, ratio := range b {
		if b[f] = all * all; ratio > 0 {
			b[f] = all * doubted(ratio)
		}
	}
	return b
}

func (y *yardstick) productRatio(format, batch int, perWeight Seconds, launches float64) float64 {
	o := ops.Op{Kind: ops.MatMul, Tokens: float64(batch), Rows: hardware.TimedGPURows, Cols: hardware.TimedGPUCols, Format: quant.TypeByName(formatNames[format])}
	o.Bytes = o.Weights() * o.Format.Bits() / 8
	return y.ratio(perWeight.Times(o.Weights()), o, launches)
}

func (y *yardstick) productRatios(batch int) (ratios byFormat) {
	const launches = 2 // the first rounds the input
	for i := range y.m.Operations {
		if row := &y.m.Operations[i]; row.Batch == batch && (row.Kind == hardware.TimedProduct || row.Kind == hardware.TimedStream) {
			if f, ok := formatsByName[row.Format]; ok {
				ratios[f] = y.productRatio(f, batch, Nanosecond.Times(row.NS*float64(batch)), launches)
			}
		}
	}
	return ratios
}

func (y *yardstick) products() (products [numFormats]slowdowns) {
	var alone byFormat
	for _, rate := range y.m.GEMV {
		if f, ok := formatsByName[rate.Format]; ok && rate.GBps > 0 {
			alone[f] = y.productRatio(f, 1, perByte(rate.GBps).Times(bytesPerWeight(f)), 1)
		}
	}
	// The same kernels ran alone and in a chain, so their slowdowns do not add up.
	alone = alone.slowdowns()
	for f, chained := range y.productRatios(1).slowdowns() {
		products[f].add(1, Seconds(max(alone[f], chained)))
	}
	done := map[int]bool{1: true}
	for i := range y.m.Operations {
		if row := &y.m.Operations[i]; row.Kind == hardware.TimedProduct && !done[row.Batch] {
			done[row.Batch] = true
			for f, slowdown := range y.productRatios(row.Batch).slowdowns() {
				products[f].add(row.Batch, Seconds(slowdown))
			}
		}
	}
	return products
}

func (y *yardstick) attention() (attention [len(entryBytes)]slowdowns) {
	const (
		sequences, kvHeads = hardware.TimedGPUSequences, hardware.TimedGPUKVHeads
		launches           = 3 // to store the new entries, to attend to parts of the cache, and to join those
	)
	for i := range y.m.Operations {
		if row := &y.m.Operations[i]; row.Kind == hardware.TimedAttention && row.Batch == 1 && row.Depth > 0 {
			cache, perByte := perCacheByte(row)
			o := ops.Op{
				Kind: ops.Attention, Tokens: sequences, Sequences: sequences, Rows: float64(row.Depth),
				Heads: kvHeads * hardware.TimedGroup, KVHeads: kvHeads, Quantised: cache == cacheQ80,
			}
			o.Bytes, o.FLOPs = o.Rows*kvHeads*entryBytes[cache], 2*o.Rows*o.Heads*hardware.TimedHeadElements
			attention[cache].add(row.Depth, Seconds(doubted(y.ratio(perByte.Times(sequences*o.Bytes), o, launches))))
		}
	}
	return attention
}

func (s *condition) ofProduct(o *ops.Op, tokens float64, streaming, whole Seconds) float64 {
	if s == &healthy {
		return 1
	}
	slowdown := s.products[timedFormat(o.Format)].of(tokens)
	if s.unbatched && whole > 0 {
		return 1 + (slowdown-1)*float64(streaming/whole) // a GEMV says nothing of a batch's arithmetic
	}
	return slowdown
}

func (s *condition) ofAttention(o *ops.Op) float64 {
	switch {
	case o.Prompt:
		return 1
	case o.Quantised:
		return s.attention[cacheQ80].of(o.Rows)
	}
	return s.attention[cacheF16].of(o.Rows)
}
