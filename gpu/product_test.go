package gpu

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
	"github.com/tokenroof/tokenroof/kernels"
)

// checkShapes multiplies in every so-manieth shape that a trial could choose, and on a real GPU in all.
func checkShapes(t *testing.T, d *Device, spec kernels.GEMVSpec, wanted int) (checked []kernel.Shape) {
	t.Helper()
	spec.WorkingSetBytes = 4 << 10
	spec, err := spec.Resolve()
	if err != nil {
		t.Fatal(err)
	}
	defer d.finish(&err)
	g, err := d.loadGEMV(spec)
	if err != nil {
		t.Fatal(err)
	}
	g.args = g.args[:min(2, len(g.args))]
	grids, err := g.grids()
	if err != nil {
		t.Fatal(err)
	}
	if realGPU != "" {
		wanted = len(grids)
	}
	for i := range min(wanted, len(grids)) {
		grid := grids[(i*len(grids)/min(wanted, len(grids))+len(spec.Format))%len(grids)]
		refinements := append(g.refinements(grid), g.withSpan(grid, 0))
		shape := refinements[len(refinements)-1-i%len(refinements)]
		if !g.fits(shape) {
			shape = grid
		}
		pass, err := g.pass(shape)
		if err == nil {
			err = errors.Join(d.gpu.Run(pass), g.verify())
		}
		if err != nil {
			t.Fatalf("%+v as %v: %v", spec, shape, err)
		}
		checked = append(checked, shape)
	}
	return checked
}

func TestEveryFormatMatchesTheReference(t *testing.T) {
	eachVariant(t, func(t *testing.T, d *Device) {
		for _, format := range kernels.Formats() {
			for _, batch := range []int{1, 3, 19, 64} {
				checkShapes(t, d, kernels.GEMVSpec{Format: format, Rows: 70, Cols: 768, Batch: batch}, 2)
			}
		}
	})
}

func TestEveryKindOfShapeMatchesTheReference(t *testing.T) {
	eachVariant(t, func(t *testing.T, d *Device) {
		var shapes []kernel.Shape
		for _, spec := range []kernels.GEMVSpec{
			{Format: kernels.F16, Rows: 1, Cols: 1},
			{Format: kernels.F32, Rows: 65, Cols: 33, Batch: 9}, // a second pass
			{Format: kernels.BF16, Rows: 3, Cols: 1001, Batch: 2},
			{Format: kernels.MXFP4, Rows: 33, Cols: 2880}, // a last record that is part padding
			{Format: kernels.Q8_0, Rows: 64, Cols: 32, Batch: 17},
			{Format: kernels.Q6K, Rows: 40, Cols: 37 * 256}, // more records than warps
			{Format: kernels.Q4_0, Rows: 50, Cols: 11 * 256, Batch: 33},
			{Format: kernels.Q4K, Rows: 1100, Cols: 256}, // the pattern repeats
		} {
			shapes = append(shapes, checkShapes(t, d, spec, 8)...)
		}
		for kind, is := range map[string]func(kernel.Shape) bool{
			"narrow with parts": func(s kernel.Shape) bool { return !s.Wide && s.Parts > 1 },
			"wide with parts":   func(s kernel.Shape) bool { return s.Wide && s.Parts > 1 },
			"tiles in slices":   func(s kernel.Shape) bool { return s.Tiles > 1 && s.Slices > 1 },
		} {
			if !slices.ContainsFunc(shapes, is) {
				t.Errorf("no shape was %s", kind)
			}
		}
	})
}

func TestEveryWidthAndBatchHasAShape(t *testing.T) {
	eachVariant(t, func(t *testing.T, d *Device) {
		for _, format := range []kernels.Format{kernels.F32, kernels.F16, kernels.Q4K} {
			for _, cols := range []int{256, 8192, 16384, 53248} {
				for _, batch := range []int{1, 2, 9, 17, 64, 512} {
					layout := kernel.Layout{Target: d.gpu.Target, Format: format, Cols: cols}
					grids, err := product{d, productKey{layout: layout, rows: 32, vectors: batch, groups: 1, largestGroup: batch}}.grids()
					if err != nil || !slices.ContainsFunc(grids, func(s kernel.Shape) bool { return s.Parts == 1 }) {
						t.Errorf("%s, %d columns, batch %d: %v, %v", format, cols, batch, grids, err)
					}
				}
			}
		}
	})
}

func TestFastestKeepsTheBestWithinItsBudget(t *testing.T) {
	var tried []int
	times := []time.Duration{9, 4, 3, 5, 6, 1} // in milliseconds; the budget ends before the last
	try := func(i int) (time.Duration, error) {
		tried = append(tried, i)
		if i == 0 && len(tried) > 1 {
			return 2 * time.Millisecond, nil // the clock has risen
		}
		return times[i] * time.Millisecond, nil
	}
	best, err := fastest(t.Context(), []int{0, 1, 2, 3, 4, 5}, try)
	if best != 0 || err != nil || !slices.Equal(tried, []int{0, 1, 2, 3, 4, 0, 2, 1, 3}) {
		t.Errorf("kept %d after %v: %v", best, tried, err)
	}
	if best, err = fastest(t.Context(), []int{3, 2, 1}, try); best != 2 || err != nil {
		t.Errorf("kept %d: %v", best, err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := fastest(cancelled, []int{1, 2}, try); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}
