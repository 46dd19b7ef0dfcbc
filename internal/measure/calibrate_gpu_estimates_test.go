package measure

import (
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tokenroof/tokenroof/internal/estimate"
	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/model"
	"github.com/tokenroof/tokenroof/internal/model/quant"
	"github.com/tokenroof/tokenroof/kernels"
)

// An inventedCard gives a simulated calibration's rows the times of a roofline.
type inventedCard struct {
	name, target string
	gbps, tflops float64
}

var (
	invented3090 = inventedCard{"NVIDIA GeForce RTX 3090", "sm_86", 880, 55}
	inventedH100 = inventedCard{"NVIDIA H100 80GB HBM3", "sm_90", 3100, 300}
)

func (card inventedCard) calibrated(t *testing.T) (p *hardware.Profile) {
	simulate(t, func(t *testing.T, m *Measurer, s *simulation) {
		s.set(func(c *conditions) {
			c.gpus = cards(2)
			for i := range c.gpus {
				c.gpus[i].Name, c.gpus[i].Architecture, c.gpus[i].MemoryBytes = card.name, card.target, 80*gib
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

// gpuWorkloads use every format, batch, cache and kind of copy.
func gpuWorkloads() []string {
	const q4 = "quant=Q4_K_M&"
	queries := []string{q4 + "placement=partial&gpu_layers=16"}
	for _, batch := range []int{1, 4, 16, 64} {
		for _, format := range kernels.Formats() {
			queries = append(queries, fmt.Sprintf("placement=gpu&context=512&quant=%s&batch=%d", format, batch))
		}
	}
	for _, tokens := range []int{8, 128, 512} {
		queries = append(queries, fmt.Sprintf("placement=tensor_parallel&quant=BF16&engine=vllm&context=2048&prompt_tokens=%d&batch=%d", 2*tokens, tokens/8))
	}
	for _, cache := range []string{"f16", "q8_0"} {
		queries = append(queries, q4+"placement=gpu&batch=8&depth=1024&kv_type="+cache, q4+"placement=gpu&batch=8&depth=8192&kv_type="+cache)
	}
	return queries
}

func ratesOf(p *hardware.Profile, queries []string) (rates []float64) {
	for _, query := range queries {
		e := estimate8B(p, query)
		rates = append(rates, *e.DecodeTPS, *e.PrefillTPS)
	}
	// Only here do a layer's activations go down to the host.
	experts := "model=qwen3-30b-a3b&quant=Q4_K_M&placement=cpu_moe&devices=0&batch=16&context=512"
	e := must(estimate.Estimate(must(estimate.ParseQuery(experts)), must(model.Find("qwen3-30b-a3b")), p))
	return append(rates, 1 / *e.CommunicationMS)
}

// notFigures say which device or row it is, or are no GPU's. Other tests cover memory_bytes and engine_fit.
var notFigures = []string{"index", "from", "to", "batch", "depth", "threads", "bytes", "memory_bytes", "cached_core_gbps", "engine_fit"}

// eachFigure visits every number under a value, by the path of its JSON names.
func eachFigure(path string, v reflect.Value, visit func(path string, figure reflect.Value)) {
	switch v = reflect.Indirect(v); {
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if name, _, _ := strings.Cut(v.Type().Field(i).Tag.Get("json"), ","); !slices.Contains(notFigures, name) {
				eachFigure(path+"."+name, v.Field(i), visit)
			}
		}
	case v.Kind() == reflect.Slice && v.Len() > 0:
		for i := range v.Len() {
			eachFigure(fmt.Sprintf("%s[%d]", path, i), v.Index(i), visit)
		}
	case v.Kind() != reflect.String && v.Kind() != reflect.Bool:
		visit(path, v) // an empty list or a nil pointer too, which the visitor must answer for
	}
}

// worsen makes a figure ten times worse, going by the unit that its name ends with.
func worsen(path string, figure reflect.Value) bool {
	switch unit := path[strings.LastIndexAny(path, "._")+1:]; {
	case unit == "units" && figure.CanInt():
		figure.SetInt(figure.Int() / 10)
	case (unit == "gbps" || unit == "w") && figure.CanFloat():
		figure.SetFloat(figure.Float() / 10)
	case (unit == "us" || unit == "ns") && figure.CanFloat():
		figure.SetFloat(figure.Float() * 10)
	default:
		return false
	}
	return !figure.IsZero()
}

func TestEveryFigureOfAGPUMovesAnEstimate(t *testing.T) {
	p, queries := invented3090.calibrated(t), gpuWorkloads()
	p.GPUs[0].SliceUnits, p.GPUs[0].PowerLimitW = 82, 350
	p.GPUPairs[0].LatencyUS, p.GPUPairs[1].LatencyUS = 4, 4
	before, count := ratesOf(p, queries), 0
	check := func(path string, figure reflect.Value) {
		if count++; !figure.IsValid() {
			t.Fatalf("%s is not filled in", path)
		}
		was := reflect.ValueOf(figure.Interface())
		defer figure.Set(was)
		if !worsen(path, figure) {
			t.Fatalf("%s is not filled in, or has a unit that this test does not know", path)
		}
		least, most := math.Inf(1), 0.0
		for i, after := range ratesOf(p, queries) {
			least, most = min(least, after/before[i]), max(most, after/before[i])
		}
		if least > 0.99 || most > 1.001 {
			t.Errorf("%s, ten times worse, multiplies the rates by %.3f to %.3f", path, least, most)
		}
	}
	eachFigure("gpus[0]", reflect.ValueOf(&p.GPUs[0]), check)
	eachFigure("gpu_pairs", reflect.ValueOf(p.GPUPairs), check)
	if rows := len(p.GPUs[0].Operations); rows < 4*len(kernels.Formats()) || count < rows {
		t.Errorf("%d figures were tried, with %d rows", count, rows)
	}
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
		return *estimate8B(inventedCard{"Unheard Of", "sm_86", 880, tflops}.calibrated(t), "placement=gpu&devices=0&quant=Q4_K_M").PrefillTPS
	}
	if slow, usual, fast := prefill(20), prefill(40), prefill(160); slow > 0.6*usual || fast < 1.3*usual {
		t.Errorf("prompts run at %.0f, %.0f and %.0f tokens/s", slow, usual, fast)
	}
}
