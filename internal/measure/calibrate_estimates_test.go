package measure

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tokenroof/tokenroof/cpu"
	"github.com/tokenroof/tokenroof/internal/estimate"
	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/model"
	"github.com/tokenroof/tokenroof/internal/model/quant"
	"github.com/tokenroof/tokenroof/kernels"
)

func estimateOn(p *hardware.Profile, query string) estimate.Result {
	return must(estimate.Estimate(must(estimate.ParseQuery("model=llama-3.2-1b&"+query)), must(model.Find("llama-3.2-1b")), p))
}

// reimported is a copy, which has passed the checks of an import.
func reimported(p *hardware.Profile) *hardware.Profile {
	return must(hardware.ReadProfile(must(json.Marshal(p))))
}

// plausibly gives the rows of a simulated calibration the times of a host like the simulated one.
func plausibly(m *hardware.CPUMeasurement) {
	m.ISA = "avx512"
	for i := range m.Operations {
		row := &m.Operations[i]
		switch row.NS = 0.03 / float64(row.Threads); row.Kind {
		case hardware.TimedStream:
			row.NS = quant.TypeByName(row.Format).Bits() / 8 / min(coreGBps*float64(row.Threads), m.ReadGBps)
		case hardware.TimedPointwise:
			row.NS = 0.3 + 0.1*float64(row.Threads/row.Batch) // one token has a barrier to itself
		}
	}
}

// restingOn is an estimate that a row bears on.
func restingOn(row hardware.OperationTime) string {
	if row.Format == "IQ4_XS" && row.Batch == 4 {
		row.Batch = 8 // below that, llama.cpp takes this format's tokens one by one
	}
	query := fmt.Sprintf("threads=%d&batch=%d&depth=%d&context=%d&quant=", row.Threads, row.Batch, row.Depth, row.Depth+512)
	switch row.Kind {
	case hardware.TimedAttention:
		return query + "Q4_K_M&kv_type=" + row.Format
	case hardware.TimedPointwise:
		return query + "Q4_K_M"
	}
	return query + row.Format
}

func wantSlower(t *testing.T, p *hardware.Profile, figure, query string, worsen func(*hardware.CPUMeasurement)) {
	t.Helper()
	worse := reimported(p)
	worsen(worse.CPU)
	if before, after := *estimateOn(p, query).DecodeTPS, *estimateOn(worse, query).DecodeTPS; after > 0.995*before {
		t.Errorf("%s, ten times worse, takes %s from %.4g to %.4g tokens/s", figure, query, before, after)
	}
}

// wantRatesToCount changes each figure that the first release stored for estimates.
func wantRatesToCount(t *testing.T, p *hardware.Profile) {
	const q40 = "placement=cpu&quant=Q4_0"
	wantSlower(t, p, "read_gbps", q40, func(m *hardware.CPUMeasurement) { m.ReadGBps /= 10 })
	wantSlower(t, p, "core_read_gbps", q40+"&threads=2", func(m *hardware.CPUMeasurement) { m.CoreReadGBps /= 10 })
	wantSlower(t, p, "batch_gflops", q40+"&batch=16", func(m *hardware.CPUMeasurement) { m.BatchGFLOPS /= 10 })
	wantSlower(t, p, "barrier_us", q40, func(m *hardware.CPUMeasurement) { m.BarrierUS *= 10 })
	for i, rate := range p.CPU.ReadByThreads {
		wantSlower(t, p, "read_by_threads", fmt.Sprint(q40, "&threads=", rate.Threads), func(m *hardware.CPUMeasurement) { m.ReadByThreads[i].GBps /= 10 })
	}
	for i, rate := range p.CPU.GEMV {
		query := "placement=cpu&quant=" + rate.Format
		wantSlower(t, p, "gemv", query, func(m *hardware.CPUMeasurement) { m.GEMV[i].GBps /= 10 })
		wantSlower(t, p, "cached_core_gbps", query+"&threads=2", func(m *hardware.CPUMeasurement) { m.GEMV[i].CachedCoreGBps /= 10 })
	}
}

func TestEveryFigureOfACalibrationMovesAnEstimate(t *testing.T) {
	simulate(t, func(t *testing.T, m *Measurer, _ *simulation) {
		run(m.Calibrate(t.Context(), CalibrationRequest{}))
		p := reimported(must(m.Local(t.Context())))
		plausibly(p.CPU)
		wantRatesToCount(t, p)
		var threads []int
		for i, row := range p.CPU.Operations {
			threads = append(threads, row.Threads)
			wantSlower(t, p, fmt.Sprintf("%+v", row), restingOn(row), func(m *hardware.CPUMeasurement) { m.Operations[i].NS *= 10 })
		}
		if threads = slices.Compact(threads); !slices.Equal(threads, []int{1, 4, 8, 16}) {
			t.Errorf("the table has rows for %v threads", threads)
		}
	})
}

func TestAnyPartOfATableEstimates(t *testing.T) {
	simulate(t, func(t *testing.T, m *Measurer, _ *simulation) {
		run(m.Calibrate(t.Context(), CalibrationRequest{}))
		p := reimported(must(m.Local(t.Context())))
		plausibly(p.CPU)
		p.CPU.GEMV = nil
		rows := p.CPU.Operations
		for i, row := range rows {
			p.CPU.Operations = rows[i:min(len(rows), i+1+i%7)]
			for _, engine := range []string{"llama.cpp", "ik_llama.cpp"} {
				if e := estimateOn(p, restingOn(row)+"&engine="+engine); !(*e.DecodeTPS > 0 && *e.DecodeTPS <= *e.CeilingTPS && *e.PrefillTPS > 0) {
					t.Errorf("%s has %g tokens/s with only %+v", engine, *e.DecodeTPS, p.CPU.Operations)
				}
			}
		}
	})
}

func TestEveryFigureOfTheFirstReleaseMovesAnEstimate(t *testing.T) {
	wantRatesToCount(t, must(hardware.ReadProfile(must(os.ReadFile("../hardware/testdata/profile-v1.json")))))
}

// portableHost has no vector kernels, and so no table. The fit must do without one.
type portableHost struct{ host }

type portableDevice struct{ cpuDevice }

func (h portableHost) openCPU(config cpu.Config) (cpuDevice, error) {
	d, err := h.host.openCPU(config)
	return portableDevice{d}, err
}

func (d portableDevice) InCacheGEMV(ctx context.Context, format kernels.Format, batch int, timing kernels.Timing) (kernels.Result, error) {
	r, err := d.cpuDevice.InCacheGEMV(ctx, format, batch, timing)
	r.ISA = string(cpu.Portable)
	return r, err
}

func withLlamaBench(t *testing.T, path string, test func(*testing.T, *Measurer, Calibration)) {
	if runtime.GOOS != "linux" {
		t.Skip("the stand-in is a shell script")
	}
	simulate(t, func(t *testing.T, m *Measurer, s *simulation) {
		m.config.LlamaBench, m.host = path, portableHost{s}
		s.set(func(c *conditions) { c.gpus = cards(2) })
		// On the fake clock each probe takes so long that only the first few run.
		slowly := func(_ float64, label string) {
			if strings.HasPrefix(label, "llama-bench") {
				time.Sleep(time.Minute)
			}
		}
		test(t, m, must(must(m.Calibrate(t.Context(), CalibrationRequest{SizeMiB: 16})).Run(t.Context(), slowly)))
	})
}

func TestEstimatesFollowTheLlamaBenchThatCalibrationRan(t *testing.T) {
	withLlamaBench(t, "../llamabench/testdata/llama-bench", func(t *testing.T, m *Measurer, got Calibration) {
		if finding.Has(got.Findings, codeEngineFailed) {
			t.Fatal(got.Findings)
		}
		fitted := reimported(must(m.Local(t.Context())))
		plain := reimported(fitted)
		plain.CPU.EngineFit, plain.GPUs[0].EngineFit, plain.GPUs[1].EngineFit = nil, nil, nil
		plain.GPUs[1].Operations = nil                                                                   // a simulated table has the times of no card
		for place, gbps := range map[string]float64{"placement=cpu": 1, "placement=gpu&devices=1": 20} { // the stand-in's rates
			query := "quant=Q8_0&depth=0&" + place
			with, without := estimateOn(fitted, query), estimateOn(plain, query)
			// It ignores the depth, as no build does, so the fit comes only near.
			if share := *with.DecodeTPS * float64(with.WeightBytes) / 1e9 / gbps; share < 0.5 || share > 2 || *without.DecodeTPS < 10**with.DecodeTPS {
				t.Errorf("%s: %.2f of the program's rate, at %.3g tokens/s and %.3g without it", place, share, *with.DecodeTPS, *without.DecodeTPS)
			}
			if with.EngineBuild != "77 (abc1234)" || !finding.Has(with.Warnings, "fitted_to_engine") || without.EngineBuild != "" {
				t.Errorf("%s: build %q and warnings %v", place, with.EngineBuild, with.Warnings)
			}
		}
		if other := estimateOn(fitted, "quant=Q8_0&placement=cpu&engine=ik_llama.cpp"); other.EngineBuild != "" || *other.DecodeTPS != *estimateOn(plain, "quant=Q8_0&placement=cpu&engine=ik_llama.cpp").DecodeTPS {
			t.Error("another engine follows the build")
		}
		reach := func(p *hardware.Profile) float64 {
			e := estimateOn(p, "quant=Q8_0&placement=cpu")
			return *e.DecodeTPS / *e.DecodeTPSLow
		}
		fitted.CPU.EngineFit.Scatter = 0.05
		steady := reach(fitted)
		if fitted.CPU.EngineFit.Scatter = 0.1; !(steady < reach(fitted) && reach(fitted) < reach(plain)) {
			t.Errorf("the interval reaches %.2f after steady runs, %.2f after scattered ones and %.2f without any", steady, reach(fitted), reach(plain))
		}
	})
}

func TestWithoutAWorkingLlamaBenchTheCalibrationIsPlain(t *testing.T) {
	withLlamaBench(t, "/no/such/llama-bench", func(t *testing.T, _ *Measurer, got Calibration) {
		at := slices.IndexFunc(got.Findings, func(f finding.Finding) bool { return f.Code == codeEngineFailed })
		if at < 0 || !strings.Contains(got.Findings[at].Message, "/no/such/llama-bench") {
			t.Errorf("findings = %v", got.Findings)
		}
		if got.CPU.EngineFit != nil || got.CPU.ReadGBps == 0 || len(got.GPUs) != 2 || got.GPUs[0].EngineFit != nil {
			t.Errorf("got %+v", got)
		}
	})
}
