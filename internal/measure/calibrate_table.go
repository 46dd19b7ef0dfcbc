package measure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/stats"
	"github.com/tokenroof/tokenroof/kernels"
)

// The grid. All formats run on all threads, and Q4_K alone on fewer.
var (
	tableBatches = []int{1, 4, arithmeticBatch}
	tableDepths  = []int{512, 8192}
)

const (
	tableCols    = 2048
	tableRowTile = 16
	// A thread's share of a matrix from memory, and of one that stays in its own cache.
	streamedBytes = 4 * mib
	cachedBytes   = 384 << 10
	promptDepth   = 1024

	// A shared host's speed swings from second to second, so the table is gone through
	// several times, if the budget leaves so much for each round.
	mostTableRounds = 5
	roundBudget     = 100 * time.Millisecond
	// No round starts that would end later than so many rates' budgets after the calibration's
	// start: 27 s by default. A host with more counts of threads gets twice that.
	lastRoundEnds = 54
	// A round's samples of the chain from memory take a part of the budget of a rate, and those of one in cache a smaller one.
	streamDivisor = 4
	cachedDivisor = 50
)

// A timedChain gives some rows of the table, one for each of its entries.
type timedChain struct {
	chain.Chain
	budget time.Duration
	rows   []hardware.OperationTime
	units  []float64 // of each row in a pass
	// baseline is set when a last entry times what its one row costs however small it is.
	baseline bool
}

// add makes a row of operations that have so many weights, activations or cached elements in all.
func (c *timedChain) add(row hardware.OperationTime, units int, list ...chain.Op) {
	for _, op := range list {
		op.Entry = len(c.rows)
		c.Ops = append(c.Ops, op)
	}
	row.Threads = c.Threads
	c.rows, c.units = append(c.rows, row), append(c.units, float64(units)*float64(row.Batch))
}

// tablePlan has the chains of each count of threads.
type tablePlan struct {
	probe
	byThreads [][]timedChain
}

func (m *Measurer) planTable(t *target) (tablePlan, error) {
	p, all := tablePlan{probe: probe{m: m, target: t, field: "size_mib"}}, len(t.place.CPUs)
	for _, threads := range slices.Compact([]int{1, max(1, all/4), max(1, all/2), all}) {
		formats, caches := []kernels.Format{kernels.Q4K}, []kernels.Format{kernels.F16}
		if threads == all {
			formats = kernels.Formats()
		}
		if threads == 1 || threads == all {
			caches = append(caches, kernels.Q8_0)
		}
		chains := append([]timedChain{fromMemory(t, threads, formats, caches)}, inCache(t, threads, formats)...)
		for _, c := range chains {
			need, err := t.cpu.Chains().Need(c.Chain)
			if err != nil {
				return p, err
			}
			p.need = max(p.need, need.Bytes())
		}
		p.byThreads = append(p.byThreads, chains)
	}
	return p, p.fit()
}

func matrixOf(format kernels.Format, threads, tokens int, bytesEach int64) chain.Op {
	tiles := max(1, int(bytesEach)/format.RowBytes(tableCols)/tableRowTile)
	return chain.Op{Kind: chain.Product, Format: format, Tokens: tokens, Rows: threads * tiles * tableRowTile, Cols: tableCols}
}

// attentionOf has a KV head for each thread.
func attentionOf(cache kernels.Format, threads, tokens, depth int) (row hardware.OperationTime, units int, op chain.Op) {
	const dim = hardware.TimedHeadElements / 2
	op = chain.Op{
		Kind: chain.Attention, Tokens: tokens, Sequences: 1, Rows: depth, Quantised: cache != kernels.F16,
		Heads: threads * hardware.TimedGroup, KVHeads: threads, KeyDim: dim, ValueDim: dim,
	}
	row = hardware.OperationTime{Kind: hardware.TimedAttention, Format: cache.String(), Batch: tokens, Depth: depth}
	return row, depth * op.Heads * hardware.TimedHeadElements, op
}

func pointwisePasses(tokens, cols int) (passes []chain.Op) {
	for _, kind := range []chain.Kind{chain.Norm, chain.Activation, chain.Sum} {
		passes = append(passes, chain.Op{Kind: kind, Tokens: tokens, Cols: cols})
	}
	return passes
}

// fromMemory shares the working set out among the rows, so that each pushes the others out of the caches.
func fromMemory(t *target, threads int, formats, caches []kernels.Format) timedChain {
	c := timedChain{Chain: chain.Chain{Threads: threads}, budget: t.budget / streamDivisor}
	bytesEach := t.workingSet / int64(threads*(len(formats)+len(caches)*len(tableDepths)))
	for _, format := range formats {
		count := max(1, bytesEach/streamedBytes)
		op := matrixOf(format, threads, 1, bytesEach/count)
		c.add(hardware.OperationTime{Kind: hardware.TimedStream, Format: format.String(), Batch: 1},
			int(count)*op.Rows*op.Cols, slices.Repeat([]chain.Op{op}, int(count))...)
	}
	for _, cache := range caches {
		for _, depth := range tableDepths {
			row, units, op := attentionOf(cache, threads, 1, depth)
			count := max(1, int(bytesEach)/depth/cache.RowBytes(hardware.TimedHeadElements))
			c.add(row, count*units, slices.Repeat([]chain.Op{op}, count)...)
		}
	}
	return c
}

// inCache has a chain for each row that times arithmetic alone.
func inCache(t *target, threads int, formats []kernels.Format) (chains []timedChain) {
	alone := func(row hardware.OperationTime, units int, list ...chain.Op) *timedChain {
		c := timedChain{Chain: chain.Chain{Threads: threads}, budget: t.budget / cachedDivisor}
		c.add(row, units, list...)
		chains = append(chains, c)
		return &chains[len(chains)-1]
	}
	for _, batch := range tableBatches {
		for _, format := range formats {
			op := matrixOf(format, threads, batch, cachedBytes)
			// A matrix that fits the cache is so small that barriers would count, so the least one's time is taken off.
			least := matrixOf(format, threads, batch, 0)
			c := alone(hardware.OperationTime{Kind: hardware.TimedProduct, Format: format.String(), Batch: batch}, (op.Rows-least.Rows)*op.Cols, op)
			least.Entry = 1
			c.Ops, c.baseline = append(c.Ops, least), true
		}
	}
	for _, batch := range []int{1, arithmeticBatch} {
		passes := pointwisePasses(batch, cpuDimension)
		alone(hardware.OperationTime{Kind: hardware.TimedPointwise, Batch: batch}, len(passes)*cpuDimension, passes...)
	}
	alone(attentionOf(kernels.F16, threads, arithmeticBatch, promptDepth))
	return chains
}

// run gives each row the lower quartile of its rounds, as other work only ever lengthens a time.
func (p tablePlan) run(ctx context.Context, start time.Time, lost *losses, progress Progress) (table []hardware.OperationTime, err error) {
	if err := p.fit(); err != nil {
		return nil, err
	}
	p.m.allocated.Store(p.need)
	defer p.m.allocated.Store(0)
	rounds := min(max(1, int(p.target.budget/roundBudget)), mostTableRounds)
	times := map[hardware.OperationTime][]float64{}
	deadline := start.Add(lastRoundEnds * p.target.budget * time.Duration(max(1, len(p.byThreads)/2)))
	for round := range rounds {
		before := time.Now()
		for i, chains := range p.byThreads {
			progress.part(round, rounds).part(i, len(p.byThreads)).labelled(fmt.Sprintf("cpu operations on %d threads", chains[0].Threads))
			if err := p.timeChains(ctx, chains, lost, times); err != nil {
				return nil, err
			}
		}
		if time.Until(deadline) < time.Since(before) {
			break
		}
	}
	for _, c := range slices.Concat(p.byThreads...) {
		for _, row := range c.rows {
			row.NS = stats.Quantile(times[row], 0.25)
			table = append(table, row)
		}
	}
	return table, nil
}

// timeChains has a runner of its own, so that one count of threads holds memory at a time.
func (p tablePlan) timeChains(ctx context.Context, chains []timedChain, lost *losses, times map[hardware.OperationTime][]float64) error {
	runner, err := p.target.cpu.Chains().Open(ctx)
	if err != nil {
		return err
	}
	defer runner.Close()
	for i := range chains {
		c := &chains[i]
		err := c.time(runner, times)
		if errors.Is(err, kernels.ErrWrongResult) {
			err = c.timeSoundRows(ctx, runner, lost, times)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *timedChain) time(runner chain.Runner, times map[hardware.OperationTime][]float64) error {
	if len(c.rows) == 0 {
		return nil
	}
	samples, err := runner.Run(c.Chain, kernels.Timing{Budget: c.budget})
	if err != nil {
		return err
	}
	for entry, row := range c.rows {
		times[row] = append(times[row], c.seconds(samples, entry)*1e9/c.units[entry])
	}
	return nil
}

// timeSoundRows follows a wrong output. It runs each row alone to find those at
// fault, takes them out of the chain, and times the others together.
func (c *timedChain) timeSoundRows(ctx context.Context, runner chain.Runner, lost *losses, times map[hardware.OperationTime][]float64) error {
	sound := timedChain{Chain: chain.Chain{Threads: c.Threads}, budget: c.budget}
	for entry, row := range c.rows {
		own := slices.DeleteFunc(slices.Clone(c.Ops), func(op chain.Op) bool { return op.Entry != entry && !c.baseline })
		alone := timedChain{Chain: chain.Chain{Threads: c.Threads}}
		alone.add(row, 0, own...)
		if err := lost.try(ctx, rowName(row), func() error {
			_, err := runner.Run(alone.Chain, kernels.Timing{Budget: time.Nanosecond})
			if err == nil {
				sound.add(row, int(c.units[entry])/row.Batch, own...)
			}
			return err
		}); err != nil {
			return err
		}
	}
	if len(sound.rows) == len(c.rows) {
		// An error that comes and goes is the machine's, and no one kernel's.
		return fmt.Errorf("%w, though not when each operation ran again; test the memory and the cooling", kernels.ErrWrongResult)
	}
	*c = sound
	return c.time(runner, times)
}

func (c *timedChain) seconds(samples [][]float64, entry int) float64 {
	const leastShare = 0.1 // keeps a disturbed baseline from taking all of the time
	seconds := make([]float64, len(samples))
	for i, sample := range samples {
		if seconds[i] = sample[entry]; c.baseline {
			seconds[i] = max(sample[entry]-sample[entry+1], leastShare*sample[entry])
		}
	}
	return stats.Median(seconds)
}
