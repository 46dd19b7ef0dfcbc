package cost

import (
	"math"

	c "github.com/tokenroof/tokenroof/internal/cost/constants"
	"github.com/tokenroof/tokenroof/internal/ops"
)

// mostVectorTokens is the widest batch that the vector kernels are built for.
const mostVectorTokens = 8

// arithmetic is the time for one matrix in the faster kernel: one that takes the
// tokens in turn on the vector units, or one that multiplies whole tiles.
func (r *gpuRun) arithmetic(o *ops.Op, tokens float64) Seconds {
	k, coding := r.k, codingOf(o.Format)
	peak, slowdown, native := r.matrixUnits(coding)
	vector := Seconds(math.Inf(1))
	if !native && tokens <= mostVectorTokens {
		perWeight := k.Of(r.ids.unpack) * r.throttling
		if coding >= codingK {
			perWeight *= k.Of(c.GPUUnpackKQuant) * gpuDecoding[coding]
		}
		if vector = Cycles(o.Weights() * perWeight).Over(r.units); tokens <= 1 {
			return vector
		}
		if vector = vector.Times(1 + (tokens-1)*k.Of(c.GPUVectorToken)); r.vectorOnly {
			return vector
		}
	}
	perFLOP := Seconds(k.Of(slowdown) * k.Of(r.ids.matrixFactor) / (peak * tera))
	if !native {
		feed := k.Of(r.ids.feed)
		if coding == codingFloat {
			feed *= k.Of(c.GPUFeedFloat)
		} else if coding >= codingK {
			feed *= k.Of(c.GPUFeedKQuant)
		}
		perFLOP += Cycles(feed * r.oldTiles(k) / 1e3).Over(r.units)
	}
	tile := r.ids.tile
	if o.Kind == ops.Experts {
		tile, perFLOP = r.ids.expertTile, perFLOP.Times(k.Of(r.ids.expertMatrix))
	}
	width := k.Of(tile)
	return min(vector, perFLOP.Times(2*o.Weights()*math.Sqrt(tokens*tokens+width*width)*r.throttling))
}

var matrix16, matrix8, matrix4, matrixNone = c.GPUMatrix["16bit"], c.GPUMatrix["8bit"], c.GPUMatrix["4bit"], c.GPUMatrixNone

// matrixUnits gives the peak in TFLOPS of the units in which the kernels multiply
// such weights. They are native when the vendor's library reads them as they are stored.
func (g *GPU) matrixUnits(coding coding) (peak float64, slowdown c.ID, native bool) {
	half := g.FP16TFLOPS()
	switch server := g.Lineage == Server; {
	case g.ggml() && coding == codingFloat && g.FP16TensorTFLOPS > 0:
		return max(half, g.Int8TOPS/2), matrix16, false // ggml accumulates in FP16, which GeForce cards do twice as fast
	case g.Backend == "metal":
		return half, matrix16, false // its kernels widen every format to FP16
	case g.FP16TensorTFLOPS == 0:
		if coding != codingFloat && g.ggml() {
			half = max(half, g.Int8TOPS)
		}
		return half, matrixNone, false
	case g.ggml() && coding != codingFloat:
		return max(half, g.Int8TOPS), matrix8, false
	case server && coding == codingFP8 && g.FP8TensorTFLOPS > 0:
		return g.FP8TensorTFLOPS, matrix8, true
	case server && coding == codingFP4 && g.FP4TensorTFLOPS > 0:
		return g.FP4TensorTFLOPS, matrix4, true
	default:
		return half, matrix16, server && coding == codingFloat
	}
}

func (r *gpuRun) attention(o *ops.Op) Seconds {
	k := r.k
	reading := Bytes(o.Sequences * o.Bytes).Over(r.bandwidth(k.Of(r.ids.cacheLoss)))
	flops := o.Tokens * o.FLOPs * r.condition.Arithmetic
	if o.Prompt {
		peak := r.FP16TFLOPS()
		if o.Quantised && r.Lineage == Server {
			peak = max(peak, r.FP8TensorTFLOPS) // the products are of the cache's type too
		}
		return overlap(reading, Seconds(flops*k.Of(r.ids.promptAttention)*r.throttling*r.oldTiles(k)/(peak*tera)))
	}
	perKFLOP := k.Of(r.ids.attention)
	if o.Quantised && r.ggml() {
		return overlap(reading, Cycles(flops*perKFLOP*k.Of(c.GPUAttentionQuantised)/1e3).Over(r.units))
	}
	// The queries that share a cached row are multiplied as one tile, where there are matrix units.
	const tileQueries = 8
	if queries := o.Heads / o.KVHeads * o.Tokens / o.Sequences; queries > tileQueries && r.FP16TensorTFLOPS > 0 {
		tiled := Seconds(flops * k.Of(r.ids.promptAttention) / (r.FP16TFLOPS() * tera))
		return overlap(reading, max(tiled, Cycles(flops*tileQueries/queries*perKFLOP/1e3).Over(r.units)))
	}
	return overlap(reading, Cycles(flops*perKFLOP/1e3).Over(r.units))
}

func (r *gpuRun) scan(o *ops.Op) Seconds {
	// A verification keeps the state after each token, to go back to when a draft is rejected.
	states := o.Tokens
	if o.Prompt {
		states = o.Sequences
	}
	if r.ggml() {
		states *= r.k.Of(c.GPUStateCopies)
	}
	state := Bytes(states * o.Bytes).Over(r.bandwidth(r.k.Of(r.ids.cacheLoss)))
	return overlap(state, Seconds(o.Tokens*o.FLOPs*scanOverPeak/(r.FP32TFLOPS*tera)).Times(r.condition.Arithmetic))
}
