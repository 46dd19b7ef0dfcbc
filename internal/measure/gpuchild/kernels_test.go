package gpuchild

import (
	"errors"
	"slices"
	"testing"

	"github.com/tokenroof/tokenroof/gpu"
	"github.com/tokenroof/tokenroof/internal/measure/gpuchild/standin"
	"github.com/tokenroof/tokenroof/kernels"
)

// eachVariant runs a test on each way to launch. Memory is small enough
// that a measurement which leaks starves those after it.
func eachVariant(t *testing.T, test func(t *testing.T, name, isa string)) {
	for _, v := range []struct {
		name, isa string
		traits    []standin.Trait
	}{{"cuda:0", "sm_90", nil}, {"cuda:0", "sm_86", []standin.Trait{standin.SM86}}, {"hip:0", "gfx906", nil}} {
		t.Run(v.isa, func(t *testing.T) {
			standin.Use(t, standin.Config{CUDA: 1, HIP: 1, MemoryMiB: 2, Traits: v.traits})
			test(t, v.name, v.isa)
		})
	}
}

func TestEveryKernelMatchesTheReference(t *testing.T) {
	eachVariant(t, func(t *testing.T, name, isa string) {
		var done []float64
		spec := SelftestSpec{Devices: []string{name}, Rows: 70, Cols: 768, WorkingSetBytes: 96 << 10, Timing: brief}
		spec.Batches = []int{1, 9}
		spec.Progress = func(share float64) { done = append(done, share) }
		rows, err := Runner{}.Selftest(t.Context(), spec)
		if want := 4 + 2*len(kernels.Formats()); err != nil || len(rows) != want {
			t.Fatalf("%d rows, want %d: %v", len(rows), want, err)
		}
		for _, row := range rows {
			if row.Status != StatusOK || !row.StandIn || row.ISA != isa || row.ShareOfRead != row.GBps/rows[0].GBps {
				t.Fatalf("%+v", row)
			}
			bytes := spec.WorkingSetBytes
			if row.Kernel == "gemv" {
				bytes = int64(70 * kernels.Format(row.Format).RowBytes(768))
			}
			wantRate(t, row, row.GBps, bytes)
		}
		if !slices.IsSorted(done) || done[len(done)-1] != 1 {
			t.Errorf("progress was %v", done)
		}
	})
}

func TestAWrongKernelGivesNoRate(t *testing.T) {
	for _, wrong := range []standin.Fault{standin.Corrupt, standin.Skip} {
		for _, name := range []string{"read", "write", "copy", "triad"} {
			standin.Use(t, standin.Config{CUDA: 1, Traits: []standin.Trait{wrong.Kernel("stream_" + name)}})
			spec := kernels.BandwidthSpec{Kernel: kernels.Kernel(name), WorkingSetBytes: 1 << 18, Timing: brief}
			if r, err := open(t, Runner{}, "cuda:0").Bandwidth(t.Context(), spec); !errors.Is(err, kernels.ErrWrongResult) || r.GBps != 0 {
				t.Errorf("%s %s: %v at %v", wrong, name, err, r.GBps)
			}
		}
		standin.Use(t, standin.Config{HIP: 1, Traits: []standin.Trait{wrong.Kernel("gemv_Q4_K")}})
		spec := kernels.GEMVSpec{Rows: 64, Cols: 256, WorkingSetBytes: 1 << 15, Timing: brief}
		if r, err := open(t, Runner{}, "hip:0").GEMV(t.Context(), spec); !errors.Is(err, kernels.ErrWrongResult) || r.GBps != 0 {
			t.Errorf("%s gemv: %v at %v", wrong, err, r.GBps)
		}
	}
}

func TestWarnings(t *testing.T) {
	standin.Use(t, standin.Config{HIP: 1})
	for _, c := range []struct {
		rows  int
		bytes int64
		want  []string
	}{
		{256, 1 << 18, []string{gpu.WarnStandIn}},
		{256, 1 << 16, []string{gpu.WarnCached, gpu.WarnStandIn}},
		{32, 1 << 18, []string{gpu.WarnStandIn, kernels.WarnNotACeiling}},
	} {
		r, err := open(t, Runner{}, "hip:0").GEMV(t.Context(), kernels.GEMVSpec{Rows: c.rows, Cols: 256, WorkingSetBytes: c.bytes, Timing: brief})
		var codes []string
		for _, w := range r.Warnings {
			codes = append(codes, w.Code)
		}
		if err != nil || !slices.Equal(codes, c.want) {
			t.Errorf("%+v: warnings %v, %v", c, codes, err)
		}
	}
}
