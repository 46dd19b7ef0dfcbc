package gpu

import (
	"context"

	"github.com/tokenroof/tokenroof/gpu/internal/driver"
	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
	"github.com/tokenroof/tokenroof/kernels"
)

// maxMatrices bounds the launches in a pass when the matrices are tiny.
const maxMatrices = 4096

// GEMV multiplies the working set's matrices in turn, with a launch for each,
// and checks every output against the reference. Weights are rearranged and
// activations quantised beforehand, outside the timing.
func (d *Device) GEMV(ctx context.Context, spec kernels.GEMVSpec) (_ kernels.Result, err error) {
	if spec, err = spec.Resolve(); err != nil {
		return kernels.Result{}, err
	}
	defer d.finish(&err)
	g, err := d.loadGEMV(spec)
	if err != nil {
		return kernels.Result{}, err
	}
	shapes, err := g.tune(ctx, g.args)
	if err != nil {
		return kernels.Result{}, err
	}
	pass, err := g.pass(shapes[0])
	if err != nil {
		return kernels.Result{}, err
	}
	bytes := int64(len(g.args)) * spec.MatrixBytes()
	result, err := kernels.Measure(ctx, spec.Timing, bytes, d.step(pass))
	if err != nil {
		return kernels.Result{}, err
	}
	if err := g.verify(); err != nil {
		return kernels.Result{}, err
	}
	result.GFLOPS, result.Variant = spec.GFLOPS(result.GBps), shapes[0].String()
	d.describe(&result, bytes)
	if blocks := g.tiles() * min(mostParts, g.layout.Records()); 2*blocks < d.gpu.Multiprocessors {
		result.Warn(kernels.WarnNotACeiling, "so small a matrix can occupy %d of %d multiprocessors; use more rows to reach the memory's rate",
			blocks, d.gpu.Multiprocessors)
	}
	return result, nil
}

// gemv is a working set on the device.
type gemv struct {
	product
	args      []kernel.Product // one for each matrix
	reference kernels.Reference
}

func (d *Device) loadGEMV(spec kernels.GEMVSpec) (*gemv, error) {
	layout := kernel.Layout{Target: d.gpu.Target, Format: spec.Format, Cols: spec.Cols}
	g := &gemv{product: product{d, productKey{layout: layout, rows: spec.Rows, vectors: spec.Batch, groups: 1, largestGroup: spec.Batch}}}
	matrices, field := min(spec.WorkingSetBytes/g.matrixBytes(), maxMatrices), "size_mib"
	if matrices <= 1 {
		matrices, field = 1, "rows"
	}
	x := kernels.RandomActivations(spec.Cols, spec.Batch, 1)
	pieces := layout.Activations(x)
	partials, counters := g.scratch()
	buffers, err := d.allocate(field, matrices*g.outputBytes(), matrices*g.matrixBytes(), int64(len(pieces)), partials, counters)
	if err != nil {
		return nil, err
	}
	arg := kernel.Product{Y: buffers[0], Weights: buffers[1], Pieces: buffers[2], Partials: buffers[3], Counters: buffers[4], Gain: 1}
	for range matrices {
		g.args = append(g.args, arg)
		arg.Y, arg.Weights = arg.Y+driver.Address(g.outputBytes()), arg.Weights+driver.Address(g.matrixBytes())
	}
	weights := d.pattern(layout)
	g.reference = kernels.ReferenceGEMV(spec.Format, weights.gguf, spec.Cols, x)
	return g, d.gpu.Run(func(q *driver.Queue) {
		q.Tile(g.args[0].Weights, weights.laidOut, matrices*g.matrixBytes())
		q.Upload(arg.Pieces, pieces)
		q.Fill(arg.Counters, 0, counters)
	})
}

func (g *gemv) outputBytes() int64 { return 4 * int64(g.rows) * int64(g.vectors) }

// pass multiplies every matrix once. The outputs become NaNs first, so that what a trial left cannot pass the check.
func (g *gemv) pass(shape kernel.Shape) (driver.Work, error) {
	launches, err := g.launches(shape, g.args)
	if err == nil {
		err = g.gpu.Run(func(q *driver.Queue) { q.Fill(g.args[0].Y, 0xff, int64(len(g.args))*g.outputBytes()) })
	}
	if err != nil {
		return nil, err
	}
	return g.gpu.Replay(launches)
}

func (g *gemv) verify() error {
	patternRows := g.pattern(g.layout).rows
	for matrix, arg := range g.args {
		y, err := download[float32](g.Device, arg.Y, g.rows*g.vectors)
		firstRow := matrix * g.tiles() * g.layout.TileRows()
		for i := 0; i < len(y) && err == nil; i++ {
			err = g.reference.Check((firstRow+i%g.rows)%patternRows, i/g.rows, y[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
