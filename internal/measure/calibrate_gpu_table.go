package measure

import (
	"context"
	"slices"

	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/kernels"
)

// A GPU's grid.
var (
	tiledBatches        = []int{4, 16, 64}
	vectorBatches       = []int{4, hardware.TimedGPUVectorBatch}
	gpuDepths           = []int{1024, 8192}
	gpuPointwiseBatches = []int{1, 512}
)

const (
	// A row's samples take a part of the budget of a rate.
	gpuRowDivisor = 4
	// mostGPURepeats bounds the operations of a row, whatever the working set.
	mostGPURepeats = 64
	// pointwiseRepeats makes the start of a graph count for little beside its kernels.
	pointwiseRepeats = 16
)

// gpuChains has a chain for each row, so that one that fails takes no other with it.
// A GPU's cache holds no matrix that would fill its units, so every product comes from memory.
func gpuChains(t *target) (chains []timedChain) {
	add := func(row hardware.OperationTime, repeats, units int, list ...chain.Op) {
		c := timedChain{budget: t.budget / gpuRowDivisor}
		c.add(row, repeats*units, slices.Repeat(list, repeats)...)
		chains = append(chains, c)
	}
	filling := func(bytes int) int { return int(min(max(1, t.workingSet/int64(bytes)), mostGPURepeats)) }
	batches := vectorBatches
	if t.gpu.MatrixCores {
		batches = tiledBatches
	}
	for _, format := range kernels.Formats() {
		shape := t.calibrationShape(format)
		for _, batch := range append([]int{1}, batches...) {
			if format == kernels.F32 && batch > hardware.TimedGPUVectorBatch {
				continue // it has no tiles on any card, so its further passes would count against a healthy one
			}
			row := hardware.OperationTime{Kind: hardware.TimedProduct, Format: format.String(), Batch: batch}
			if batch == 1 {
				row.Kind = hardware.TimedStream
			}
			add(row, filling(shape.Rows*format.RowBytes(shape.Cols)), shape.Rows*shape.Cols,
				chain.Op{Kind: chain.Product, Format: format, Tokens: batch, Rows: shape.Rows, Cols: shape.Cols})
		}
	}
	for _, cache := range []kernels.Format{kernels.F16, kernels.Q8_0} {
		for _, depth := range gpuDepths {
			const sequences = hardware.TimedGPUSequences
			row, units, op := attentionOf(cache, hardware.TimedGPUKVHeads, 1, depth)
			op.Tokens, op.Sequences = sequences, sequences
			if bytes := sequences * depth * op.KVHeads * cache.RowBytes(hardware.TimedHeadElements); int64(bytes) <= t.workingSet {
				add(row, filling(bytes), sequences*units, op)
			}
		}
	}
	for _, batch := range gpuPointwiseBatches {
		passes := pointwisePasses(batch, hardware.TimedGPUCols)
		add(hardware.OperationTime{Kind: hardware.TimedPointwise, Batch: batch}, pointwiseRepeats, len(passes)*hardware.TimedGPUCols, passes...)
	}
	return chains
}

func gpuTable(ctx context.Context, t *target, device chain.Device, lost *losses, progress Progress) (table []hardware.OperationTime, err error) {
	runner, err := device.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer runner.Close()
	chains := gpuChains(t)
	for i, c := range chains {
		row := c.rows[0]
		timing := kernels.Timing{Budget: c.budget, Progress: progress.part(i, len(chains)).labelled(t.name + " " + rowName(row))}
		if err := lost.try(ctx, rowName(row), func() error {
			samples, err := runner.Run(c.Chain, timing)
			if err == nil {
				row.NS = c.seconds(samples, 0) * 1e9 / c.units[0]
				table = append(table, row)
			}
			return err
		}); err != nil {
			return nil, err
		}
	}
	return table, nil
}
