package measure

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tokenroof/tokenroof/internal/estimate"
	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/model"
	"github.com/tokenroof/tokenroof/internal/model/quant"
)

// An inventedCard gives a simulated calibration's rows the times of a roofline.
type inventedCard struct {
	name         string
	matrixCores  bool
	gbps, tflops float64
}

var (
	invented3090 = inventedCard{"NVIDIA GeForce RTX 3090", true, 880, 55}
	inventedH100 = inventedCard{"NVIDIA H100 80GB HBM3", true, 3100, 300}
)

func (card inventedCard) calibrated(t *testing.T) (p *hardware.Profile) {
	simulate(t, func(t *testing.T, m *Measurer, s *simulation) {
		s.set(func(c *conditions) {
			c.gpus = cards(2)
			for i := range c.gpus {
				c.gpus[i].Name, c.gpus[i].MatrixCores, c.gpus[i].MemoryBytes = card.name, card.matrixCores, 80*gib
			}
		})
		run(m.Calibrate(t.Context(), CalibrationRequest{}))
		p = reimported(must(m.Local(t.Context())))
	})
	for i := range p.GPUs {
		card.fill(&p.GPUs[i])
	}
	return p
}

func (card inventedCard) fill(g *hardware.GPUMeasurement) {
	g.ReadGBps, g.CopyGBps = card.gbps, 0.9*card.gbps
	for i := range g.GEMV {
		g.GEMV[i].GBps = 0.95 * card.gbps
	}
	for i := range g.Operations {
		row := &g.Operations[i]
		switch batch := float64(row.Batch); row.Kind {
		case hardware.TimedPointwise:
			row.NS = 2500/batch/hardware.TimedGPUCols + 6/card.gbps
		case hardware.TimedAttention:
			row.NS = 1.3 * quant.TypeByName(row.Format).Bits() / 8 / hardware.TimedGroup / card.gbps
		default:
			row.NS = max(1.1*quant.TypeByName(row.Format).Bits()/8/batch/card.gbps, 2e-3/card.tflops)
		}
	}
}

func estimate8B(p *hardware.Profile, query string) estimate.Result {
	query = strings.ReplaceAll("model=llama-3.1-8b&"+query, " ", "+")
	return must(estimate.Estimate(must(estimate.ParseQuery(query)), must(model.Find("llama-3.1-8b")), p))
}

func TestAGPUOfTheFirstReleaseMovesAnEstimate(t *testing.T) {
	for name, change := range map[string]func(*hardware.GPUMeasurement){
		"gemv":      func(g *hardware.GPUMeasurement) { g.GEMV[0].GBps = 85 },
		"launch_us": func(g *hardware.GPUMeasurement) { g.LaunchUS = 400 },
	} {
		const query = "quant=Q4_0&placement=gpu&devices=0"
		p := must(hardware.ReadProfile(must(os.ReadFile("../hardware/testdata/profile-v1.json"))))
		before := *estimate8B(p, query).DecodeTPS
		if change(&p.GPUs[0]); *estimate8B(p, query).DecodeTPS > 0.75*before {
			t.Errorf("%s takes %.4g tokens/s to %.4g", name, before, *estimate8B(p, query).DecodeTPS)
		}
	}
}

func TestASlowGEMVWithoutATableSparesPrompts(t *testing.T) {
	p := must(hardware.ReadProfile(must(os.ReadFile("../hardware/testdata/profile-v1.json"))))
	const query = "quant=Q4_0&placement=gpu&devices=0&context=512"
	before := *estimate8B(p, query).PrefillTPS
	p.GPUs[0].GEMV[0].GBps = 85
	if after := *estimate8B(p, query).PrefillTPS; after < 0.8*before {
		t.Errorf("prompts fall from %.0f to %.0f tokens/s", before, after)
	}
	fastest := math.Inf(1)
	for _, batch := range []int{1, 2, 4, 8, 16, 64} {
		steps := *estimate8B(p, fmt.Sprint(query, "&batch=", batch)).DecodeTPS / float64(batch)
		if steps > fastest {
			t.Errorf("a batch of %d takes %.4g steps a second, and a smaller one %.4g", batch, steps, fastest)
		}
		fastest = steps
	}
}

func slowRows(g *hardware.GPUMeasurement, by float64, which func(hardware.OperationTime) bool) {
	for i, row := range g.Operations {
		if which(row) {
			g.Operations[i].NS *= by
		}
	}
}

// slowGEMV cuts the rate of one format, or of all, to a tenth.
func slowGEMV(format string) func(*hardware.GPUMeasurement) {
	return func(g *hardware.GPUMeasurement) {
		for i := range g.GEMV {
			if format == "" || g.GEMV[i].Format == format {
				g.GEMV[i].GBps /= 10
			}
		}
	}
}

func TestACardMovesFromItsDatasheetByWhatItLacks(t *testing.T) {
	const (
		llama = "placement=gpu&quant=Q4_K_M&depth=2048"
		vllm  = "placement=gpu&quant=BF16&engine=vllm&prompt_tokens=4096&context=8192"
	)
	type span [2]float64
	same, rtx, h100 := span{0.98, 1.02}, invented3090, inventedH100
	like := func(card inventedCard, memory, arithmetic float64) func(*hardware.GPUMeasurement) {
		return inventedCard{gbps: card.gbps * memory, tflops: card.tflops * arithmetic}.fill
	}
	for _, c := range []struct {
		name            string
		card            inventedCard
		change          func(*hardware.GPUMeasurement)
		query           string
		decode, prefill span
		warning         string
	}{
		{"healthy", rtx, like(rtx, 1, 1), llama, same, same, ""},
		{"healthy", h100, like(h100, 1, 1), llama, same, same, ""},
		{"healthy", h100, like(h100, 1, 1), vllm, same, same, ""},
		{"faster kernels", h100, like(h100, 1.03, 2), vllm, same, same, ""},
		{"a weaker read kernel", h100, like(h100, 0.9, 1), vllm, same, same, ""},
		{"a host that queues slowly", h100, func(g *hardware.GPUMeasurement) { g.LaunchUS = 8 }, llama, same, same, ""},
		{"one format at half speed", rtx, func(g *hardware.GPUMeasurement) {
			slowRows(g, 2, func(row hardware.OperationTime) bool { return row.Format == "Q4_K" })
		}, llama, span{0.9, 1}, span{0.85, 1}, ""},
		{"every GEMV at a tenth", rtx, slowGEMV(""), llama, span{0.35, 0.5}, span{0.95, 1}, "slow_gpu"},
		{"every GEMV at a tenth", rtx, slowGEMV(""), vllm, span{0.3, 0.45}, same, "slow_gpu"},
		{"the model's GEMV at a tenth", rtx, slowGEMV("Q4_K"), llama, span{0.65, 0.8}, same, "slow_gpu"},
		{"another format's GEMV at a tenth", rtx, slowGEMV("MXFP4"), llama, same, same, ""},
		{"launches of 400 µs", rtx, func(g *hardware.GPUMeasurement) { g.LaunchUS = 400 }, llama, span{0.65, 0.8}, span{0.9, 1}, "slow_gpu"},
		{"launches of 400 µs", rtx, func(g *hardware.GPUMeasurement) { g.LaunchUS = 400 }, vllm, span{0.8, 0.95}, same, "slow_gpu"},
		{"half the bandwidth", h100, like(h100, 0.5, 1), vllm, span{0.5, 0.65}, span{0.75, 1}, "slow_gpu"},
		{"a third of the arithmetic", rtx, like(rtx, 1, 1./3), vllm, span{0.5, 1}, span{0.33, 0.5}, "slow_gpu"},
		{"two thirds of its twin's arithmetic", h100, like(h100, 1, 2./3), vllm, span{0.9, 1}, span{0.66, 0.85}, "slow_gpu"},
		{"half the power", h100, func(g *hardware.GPUMeasurement) { g.PowerLimitW = 350 }, vllm, same, span{0.8, 0.9}, ""},
		{"a MIG instance", h100, func(g *hardware.GPUMeasurement) { like(h100, 0.5, 60./132)(g); g.SliceUnits = 60 }, vllm, span{0.52, 0.62}, span{0.43, 0.5}, "gpu_slice"},
	} {
		p := c.card.calibrated(t)
		c.change(&p.GPUs[0])
		got := estimate8B(p, c.query+"&devices=0")
		want := estimate8B(nil, c.query+"&gpu="+got.GPU)
		decode, prefill := *got.DecodeTPS / *want.DecodeTPS, *got.PrefillTPS / *want.PrefillTPS
		if decode < c.decode[0] || decode > c.decode[1] || prefill < c.prefill[0] || prefill > c.prefill[1] {
			t.Errorf("%s, %s: %.3f of the datasheet's decode rate and %.3f of its prompt rate", c.card.name, c.name, decode, prefill)
		}
		for _, code := range []string{"slow_gpu", "gpu_slice"} {
			if finding.Has(got.Warnings, code) != (code == c.warning) {
				t.Errorf("%s, %s: %v", c.card.name, c.name, got.Warnings)
			}
		}
	}
}

func TestAnUncataloguedCardFollowsItsArithmetic(t *testing.T) {
	prefill := func(tflops float64) float64 {
		return *estimate8B(inventedCard{"Unheard Of", true, 880, tflops}.calibrated(t), "placement=gpu&devices=0&quant=Q4_K_M").PrefillTPS
	}
	if slow, usual, fast := prefill(20), prefill(40), prefill(160); slow > 0.6*usual || fast < 1.3*usual {
		t.Errorf("prompts run at %.0f, %.0f and %.0f tokens/s", slow, usual, fast)
	}
}

func TestAServerSplitsLayersEvenlyAmongLikeCardsThatWereCalibrated(t *testing.T) {
	p := inventedH100.calibrated(t)
	p.GPUs, p.Topology, p.GPUPairs = slices.Concat(p.GPUs, p.GPUs), nil, nil
	for i := range p.GPUs {
		p.GPUs[i].Index = i
	}
	const query = "engine=vllm&quant=BF16&pp=4&context=4096"
	got, want := estimate8B(p, query), estimate8B(nil, query+"&gpu=4x H100 SXM")
	for i := range want.Memory {
		if got.Memory[i].WeightBytes != want.Memory[i].WeightBytes {
			t.Errorf("got %+v, want the weights of %+v", got.Memory[i], want.Memory[i])
		}
	}
}
