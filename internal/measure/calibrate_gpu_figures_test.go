package measure

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tokenroof/tokenroof/internal/estimate"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/model"
	"github.com/tokenroof/tokenroof/kernels"
)

// gpuWorkloads use every format, batch, cache and kind of copy.
func gpuWorkloads(onGPUs string) (queries []string) {
	for _, batch := range []int{1, 4, 16, 64} {
		for _, format := range kernels.Formats() {
			queries = append(queries, fmt.Sprintf("%s&context=256&prompt_tokens=128&quant=%s&batch=%d", onGPUs, format, batch))
		}
	}
	for _, tokens := range []int{8, 128, 512} {
		queries = append(queries, fmt.Sprintf("placement=tensor_parallel&quant=BF16&engine=vllm&context=2048&prompt_tokens=%d&batch=%d", 2*tokens, tokens/8))
	}
	for _, cache := range []string{"f16", "q8_0"} {
		for _, depth := range gpuDepths {
			queries = append(queries, fmt.Sprintf("%s&quant=Q4_K_M&batch=8&depth=%d&kv_type=%s", onGPUs, depth, cache))
		}
	}
	return append(queries, onGPUs+"&quant=Q4_K_M&prompt_tokens=512")
}

// outcomes are all the higher the better.
func outcomes(p *hardware.Profile, onGPUs, withHost string) (rates []float64) {
	for _, query := range gpuWorkloads(onGPUs) {
		if e := estimate8B(p, query); e.Fits {
			rates = append(rates, *e.DecodeTPS, *e.PrefillTPS)
		} else {
			rates = append(rates, 0, 0)
		}
	}
	// Only here do weights go up to a GPU, and a layer's activations down to the host.
	experts := "model=qwen3-30b-a3b&placement=cpu_moe&cpu_moe_layers=48&batch=16&context=16384&prompt_tokens=8192&" + withHost
	e := must(estimate.Estimate(must(estimate.ParseQuery(experts)), must(model.Find("qwen3-30b-a3b")), p))
	if !e.Fits {
		return append(rates, 0, 0)
	}
	return append(rates, *e.PrefillTPS, 1 / *e.CommunicationMS)
}

// notFigures say which device or row it is, or are no GPU's. Package llamabench tests engine_fit.
var notFigures = []string{"index", "from", "to", "batch", "depth", "threads", "bytes", "cached_core_gbps", "engine_fit"}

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
	case (unit == "units" || unit == "bytes") && figure.CanInt():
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
	for _, c := range []struct {
		name             string
		card             inventedCard
		gpu, units       int
		watts            float64
		onGPUs, withHost string
	}{
		{"alone", invented3090, 0, 82, 350, "placement=gpu&devices=0", "quant=Q4_K_M&devices=0"},
		{"without tiles", inventedCard{"Quadro RTX 8000", false, 610, 12}, 1, 72, 260, "placement=gpu&devices=1", "quant=Q4_K_M&devices=1"},
		{"the second of two", invented3090, 1, 82, 350, "placement=tensor_parallel", "engine=ktransformers&quant=BF16&tp=2"},
	} {
		p := c.card.calibrated(t)
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			g := &p.GPUs[c.gpu]
			g.SliceUnits, g.PowerLimitW = c.units, c.watts
			p.GPUPairs[0].LatencyUS, p.GPUPairs[1].LatencyUS = 4, 4
			before, count := outcomes(p, c.onGPUs, c.withHost), 0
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
				for i, after := range outcomes(p, c.onGPUs, c.withHost) {
					least, most = min(least, after/before[i]), max(most, after/before[i])
				}
				if !(least <= 0.99 && most <= 1.001) {
					t.Errorf("%s, ten times worse, multiplies the rates by %.3f to %.3f", path, least, most)
				}
			}
			eachFigure("gpu", reflect.ValueOf(g), check)
			if c.gpu == 0 {
				eachFigure("gpu_pairs", reflect.ValueOf(p.GPUPairs), check)
			}
			if rows := len(g.Operations); rows < 3*len(kernels.Formats()) || count < rows {
				t.Errorf("%d figures were tried, with %d rows", count, rows)
			}
		})
	}
}
