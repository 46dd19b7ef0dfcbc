package gpuchild

import (
	"errors"
	"slices"
	"testing"

	"github.com/tokenroof/tokenroof/gpu"
	"github.com/tokenroof/tokenroof/internal/measure/gpuchild/standin"
	"github.com/tokenroof/tokenroof/kernels"
)

// eachVariant runs a test on each vendor and warp size. Memory is small enough
// that a measurement which leaks starves those after it.
func eachVariant(t *testing.T, test func(t *testing.T, name, isa string)) {
	for _, v := range []struct {
		name, isa string
		traits    []standin.Trait
	}{{"cuda:0", "sm_90", nil}, {"hip:0", "gfx906", nil}, {"hip:0", "gfx1100", []standin.Trait{standin.RDNA}}} {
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
		spec.Batches = []int{1, 2, 3, 4, 5, 6, 7, 8}
		spec.Progress = func(share float64) { done = append(done, share) }
		rows, err := Runner{}.Selftest(t.Context(), spec)
		if want := 4 + 8*len(kernels.Formats()); err != nil || len(rows) != want {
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

func TestAwkwardShapes(t *testing.T) {
	eachVariant(t, func(t *testing.T, name, _ string) {
		var s session
		defer s.stop()
		d := device{name, defaultGrace, &s}
		for _, spec := range []kernels.GEMVSpec{
			{Format: kernels.F16, Rows: 1, Cols: 1},
			{Format: kernels.F32, Rows: 65, Cols: 33, Batch: 3},
			{Format: kernels.BF16, Rows: 3, Cols: 1001, Batch: 2},
			{Format: kernels.MXFP4, Rows: 33, Cols: 2880},                          // a last record that is part padding
			{Format: kernels.Q8_0, Rows: 64, Cols: 32, Batch: 9},                   // a batch that takes both kernels
			{Format: kernels.Q4_0, Rows: 5, Cols: 288, Batch: kernels.MaxBatch},    // eight launches on each matrix
			{Format: kernels.Q6K, Rows: 40, Cols: 37 * 256},                        // more records than warps
			{Format: kernels.Q4K, Rows: 1100, Cols: 256, WorkingSetBytes: 1 << 19}, // the distinct tiles repeat
		} {
			spec.WorkingSetBytes, spec.Timing = max(spec.WorkingSetBytes, 32<<10), brief
			result, err := d.GEMV(t.Context(), spec)
			if err != nil {
				t.Fatalf("%+v: %v", spec, err)
			}
			launches := int64(max(spec.Batch, 1)+7) / 8
			wantRate(t, spec, result.GBps*float64(launches), spec.MatrixBytes())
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
		{64, 1 << 18, []string{gpu.WarnStandIn, kernels.WarnNotACeiling}},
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
