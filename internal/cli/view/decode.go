package view

import "github.com/tokenroof/tokenroof/api"

// The views of a model's measured step.
var (
	Decode = page(func(r *api.DecodeResult) []string {
		var prefill []api.KindTime
		if r.PrefillBreakdown != nil {
			prefill = *r.PrefillBreakdown
		}
		return []string{
			fields(r, &r.DecodeTPS, &r.DecodeTPSPerSequence, &r.StepMs, &r.Gbps, &r.Spread, &r.Samples, &r.LayersRun, &r.Layers),
			table(r.Breakdown, kindTime),
			fields(r, &r.PromptTokens, &r.PrefillTPS, &r.PrefillMs, &r.PrefillLayersRun),
			table(prefill, kindTime),
			fields(r, &r.Model, &r.Quant, &r.QuantOverrides, &r.KVType, &r.Depth, &r.Batch,
				&r.Device, &r.ISA, &r.Variant, &r.SizeMib, &r.Threads, &r.Cpus, &r.Memory, &r.HugePageShare),
			table(r.Pages, nodeShare),
			remarks(r.Warnings),
		}
	})
	DecodeHistory = list(func(r *api.DecodeResult) []any {
		return []any{&r.MeasuredAt, &r.Device, &r.Model, &r.Quant, &r.Depth, &r.Batch, &r.Threads, &r.DecodeTPS, &r.PrefillTPS, &r.Gbps, &r.Noisy}
	})
)

func kindTime(k *api.KindTime) []any { return []any{&k.Kind, &k.Ms, &k.Share, &k.Gbps} }
