package llamabench

import (
	"math"
	"strings"
	"testing"

	"github.com/tokenroof/tokenroof/internal/cost"
	"github.com/tokenroof/tokenroof/internal/cost/constants"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/kernels"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// devices are those of an invented host, whose probes have so many bytes.
func devices(bytes int64) (cpu, gpu Device) {
	machine := must(hardware.Resolve(hardware.Spec{}, &hardware.Profile{CPU: &hardware.CPUMeasurement{
		ISA: "avx512", Threads: 4, ReadGBps: 60, CoreReadGBps: 20, BatchGFLOPS: 800,
		GEMV: []hardware.FormatRate{{Format: "Q4_K", GBps: 58, CachedCoreGBps: 30}},
	}}))
	card := must(hardware.Resolve(hardware.Spec{GPU: "RTX 3090"}, nil)).GPUs[0]
	// At the usual share of its peak, a card streams alike with a fit and without.
	card.BandwidthGBps, card.Measured = 880/0.9, &hardware.GPUMeasurement{ReadGBps: 880}
	return CPU(machine.CPU, bytes), GPU(card, Listed{Name: "Vulkan0", Backend: "vulkan"}, bytes)
}

func secondsUnder(d *Device, fit *hardware.EngineFit, test Test) float64 {
	k := constants.Fitted()
	return float64(d.priced(fit).Time(k, must(test.operations())).Total() + d.kernels.Scheduling(k, float64(max(1, test.Batch)*test.Vocab)))
}

// slowBuild has arithmetic that is several times slower, by a factor that differs from kind to kind.
func slowBuild(d *Device) *hardware.EngineFit {
	build := d.ratiosAt(make([]float64, 1+len(cost.Ratios)+len(families)))
	for i, r := range cost.Ratios {
		if r.Work {
			build.Ratios[r.Kind] *= float64(4 + i%4)
		}
	}
	build.Ratios["overhead"] *= 2
	return build
}

func timingsOf(d *Device, build *hardware.EngineFit, probes []probe) Timings {
	timings := Timings{}
	for _, p := range probes {
		for _, test := range p.tests() {
			seconds := secondsUnder(d, build, test)
			timings[test] = []float64{seconds * 0.98, seconds, seconds * 1.02}
		}
	}
	return timings
}

func TestTheFitFollowsABuildToOtherShapes(t *testing.T) {
	cpu, gpu := devices(1 << 30)
	for name, d := range map[string]*Device{"cpu": &cpu, "gpu": &gpu} {
		build := slowBuild(d)
		fit := must(d.Fit(timingsOf(d, build, probesFor(d.scale))))
		if fit.Scatter < 0.015 || fit.Scatter > 0.04 {
			t.Errorf("%s: runs 2%% apart scatter by %.3f", name, fit.Scatter)
		}
		for _, format := range []kernels.Format{kernels.Q4K, kernels.Q6K, kernels.Q8_0} {
			shape := Shape{Format: format, Layers: 32, Hidden: 4096, FFN: 14336, Vocab: 128256, Heads: 32, KVHeads: 8, HeadDim: 128}
			for _, test := range []Test{{Batch: 1}, {Batch: 1, Depth: 4096}, {Batch: 12, Depth: 256}, {Prompt: 512}} {
				test.Shape = shape
				want := secondsUnder(d, build, test)
				if got, plain := secondsUnder(d, fit, test)/want, secondsUnder(d, nil, test)/want; math.Abs(got-1) > 0.1 || plain > 0.85 {
					t.Errorf("%s, %+v: the fit gives %.2f of the build's time, and the plain calibration %.2f", name, test, got, plain)
				}
			}
		}
	}
}

func TestAFormatThatNeverRanFollowsTheOthers(t *testing.T) {
	d, _ := devices(1 << 30)
	fit := must(d.Fit(timingsOf(&d, slowBuild(&d), probesFor(d.scale)[:leastProbes])))
	plain := d.ratiosAt(make([]float64, 1+len(cost.Ratios)+len(families)))
	if slower := fit.Ratios["token Q5_K"] / plain.Ratios["token Q5_K"]; slower < 4 || slower > 7 {
		t.Errorf("Q5_K is %.1f times slower, and the formats that ran 4 to 7 times", slower)
	}
}

func TestRunsThatDisagreeWildlyAreNotFitted(t *testing.T) {
	d, _ := devices(1 << 30)
	timings := timingsOf(&d, nil, probesFor(d.scale))
	for _, seconds := range timings {
		seconds[0] *= 10
	}
	if _, err := d.Fit(timings); err == nil || !strings.Contains(err.Error(), "disturbed") {
		t.Errorf("got %v", err)
	}
}
