//go:build linux

package measure

import (
	"context"
	"math"
	"testing"

	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/model"
	"github.com/tokenroof/tokenroof/internal/store"
)

func decodeOf(ctx context.Context, m *Measurer, req DecodeRequest) (*Task[DecodeResult], error) {
	return m.Decode(ctx, req, must(model.Find(req.Model)))
}

func TestDecodeReportsTheWholeModel(t *testing.T) {
	simulate(t, func(t *testing.T, m *Measurer, _ *simulation) {
		req := DecodeRequest{Model: "llama-3.1-70b", Quant: "Q4_0", KVType: "q4_0", Batch: 2, PromptTokens: 1500, Setup: Setup{NUMANode: new(1)}}
		r := run(decodeOf(t.Context(), m, req))
		// Each of the 80 layers has seven products and one attention, and the head is one more.
		want := map[string]float64{"matmul": 560, "attention": 80, "output_head": 1}
		var sum float64
		for _, row := range r.Breakdown {
			if sum += row.MS; want[row.Kind] > 0 && math.Abs(row.MS-want[row.Kind]) > 1e-6 {
				t.Errorf("%s takes %g ms, want %g", row.Kind, row.MS, want[row.Kind])
			}
		}
		if math.Abs(sum-r.StepMS) > 1e-6 || math.Abs(r.DecodeTPS*r.StepMS-2000) > 1e-6 || r.LayersRun >= r.Layers || *r.NUMANode != 1 {
			t.Errorf("got %+v", r)
		}
		if head := r.PrefillBreakdown[len(r.PrefillBreakdown)-1]; head.MS < 3 || math.Abs(r.PrefillTPS*r.PrefillMS-1500e3) > 1e-3 {
			t.Errorf("a prompt of three passes has %+v in %g ms", head, r.PrefillMS)
		}
		if r.Warnings[0].Code != "nearest_kernel" {
			t.Errorf("warnings: %v", r.Warnings)
		}
		if kept := must(m.store.Decode(t.Context(), nil, store.Filter{})); len(kept) != 1 || kept[0].StepMS != r.StepMS {
			t.Errorf("the history holds %+v", kept)
		}
	})
}

func TestDecodeWarnsOfLayersThatLieInTheCache(t *testing.T) {
	simulate(t, func(t *testing.T, m *Measurer, _ *simulation) {
		for size, want := range map[float64]bool{16: true, 0: false} {
			r := run(decodeOf(t.Context(), m, DecodeRequest{Model: "llama-3.1-70b", Quant: "Q4_0", Setup: Setup{SizeMiB: size, Threads: 2}}))
			if finding.Has(r.Warnings, "cached") != want {
				t.Errorf("in %g MiB: %v", size, r.Warnings)
			}
		}
	})
}

func TestDecodeKeepsToTheFreeMemory(t *testing.T) {
	simulate(t, func(t *testing.T, m *Measurer, s *simulation) {
		s.set(func(c *conditions) { c.free = 2 * gib })
		req := DecodeRequest{Model: "llama-3.1-8b", Quant: "Q4_K_M"}
		if r := run(decodeOf(t.Context(), m, req)); r.SizeMiB > 1500 || r.LayersRun < 2 {
			t.Errorf("%d layers ran in %g MiB", r.LayersRun, r.SizeMiB)
		}
		deep, large := req, req
		deep.Depth, deep.Batch, large.SizeMiB = 131072, 8, 8192
		wantFault(t, refusal(decodeOf(t.Context(), m, deep)), fault.KindImpossible, "depth", "4.0 GiB")
		wantFault(t, refusal(decodeOf(t.Context(), m, large)), fault.KindImpossible, "size_mib", "2.0 GiB free")
	})
}

func TestDecodeOnAGPUKeepsToItsFreeMemory(t *testing.T) {
	simulate(t, func(t *testing.T, m *Measurer, s *simulation) {
		on := func(name string, free int64) (DecodeResult, error) {
			s.set(func(c *conditions) {
				c.gpus = cards(1)
				c.gpus[0].FreeMemoryBytes = &free
			})
			req := DecodeRequest{Model: name, Quant: "Q4_K_M", PromptTokens: 8, Setup: Setup{Device: "CUDA:0"}}
			return must(decodeOf(t.Context(), m, req)).Run(t.Context(), nil)
		}
		for _, c := range []struct {
			model      string
			free, most int64
			whole      bool
		}{
			{"llama-3.1-8b", 23 * gib, 5 * gib, true},
			{"qwen3-30b-a3b", 23 * gib, 20 * gib, true},
			{"llama-3.1-70b", 23 * gib, 8 * gib, false},
			{"llama-3.1-8b", 7 * gib, 3 * gib, false},
		} {
			r := must(on(c.model, c.free))
			if r.Device != "cuda:0" || (r.LayersRun == r.Layers) != c.whole || r.SizeMiB*mib > float64(c.most) || r.SizeMiB*mib < 0.8*float64(c.most) || r.PrefillTPS == 0 {
				t.Errorf("%+v: %d of %d layers ran on %s in %g MiB", c, r.LayersRun, r.Layers, r.Device, r.SizeMiB)
			}
		}
		_, err := on("llama-3.1-8b", gib/2)
		wantFault(t, err, fault.KindImpossible, "device", "only 512 MiB free")
		if now := s.now(); now.holds != 4 || now.releases != 4 {
			t.Errorf("the GPU was opened %d times and let go %d times, want 4", now.holds, now.releases)
		}
		deep := DecodeRequest{Model: "llama-3.1-8b", Depth: 131072, Batch: 64, Setup: Setup{Device: "cuda:0"}}
		wantFault(t, refusal(decodeOf(t.Context(), m, deep)), fault.KindImpossible, "depth", "cuda:0 has 24 GiB")
		if kept := must(m.store.Decode(t.Context(), nil, store.Filter{})); len(kept) != 4 || kept[0].Device != "cuda:0" {
			t.Errorf("the history holds %+v", kept)
		}
	})
}
