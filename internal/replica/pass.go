package replica

import (
	"slices"

	"github.com/tokenroof/tokenroof/internal/cost"
	"github.com/tokenroof/tokenroof/internal/cost/constants"
	"github.com/tokenroof/tokenroof/internal/engine"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/ops"
	"github.com/tokenroof/tokenroof/internal/shard"
)

// Timing is the time of a step, by device and cause.
type Timing struct {
	Host, GPUs cost.Time
	Link       cost.Seconds
	Draft      cost.Seconds // the drafter's passes
	Prefill    cost.Seconds // arriving prompts, in steady serving
	// Stages, when not nil, receives the part of GPUs that each stage takes.
	Stages []cost.Time

	slowestStage cost.Seconds
}

// Total is the whole step.
func (t *Timing) Total() cost.Seconds {
	return t.Host.Total() + t.GPUs.Total() + t.Link + t.Draft + t.Prefill
}

// Scale multiplies every part.
func (t *Timing) Scale(factor float64) {
	t.Host, t.GPUs = t.Host.Times(factor), t.GPUs.Times(factor)
	t.Link, t.Draft, t.Prefill = t.Link.Times(factor), t.Draft.Times(factor), t.Prefill.Times(factor)
	for i := range t.Stages {
		t.Stages[i] = t.Stages[i].Times(factor)
	}
}

// devices is a replica's hardware as its engine drives it.
type devices struct {
	cpu   cost.CPU
	cards []cost.GPU // each kind once
	links cost.Links
}

func (r *Replica) newDevices(age float64) (d devices) {
	kernels := cost.Kernels{Engine: r.Engine.Name, Lineage: r.Engine.CPUKernels, Backend: engine.CPU, Age: age}
	if r.Plan.OnHost() {
		d.cpu = cost.NewCPU(&r.Machine.CPU, r.Threads, kernels)
	}
	slice := 1.0
	if mig := r.Machine.MIG; mig != nil {
		slice = mig.Compute
	}
	for _, card := range r.Cards() {
		kernels = cost.Kernels{Engine: r.Engine.Name, Lineage: r.Engine.GPUKernels, Backend: r.Backend, Age: age, Untuned: r.Engine.Caveats(card, r.Model.Family) != nil}
		d.cards = append(d.cards, cost.NewGPU(card, slice, kernels))
	}
	d.links = cost.Links{Fabric: r.Fabric, Kernels: kernels, NCCL: !r.Engine.Server}
	// The first stage's GPUs exchange with the host together, and wait for the slowest slot.
	for _, card := range d.cards {
		if slot := d.links.Card; slot == nil || r.stageHas(0, card.GPU) && cost.RoundTrip(card.GPU, 1) > cost.RoundTrip(slot, 1) {
			d.links.Card = card.GPU
		}
	}
	return d
}

// A pass is one trip of some tokens through a model, divided among the devices.
type pass struct {
	plan *shard.Plan
	step ops.Step
	work shard.Work
	// firstStage is the stage of the replica on which it starts.
	firstStage int
}

func newPass(plan *shard.Plan, step ops.Step, firstStage int) *pass {
	return &pass{plan, step, plan.Work(step), firstStage}
}

// eachCard visits the kinds of GPU in a stage.
func (t *Timer) eachCard(stage int, visit func(*cost.GPU)) {
	for i := range t.cards {
		if card := &t.cards[i]; len(t.cards) == 1 || t.stageHas(stage, card.GPU) {
			visit(card)
		}
	}
}

func (r *Replica) stageHas(stage int, card *hardware.GPU) bool {
	for i := range min(r.Plan.TP, len(r.Devices)) {
		if r.Machine.GPUs[r.gpuOf(stage*r.Plan.TP+i)] == *card {
			return true
		}
	}
	return false
}

// onStage is the time of the slowest GPU, for which the others of a stage wait.
func (t *Timer) onStage(k *constants.Set, stage int, list []ops.Op) (slowest cost.Time) {
	t.eachCard(stage, func(card *cost.GPU) {
		if time := card.Time(k, list); time.Total() > slowest.Total() {
			slowest = time
		}
	})
	return slowest
}

// run adds a pass's time. Stages run in turn.
func (t *Timer) run(k *constants.Set, p *pass, into *Timing) {
	if p.work.Host != nil {
		into.Host = t.onHost(k, p)
	}
	var compute cost.Time
	for s := range p.work.Stages {
		work, stage := &p.work.Stages[s], p.firstStage+s
		if !work.Repeat || len(t.cards) > 1 {
			compute = t.onStage(k, stage, work.Ops)
		}
		link := t.links.Time(k, work.Collectives, stage*t.Plan.TP)
		into.GPUs, into.Link = into.GPUs.Plus(compute), into.Link+link
		into.slowestStage = max(into.slowestStage, compute.Total()+link)
		if into.Stages != nil {
			into.Stages[s] = compute
		}
	}
	into.Link += t.links.Time(k, p.work.Between, 0)
	if t.Devices == nil && t.Nodes > 1 {
		hop := ops.Collective{Pattern: ops.Send, Ranks: 2, Bytes: p.plan.States(&p.step), Repeats: float64(t.Nodes - 1)}
		into.Link += t.links.Time(k, []ops.Collective{hop}, 0)
	}
	t.share(into)
}

// KernelSlowdown is what a card's slow kernels cost the model's layers, in a step or in a prompt, whichever is more.
func (t *Timer) KernelSlowdown(k *constants.Set, card *hardware.GPU) (most float64) {
	priced := &t.cards[slices.IndexFunc(t.cards, func(g cost.GPU) bool { return g.GPU == card })]
	for _, step := range []ops.Step{
		{Sequences: float64(t.Batch), TokensEach: 1, Depth: float64(t.Depth), Cache: t.Plan.Cache},
		{Chunk: float64(max(1, min(t.Prompt, t.passCapacity()))), Cache: t.Plan.Cache},
	} {
		most = max(most, priced.KernelSlowdown(k, ops.Layers(nil, t.Model, ops.Span{To: len(t.Model.Layers)}, &step)))
	}
	return most
}

// leastUploadTokens is the smallest pass for which ggml lends host weights to the GPU.
const leastUploadTokens = 32

func (t *Timer) onHost(k *constants.Set, p *pass) cost.Time {
	list := p.work.Host
	if t.Devices == nil || p.step.Chunk < leastUploadTokens {
		return t.cpu.Time(k, list)
	}
	gpus := min(t.Plan.TP, len(t.Devices))
	lent := t.onStage(k, 0, list).Times(1 / float64(gpus))
	if !t.cards[0].Unified {
		lent.Weights += t.links.Upload(k, cost.WeightBytes(k, list), gpus, t.Engine.GGML())
	}
	if t.Engine.HostPrompt == engine.Faster {
		if kept := t.cpu.Time(k, list); kept.Total() < lent.Total() {
			return kept
		}
	}
	return lent
}

// share stretches the time in which an MPS client keeps the hardware busy.
func (t *Timer) share(time *Timing) {
	clients := t.Clients()
	if clients == 1 {
		return
	}
	idle := time.GPUs.Overhead + time.Host.Overhead + time.Link
	factor := cost.Shared(time.Total()-idle, idle, clients)
	stretch := func(c *cost.Time) {
		overhead := c.Overhead
		*c = c.Times(factor)
		c.Overhead = overhead
	}
	stretch(&time.Host)
	stretch(&time.GPUs)
	for i := range time.Stages {
		stretch(&time.Stages[i])
	}
}

// floor is the least time in which memory can deliver a pass.
func (t *Timer) floor(p *pass) (time cost.Seconds) {
	if p.work.Host != nil {
		time = cost.Bytes(ops.LeastBytes(p.work.Host)).Over(t.cpu.Limit())
	}
	for s := range p.work.Stages {
		bytes, slowest := cost.Bytes(ops.LeastBytes(p.work.Stages[s].Ops)), cost.Seconds(0)
		t.eachCard(s, func(card *cost.GPU) { slowest = max(slowest, bytes.Over(cost.GPULimit(card.GPU))) })
		time += slowest
	}
	return time
}
