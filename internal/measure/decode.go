package measure

import (
	"context"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tokenroof/tokenroof/gpu"
	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/internal/decode"
	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/model"
	"github.com/tokenroof/tokenroof/internal/ops"
	"github.com/tokenroof/tokenroof/internal/store"
	"github.com/tokenroof/tokenroof/kernels"
)

// DecodeResult is one measured step of a model.
type DecodeResult = store.DecodeResult

const (
	decodeBudget           = 1500 * time.Millisecond
	decodeBudgetWithPrompt = time.Second
)

// decodeProbe is a model's step, and perhaps a prompt, checked and ready to be measured.
type decodeProbe struct {
	probe
	workload
	chains               chain.Device
	stepPlan, promptPlan *decode.Plan
}

// Decode admits one measurement of a model's step.
func (m *Measurer) Decode(ctx context.Context, req DecodeRequest, named *model.Model) (*Task[DecodeResult], error) {
	w, err := newWorkload(req, named)
	if err != nil {
		return nil, err
	}
	budget := decodeBudget
	if w.prompt != nil {
		budget = decodeBudgetWithPrompt
	}
	t, err := m.target(ctx, req.Setup, budget)
	if err != nil {
		return nil, err
	}
	p := decodeProbe{probe: probe{m: m, target: t, label: t.name + " decode", field: "size_mib"}, workload: w}
	prepare, run := p.prepareCPU, p.run
	if t.cpu == nil {
		prepare, run = p.prepareGPU, p.runOnGPU
	}
	if err := prepare(); err != nil {
		return nil, err
	}
	return admit(m, "decode", func(ctx context.Context, progress Progress) (DecodeResult, error) {
		result, err := run(ctx, progress)
		if err != nil || finding.Has(result.Warnings, gpu.WarnStandIn) {
			return result, err
		}
		return result, m.store.RecordDecode(ctx, result)
	})
}

func (p *decodeProbe) prepareCPU() error {
	room, err := p.m.room(p.target.place)
	if err != nil {
		return err
	}
	p.chains = p.target.cpu.Chains()
	return p.plan(room)
}

// prepareGPU refuses only what the idle card could not hold. Planning opens the
// GPU, which would disturb a measurement under way, so it waits for its turn.
func (p *decodeProbe) prepareGPU() error {
	idle := p.target.gpu
	idle.FreeMemoryBytes = &idle.MemoryBytes
	room, err := p.m.gpuRoom(idle)
	if err != nil {
		return err
	}
	return p.checkCaches(room)
}

func (p *decodeProbe) runOnGPU(ctx context.Context, progress Progress) (DecodeResult, error) {
	progress(0, "opening "+p.target.name)
	room, err := p.m.gpuRoomNow(ctx, p.target.name)
	if err != nil {
		return DecodeResult{}, err
	}
	held := p.m.gpus.Hold(ctx, p.target.name)
	defer held.Release()
	p.chains = held
	if err := p.plan(room); err != nil {
		return DecodeResult{}, err
	}
	return p.run(ctx, progress)
}

func (p *decodeProbe) run(ctx context.Context, progress Progress) (DecodeResult, error) {
	r := DecodeResult{
		Model: p.sized.Model.ID, Quant: p.sized.Quant, QuantOverrides: p.sized.Overrides, KVType: p.kv.Name,
		Depth: p.Depth, Batch: p.Batch, PromptTokens: p.PromptTokens, Layers: len(p.sized.Layers), LayersRun: p.stepPlan.Layers,
	}
	var err error
	r.Result, err = p.measure(ctx, store.SourceRequest, func(ctx context.Context) (kernels.Result, error) {
		if p.prompt == nil {
			return p.timeStep(ctx, &r, progress)
		}
		result, err := p.timeStep(ctx, &r, progress.part(0, 2))
		if err != nil {
			return result, err
		}
		return result, p.timePrompt(ctx, &r, progress.part(1, 2))
	})
	// Experts that a pass leaves alone evict nothing, so the working set is no guide.
	// A whole model that lies in the cache would lie there in an engine too.
	r.Warnings = slices.DeleteFunc(r.Warnings, func(w kernels.Warning) bool { return w.Code == gpu.WarnCached })
	if read, cache := p.stepPlan.PassBytes, max(p.target.place.CacheBytes, p.target.gpu.CacheBytes); r.LayersRun < r.Layers && read < float64(minCacheMultiple*cache) {
		r.Warnings = append(r.Warnings, finding.New(gpu.WarnCached,
			"the layers that ran read %s a step, which is small beside %s of last-level cache, so the rate is in part the cache's; raise size_mib or duration_s to run more",
			humanize.IBytes(uint64(read)), humanize.IBytes(uint64(cache))))
	}
	r.Warnings = append(append(r.Warnings, p.warnings...), p.stepPlan.Warnings...)
	if p.prompt != nil {
		for _, w := range p.promptPlan.Warnings {
			if w.Code == decode.WarnPartOfLayer {
				w.Message = "for the prompt, " + w.Message
				r.Warnings = append(r.Warnings, w)
			}
		}
	}
	return r, err
}

func (p *decodeProbe) timeStep(ctx context.Context, r *DecodeResult, progress Progress) (kernels.Result, error) {
	runner, err := p.chains.Open(ctx)
	if err != nil {
		return kernels.Result{}, err
	}
	defer runner.Close()
	times, err := p.stepPlan.Time(runner, kernels.Timing{Budget: p.target.budget, Progress: progress.labelled(p.label)})
	if err != nil {
		return kernels.Result{}, err
	}
	r.StepMS, r.DecodeTPSPerSequence, r.DecodeTPS = 1e3*times.Total, 1/times.Total, float64(r.Batch)/times.Total
	r.Breakdown = byKind(p.step, times, 1)
	var bytes float64
	for i := range p.step {
		bytes += decode.Bytes(&p.step[i])
	}
	rates := make([]float64, len(times.Samples))
	for i, seconds := range times.Samples {
		rates[i] = bytes / seconds / 1e9
	}
	result := kernels.Summarize(rates)
	runner.Describe(&result)
	return result, nil
}

// timePrompt has a runner of its own, so that the step's memory is free again.
func (p *decodeProbe) timePrompt(ctx context.Context, r *DecodeResult, progress Progress) error {
	runner, err := p.chains.Open(ctx)
	if err != nil {
		return err
	}
	defer runner.Close()
	times, err := p.promptPlan.Time(runner, kernels.Timing{Budget: p.target.budget, Progress: progress.labelled(p.target.name + " prefill")})
	if err != nil {
		return err
	}
	seconds := p.passes * times.Total
	r.PrefillMS, r.PrefillTPS, r.PrefillLayersRun = 1e3*seconds, float64(p.PromptTokens)/seconds, p.promptPlan.Layers
	r.PrefillBreakdown = byKind(p.prompt, times, p.passes)
	return nil
}

var kindNames = [...]string{
	ops.MatMul: "matmul", ops.Experts: "experts", ops.Attention: "attention", ops.Scan: "scan", ops.Pointwise: "pointwise", ops.Routing: "routing",
}

// byKind sums the times of so many passes of a list that ends with the output head.
func byKind(list []ops.Op, times decode.Times, passes float64) (rows []store.KindTime) {
	names := append(kindNames[:], "output_head")
	seconds, bytes := make([]float64, len(names)), make([]float64, len(names))
	for i := range list {
		kind := int(list[i].Kind)
		if i == len(list)-1 {
			kind = len(kindNames)
		}
		seconds[kind] += times.Each[i]
		bytes[kind] += decode.Bytes(&list[i])
	}
	for kind, s := range seconds {
		if s > 0 {
			rows = append(rows, store.KindTime{Kind: names[kind], MS: 1e3 * s * passes, Share: s / times.Total, GBps: bytes[kind] / s / 1e9})
		}
	}
	return rows
}
