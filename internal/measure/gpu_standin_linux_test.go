package measure

import (
	"slices"
	"testing"

	"github.com/tokenroof/tokenroof/gpu"
	"github.com/tokenroof/tokenroof/internal/decode"
	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/measure/gpuchild/standin"
	"github.com/tokenroof/tokenroof/internal/model"
	"github.com/tokenroof/tokenroof/internal/store"
)

// The real sizes are too large to emulate, so the GPU only plans them.
func TestAGPUTakesTheChainsOfCalibrationsAndModels(t *testing.T) {
	standin.Use(t, standin.Config{CUDA: 1})
	ctx, m := t.Context(), live(t, "")
	held := m.gpus.Hold(ctx, "cuda:0")
	defer held.Release()
	for _, cores := range []bool{false, true} {
		for _, c := range gpuChains(&target{workingSet: gib, gpu: gpu.Info{MatrixCores: cores}}) {
			if need, err := held.Need(c.Chain); err != nil || need.Bytes() > gib*5/4 {
				t.Errorf("%s takes %+v: %v", rowName(c.rows[0]), need, err)
			}
		}
	}
	for name, whole := range map[string]bool{"llama-3.1-8b": true, "llama-3.1-70b": true, "qwen3-30b-a3b": true, "gpt-oss-120b": true, "deepseek-r1": false} {
		req := DecodeRequest{Model: name, Quant: "Q4_K_M", Depth: 4096, Batch: 8, PromptTokens: 512}
		// The stand-in has few multiprocessors, so it gets all the time that it asks for.
		p := decodeProbe{probe: probe{target: &target{budget: maxTotal}}, workload: must(newWorkload(req, must(model.Find(name)))), chains: held}
		if err := p.plan(room{bytes: 70 * gib}); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := p.stepPlan; got.Layers == len(p.sized.Layers) != whole || finding.Has(slices.Concat(got.Warnings, p.promptPlan.Warnings), decode.WarnPartOfLayer) {
			t.Errorf("%s runs %d layers: %v", name, got.Layers, got.Warnings)
		}
	}
}

func TestAStandInRunsAStepThatIsNotKept(t *testing.T) {
	if testing.Short() {
		t.Skip("the emulation is slow")
	}
	standin.Use(t, standin.Config{CUDA: 1})
	ctx, m := t.Context(), live(t, "")
	req := DecodeRequest{Model: "qwen3-0.6b", Quant: "Q4_0", Depth: 16, Setup: Setup{Device: "cuda:0", SizeMiB: 2, DurationS: 0.001}}
	r := run(decodeOf(ctx, m, req))
	if r.Device != "cuda:0" || r.StepMS <= 0 || r.LayersRun != 1 || r.ISA == "" || !finding.Has(r.Warnings, gpu.WarnStandIn) {
		t.Errorf("got %+v", r)
	}
	if kept := must(m.store.Decode(ctx, nil, store.Filter{})); len(kept) != 0 {
		t.Errorf("kept %+v", kept)
	}
}
