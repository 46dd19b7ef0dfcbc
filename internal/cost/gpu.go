package cost

import (
	"cmp"
	"math"

	c "github.com/tokenroof/tokenroof/internal/cost/constants"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/ops"
)

const (
	referenceGPUGHz = 2
	tera            = 1e12
	// A scan's tokens follow in turn, so few lanes are busy. Too few runs bear on this to fit it.
	scanOverPeak = 4
	// For fewer tokens than this, ggml's Metal kernels read an expert anew for each.
	metalTiledExperts = 32
	// vLLM has graphs for passes of up to so many tokens, prompts or not.
	graphedTokens = 512
)

// GPU is a device as one set of kernels drives it.
type GPU struct {
	*hardware.GPU
	Kernels
	limit      Bandwidth
	powerShare float64 // see powerShare
	ids        gpuConstants
	ratios     *ratioSet // all 1, unless the engine's build was fitted on this card
	condition  *condition
	vectorOnly bool // of a yardstick for kernels that use no matrix units
}

// gpuConstants are the members of each family that apply to a GPU and its kernels.
type gpuConstants struct {
	streamLoss, streamLossFactor, cacheLoss, activations         c.ID
	unit, unpack, matrixFactor, feed                             c.ID
	tile, expertTile, attention, promptAttention                 c.ID
	kernel, kernelFactor, engineFactor, routing, untunedSlowdown c.ID
	expertLoss, expertLossFactor, expertMatrix                   c.ID
}

// designs groups the architectures whose compute units differ from Ampere's.
var designs = map[string]string{
	"maxwell": "pre_ampere", "pascal": "pre_ampere", "turing": "pre_ampere",
	"ada": "ada",
}

// stackOf names the kernels' constants. No run is of SYCL, whose kernels are
// taken to be as mature as Vulkan's, and MLX runs on Metal as ggml does.
func stackOf(e Kernels) string {
	switch {
	case e.Lineage == Server:
		return "server"
	case e.Backend == "sycl":
		return "vulkan"
	case e.Lineage == Own && e.Backend != "metal":
		return "own"
	}
	return e.Backend
}

// NewGPU prepares a device. Slice is the share of the card's units that it has.
func NewGPU(gpu *hardware.GPU, slice float64, e Kernels) GPU {
	fit := gpu.EngineFit(e.Engine, e.Backend)
	var known *condition
	if fit != nil {
		// The engine's own build ran on this card, which tells more than other kernels can.
		known = new(healthy)
		known.Memory = hardware.ReadShareOfPeak * gpu.BandwidthGBps / gpu.Measured.StreamGBps()
	} else {
		known = conditionOf(gpu)
	}
	g := newGPU(gpu, slice, e, known)
	g.ratios = neutral.with(fit)
	return g
}

func newGPU(gpu *hardware.GPU, slice float64, e Kernels, known *condition) GPU {
	stack, style := stackOf(e), e.style()
	// Vulkan's runs are nearly all on AMD cards, and Metal's are too few, for constants of their own.
	nearest := func(f c.Family) c.ID {
		return cmp.Or(f[stack], f[map[string]string{"own": "server", "vulkan": "rocm", "metal": "cuda"}[stack]])
	}
	g := GPU{GPU: gpu, Kernels: e, limit: GPULimit(gpu), powerShare: powerShare(gpu, slice), ratios: &neutral, condition: known, ids: gpuConstants{
		streamLoss: cmp.Or(c.GPUStreamLoss[gpu.MemoryKind], c.GPUStreamLoss["lpddr"]), streamLossFactor: c.GPUStreamLossByStack[stack],
		cacheLoss: nearest(c.GPUCacheLoss), activations: c.GPUActivations[style],
		unit: c.GPUUnitByDesign[designs[gpu.Architecture]], unpack: c.GPUUnpack[stack],
		feed: nearest(c.GPUFeed), tile: c.GPUTile[style], expertTile: cmp.Or(nearest(c.GPUTileExperts), c.GPUTileExperts["cuda"]),
		attention: c.GPUAttention[style], promptAttention: nearest(c.GPUPromptAttention),
		kernel: c.GPUKernel[stack], engineFactor: c.GPUKernelByEngine[e.Engine], routing: c.GPURouting[style],
	}}
	if gpu.Vendor == "amd" && gpu.FP16TensorTFLOPS > 0 {
		g.ids.matrixFactor = c.GPUMatrixAMD
	}
	if e.Lineage == Server {
		g.chooseServerConstants()
	}
	return g
}

func (g *GPU) chooseServerConstants() {
	ids := &g.ids
	ids.expertTile, ids.expertMatrix = c.ServerExpertTile, c.ServerExpertMatrix
	// The vendors wrote kernels for whole layers of experts for their newest datacenter cards only.
	if g.Target != "sm_100" && g.Target != "sm_103" && g.Architecture != "cdna4" {
		ids.expertLoss = c.GPUExpertLoss
		if g.Backend == "rocm" {
			ids.kernelFactor, ids.expertLossFactor = c.ServerKernelROCm, c.ServerExpertLossROCm
		}
	}
	if g.Untuned {
		ids.untunedSlowdown = c.GPUUntuned
	}
}

// GPULimit is the bandwidth that no engine exceeds on a GPU.
func GPULimit(g *hardware.GPU) Bandwidth {
	return Bandwidth(cmp.Or(g.Measured.StreamGBps(), g.BandwidthGBps)) * GBps
}

// powerShare is a card's watts over what is usual for its units and clock.
// Matrix products draw all the power there is, so the clock follows it.
func powerShare(g *hardware.GPU, slice float64) float64 {
	const usualWattsPerUnitGHz, most = 1.7, 2
	if g.TDPWatts == 0 || g.Vendor == "apple" { // Apple's hold their low clocks
		return 1
	}
	share := min(max(slice*g.TDPWatts/(usualWattsPerUnitGHz*float64(g.ComputeUnits)*g.ClockGHz), 1.0/most), most)
	if m := g.Measured; m != nil && m.PowerLimitW > 0 && !g.Custom {
		share *= min(1, m.PowerLimitW/g.TDPWatts)
	}
	return share
}

// A gpuRun is a GPU under one set of constants.
type gpuRun struct {
	*GPU
	k          *c.Set
	units      Hertz // of all compute units, in those of a typical one
	throttling float64
}

func (g *GPU) run(k *c.Set) gpuRun {
	slowdown := k.Of(g.ids.unit) * k.Of(g.ids.untunedSlowdown)
	return gpuRun{g, k, Hertz(float64(g.ComputeUnits)*g.ClockGHz/slowdown) * GHz, math.Pow(g.powerShare, -k.Of(c.GPUPowerLimit))}
}

// Time prices a list of operations.
func (g *GPU) Time(k *c.Set, list []ops.Op) (t Time) {
	r := g.run(k)
	route := router{skew: k.Of(c.RoutingSkew)}
	var kernels, launches float64
	var prompt bool
	tokens := 0.0
	for i := range list {
		o, fixed := &list[i], 1.0
		switch o.Kind {
		case ops.MatMul, ops.Experts:
			l := route.load(o)
			if g.Backend == "metal" && g.ggml() && o.Kind == ops.Experts && o.Tokens < metalTiledExperts {
				l = load{o.Tokens * o.Used, 1}
			}
			streaming, arithmetic := Bytes(o.Bytes*l.matrices).Over(r.weightRate(o)), r.arithmetic(o, l.tokens).Times(l.matrices*g.condition.Arithmetic)
			if g.ratios != &neutral {
				streaming = max(streaming.Times(g.ratios[ratioBus]), Bytes(o.Bytes*l.matrices).Over(g.limit))
				arithmetic = arithmetic.Times(g.ratios.ofProduct(o, l.tokens))
			}
			whole := overlap(streaming, arithmetic)
			t.addProduct(streaming, whole, o.Repeats*g.condition.ofProduct(o, l.tokens, streaming, whole))
		case ops.Attention:
			t.Attention += r.attention(o).Times(o.Repeats * g.ratios.ofAttention(o) * g.condition.ofAttention(o))
		case ops.Scan:
			t.Attention += r.scan(o).Times(o.Repeats)
		case ops.Pointwise:
			t.Compute += r.activations(o.Tokens * o.Cols).Times(o.Repeats)
			fixed = k.Of(c.GPUPointwise)
		case ops.Routing:
			t.Compute += r.activations(o.Tokens * o.Cols * o.Used / o.Ranks).Times(o.Repeats)
			fixed = k.Of(g.ids.routing)
		}
		if !o.Fusable || g.ggml() {
			kernels, launches = kernels+fixed*o.Repeats, launches+o.Repeats
		}
		tokens, prompt = max(tokens, o.Tokens), prompt || o.Prompt
	}
	t.Overhead = r.kernel(tokens > 1).Times(kernels * g.ratios[ratioOverhead])
	// A pass with a prompt in it has no graph, so the host launches each kernel and may fall behind.
	if busy := t.Total(); prompt && g.Lineage == Server && (g.Engine != "vllm" || tokens > graphedTokens) {
		t.Overhead += overlap(busy, Microsecond.Times(launches*r.eagerLaunchUS())) - busy
	}
	return t
}

func (r *gpuRun) kernel(severalTokens bool) Seconds {
	k := r.k
	us := k.Of(r.ids.kernel) * k.Of(r.ids.kernelFactor) * k.Of(r.ids.engineFactor) * k.Of(r.ids.untunedSlowdown) * r.oldLaunches(k) *
		math.Pow(referenceGPUGHz/r.ClockGHz, k.Of(c.GPUKernelClock))
	if severalTokens && r.ggml() {
		us *= 1 + k.Of(c.GPUBatchedKernel)
	}
	return Microsecond.Times(us * r.condition.Launches)
}

func (r *gpuRun) eagerLaunchUS() float64 {
	if r.Measured == nil {
		return r.k.Of(c.GPUEagerLaunch)
	}
	return max(r.k.Of(c.GPUEagerLaunch), r.Measured.LaunchUS)
}

// peak is that of a healthy card which reads as this one does. The losses are fitted against peaks.
func (r *gpuRun) peak() Bandwidth { return Bandwidth(r.BandwidthGBps/r.condition.Memory) * GBps }

func (r *gpuRun) bandwidth(loss float64) Bandwidth { return min(r.limit, r.peak()/Bandwidth(1+loss)) }

func (r *gpuRun) streamLoss() float64 {
	loss := r.k.Of(r.ids.streamLoss) * r.k.Of(r.ids.streamLossFactor)
	if r.MemoryKind == "gddr" && r.Class == "datacenter" {
		loss += r.k.Of(c.GPUECC)
	}
	return loss
}

func (r *gpuRun) weightRate(o *ops.Op) Bandwidth {
	loss := r.streamLoss()
	if o.Kind == ops.Experts {
		loss *= 1 + 1e6*r.k.Of(c.GPUSmallExperts)/o.Bytes
		if r.ids.expertLoss != 0 {
			// The more bytes each unit has to pull in, the more a general kernel falls behind.
			const usualUnitGBps = 25
			loss += r.k.Of(r.ids.expertLoss) * r.k.Of(r.ids.expertLossFactor) * r.BandwidthGBps / float64(r.ComputeUnits) / usualUnitGBps
		}
	}
	return r.bandwidth(loss)
}

func (r *gpuRun) activations(elements float64) Seconds {
	return Bytes(elements * r.k.Of(r.ids.activations) * r.condition.activations).Over(r.peak())
}

// Shared is how much longer a client's kernels take when several clients share
// a GPU. Each client keeps it busy, then idles it for its fixed costs, which the
// others can use: a closed queue, solved by mean value analysis.
func Shared(busy, idle Seconds, clients int) float64 {
	stretch, queued := 1.0, 0.0
	for n := 1; n <= clients; n++ {
		stretch = 1 + queued
		queued = float64(n) * float64(busy.Times(stretch)/(busy.Times(stretch)+idle))
	}
	return stretch
}
