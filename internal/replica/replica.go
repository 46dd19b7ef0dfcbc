// Package replica is one copy of a model on a machine: where its parts lie,
// whether they fit, and how long its steps take. It joins ops, shard and cost as
// one engine would, and searches for the fastest layout.
package replica

import (
	"slices"

	"github.com/tokenroof/tokenroof/internal/cost"
	"github.com/tokenroof/tokenroof/internal/engine"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/model"
	"github.com/tokenroof/tokenroof/internal/model/quant"
	"github.com/tokenroof/tokenroof/internal/shard"
)

// Workload is the sequences that a replica runs, in tokens.
type Workload struct {
	Depth, Context, Batch int
	Prompt, PrefillDepth  int
	Output                int // above 0 for steady serving
	KV                    quant.KV

	UnderLoad                   bool // the rest is for that
	SharedPrefix                int  // of the prompt
	MaxSequences, BatchedTokens int  // 0 for the engine's own
	PromptsElsewhere            bool // other workers compute them
}

// Speculation is how tokens are drafted. Its zero value is plain decoding.
type Speculation struct {
	Method       string
	Drafter      *model.Sized // nil for n-grams
	DraftTokens  int
	AcceptLength float64 // tokens emitted for each verification
}

// Setup is all that stays the same from one layout to the next.
type Setup struct {
	Model   *model.Sized
	Engine  *engine.Engine
	Machine *hardware.Machine
	// AskedBackend is empty when the hardware's own will do.
	AskedBackend string
	Threads      cost.Threads
	// MemoryUtilisation is the share of a card that the engine may take, or 0 for its usual one.
	MemoryUtilisation float64
	Workload
	Speculation

	// SavedFactors gives what runs saved against the machine put on the decode and
	// prefill rates of a layout, 0 where they say nothing. It may be nil.
	SavedFactors func(backend, placement string) (decode, prefill float64)
}

// Replica is a setup in one layout.
type Replica struct {
	*Setup
	Plan    shard.Plan
	Devices []int // the GPUs in use on each node
	Nodes   int   // in use
	Backend string
	Fabric  hardware.Fabric

	draft shard.Plan // of the drafter, which lies beside the output head
	share float64    // of each card, that the engine may take
}

// gpuOf returns the index of the GPU that has a rank. Ranks fill one node after another.
func (r *Replica) gpuOf(rank int) int { return r.Devices[rank%len(r.Devices)] }

// Cards lists the kinds of GPU in use.
func (r *Replica) Cards() []*hardware.GPU { return r.cardsAmong(r.Devices) }

func (s *Setup) cardsAmong(devices []int) (cards []*hardware.GPU) {
	for _, d := range devices {
		if gpu := &s.Machine.GPUs[d]; !slices.ContainsFunc(cards, func(c *hardware.GPU) bool { return *c == *gpu }) {
			cards = append(cards, gpu)
		}
	}
	return cards
}

// mixesModels is false for like cards, which are several kinds once each has its own calibration.
func (r *Replica) mixesModels() bool {
	cards := r.Cards()
	return slices.ContainsFunc(cards, func(g *hardware.GPU) bool { return g.Name != cards[0].Name || g.MemoryBytes != cards[0].MemoryBytes })
}

// EngineFits has the fit of the engine's own build, or nil, for each kind of device at work.
func (r *Replica) EngineFits() (fits []*hardware.EngineFit) {
	if r.Plan.OnHost() {
		fits = append(fits, r.Machine.CPU.EngineFit(r.Engine.Name))
	}
	if r.Plan.OnGPUs() {
		for _, card := range r.Cards() {
			fits = append(fits, card.EngineFit(r.Engine.Name, r.Backend))
		}
	}
	return fits
}

// Clients counts the processes that run the batch side by side under MPS.
func (r *Replica) Clients() int {
	if !r.Plan.OnGPUs() {
		return 1
	}
	return r.Machine.MPSClients
}

// cache is how the engine keeps one sequence in this placement.
func (r *Replica) cache() model.Cache {
	c := model.Cache{Type: r.KV, Context: r.Context, FullWindows: r.Engine.FullWindows, ScaledFP8: r.paged()}
	if r.Engine.GGML() {
		c.Context, c.MicroBatch = ceilDiv(r.Context, model.CellPadding)*model.CellPadding, r.passCapacity()
	}
	return c
}

// place builds the replica of a layout whose degrees are known to exist.
func (s *Setup) place(l shard.Layout, devices []int, nodes int) (*Replica, error) {
	r := &Replica{Setup: s, Devices: devices, Nodes: nodes, Backend: engine.CPU, Fabric: s.Machine.FabricOf(devices, nodes)}
	if devices != nil {
		var err error
		if r.Backend, err = s.Engine.BackendFor(r.Cards(), s.AskedBackend, s.Model); err != nil {
			return nil, err
		}
	}
	r.lay(l)
	return r, nil
}

// lay divides the model, and the drafter with it.
func (r *Replica) lay(l shard.Layout) {
	l.HeadOnHost = l.HostLayers == len(r.Model.Layers) || l.HostLayers > 0 && !r.Engine.HeadGoesFirst()
	l.EmbeddingOnHost = r.Engine.GGML() || l.PP == 0
	r.Plan.Layout = l // the cache and the share depend on it
	r.Plan, r.share = shard.New(r.Model, r.cache(), l), r.usableShare()
	if r.Drafter != nil {
		r.draft = shard.New(r.Drafter, r.Plan.Cache, r.drafterLayout(l))
	}
	// The Python servers split the layers evenly among identical cards.
	if l.PP > 1 && (!r.Engine.Server || r.mixesModels()) {
		r.Plan.Balance(r.roomOfStages(), r.sequencesPerGPU(r.Batch))
	}
}

func (r *Replica) drafterLayout(target shard.Layout) shard.Layout {
	l := shard.Layout{Placement: target.Placement, EmbeddingOnHost: target.EmbeddingOnHost, HeadShared: r.Method == engine.MTP}
	if target.HeadOnHost {
		l.HostLayers, l.HeadOnHost = len(r.Drafter.Layers), true
		return l
	}
	l.Degrees = target.Degrees
	l.PP, l.EP = 1, min(l.EP, max(1, r.Drafter.Experts))
	return l
}

// Launch is what the engine's flags for this layout depend on.
func (r *Replica) Launch() engine.Launch {
	return engine.Launch{
		Machine: r.Machine, Devices: r.Devices, Drafter: r.Drafter,
		Plan: &r.Plan, Backend: r.Backend, Nodes: r.Nodes, MPSClients: r.Machine.MPSClients, Sockets: r.Machine.CPU.Sockets,
		Threads: r.Threads, Context: r.Context, Batch: r.flaggedSequences(), BatchedTokens: r.BatchedTokens, PassTokens: r.passCapacity(), KV: r.KV,
		Speculation: r.Method, DraftTokens: r.DraftTokens, MemoryShare: r.memoryFlag(),
	}
}
