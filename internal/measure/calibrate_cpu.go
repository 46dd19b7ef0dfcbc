package measure

import (
	"context"
	"fmt"
	"time"

	"github.com/tokenroof/tokenroof/cpu"
	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/kernels"
)

const (
	cpuDimension = 4096 // rows and columns of the calibration's matrices
	// arithmeticBatch is large enough for arithmetic alone to bound a GEMV.
	arithmeticBatch = 32
	// Rates that stay in the cache settle in a part of the time that memory takes.
	inCacheDivisor = 4
)

type cpuPlan struct {
	devicePlan
	target       *target
	fewerThreads []bandwidthProbe
	table        tablePlan
}

func (m *Measurer) planCPU(ctx context.Context, setup Setup) (plan cpuPlan, err error) {
	setup.retune = true
	if plan.target, err = m.target(ctx, setup, calibrationBudget); err != nil {
		return plan, err
	}
	if plan.devicePlan, err = m.planDevice(plan.target, plan.target.calibrationShape); err != nil {
		return plan, err
	}
	if plan.table, err = m.planTable(plan.target); err != nil {
		return plan, err
	}
	counts := countsUpTo(len(plan.target.place.CPUs))
	plan.fewerThreads, err = each(counts[:len(counts)-1], func(threads int) (bandwidthProbe, error) {
		setup.Threads = threads
		return m.prepareBandwidth(ctx, BandwidthRequest{Setup: setup}, calibrationBudget)
	})
	return plan, err
}

func (c *calibration) measureCPU(ctx context.Context, progress Progress) (*hardware.CPUMeasurement, error) {
	const ratesShare = 0.7
	start := time.Now()
	lost := &losses{device: deviceCPU}
	defer func() { c.findings = append(c.findings, lost.findings()...) }()
	result, err := c.measureRates(ctx, lost, progress.between(0, ratesShare))
	// Portable Go is so far from an engine's kernels that its times tell nothing of them.
	if err != nil || result.ISA == string(cpu.Portable) {
		return result, err
	}
	return result, traced(ctx, "kernel run", func(ctx context.Context) (err error) {
		result.Operations, err = c.cpuPlan.table.run(ctx, start, lost, progress.between(ratesShare, 1))
		return err
	})
}

func (c *calibration) measureRates(ctx context.Context, lost *losses, progress Progress) (*hardware.CPUMeasurement, error) {
	plan := c.cpuPlan
	// In units of one rate from memory; those in cache take about two together.
	common := float64(len(plan.bandwidth) + len(plan.gemv))
	fromMemory := common + float64(len(plan.fewerThreads))
	total := fromMemory + 2

	rates, err := c.measureDevice(ctx, plan.devicePlan, lost, progress.between(0, common/total))
	if err != nil {
		return nil, err
	}
	read := rates.reading()
	result := &hardware.CPUMeasurement{
		ISA: read.ISA, ReadVariant: rates.of(kernels.Read).Variant, Threads: read.Threads, Noisy: rates.noisy(), GEMV: rates.formats(),
		ReadGBps: read.GBps, WriteGBps: rates.of(kernels.Write).GBps, CopyGBps: rates.of(kernels.Copy).GBps, TriadGBps: rates.of(kernels.Triad).GBps,
	}
	if rates.of(kernels.Read).GBps == 0 {
		c.findings = append(c.findings, finding.New(codeKernelFailed, "a profile needs the cpu's read_gbps, so it holds the fastest GEMV's rate"))
	}
	for i, p := range plan.fewerThreads {
		if err := lost.try(ctx, fmt.Sprintf("read, threads %d", len(p.target.place.CPUs)), func() error {
			return c.readOnFewer(ctx, p, progress.between(common/total, fromMemory/total).part(i, len(plan.fewerThreads)), result)
		}); err != nil {
			return nil, err
		}
	}
	result.ReadByThreads = append(result.ReadByThreads, hardware.ThreadRate{Threads: read.Threads, GBps: read.GBps})
	if first := result.ReadByThreads[0]; first.Threads == 1 {
		result.CoreReadGBps = first.GBps
	}

	return result, traced(ctx, "kernel run", func(ctx context.Context) error {
		return measureCores(ctx, plan.target, lost, progress.between(fromMemory/total, 1), result)
	})
}

func (c *calibration) readOnFewer(ctx context.Context, p bandwidthProbe, progress Progress, result *hardware.CPUMeasurement) error {
	r, err := c.runBandwidth(ctx, p, progress)
	if err != nil {
		return err
	}
	result.ReadByThreads = append(result.ReadByThreads, hardware.ThreadRate{Threads: r.Threads, GBps: r.GBps})
	if r.Noisy && !result.Noisy {
		result.Noisy = true
		c.note(r.Result)
	}
	return nil
}

// measureCores finds what the cores can do when memory is no limit.
func measureCores(ctx context.Context, t *target, lost *losses, progress Progress, result *hardware.CPUMeasurement) error {
	steps := len(result.GEMV) + 2
	timing := func(step int, label string) kernels.Timing {
		return kernels.Timing{Budget: t.budget / inCacheDivisor, Progress: progress.part(step, steps).labelled(label)}
	}
	inCache := func(step int, format kernels.Format, batch int, keep func(kernels.Result)) error {
		row := fmt.Sprintf("GEMV %s in cache, batch %d", format, batch)
		return lost.try(ctx, row, func() error {
			r, err := t.cpu.InCacheGEMV(ctx, format, batch, timing(step, "cpu "+row))
			if err == nil {
				keep(r)
			}
			return err
		})
	}
	for i, rate := range result.GEMV {
		if err := inCache(i, kernels.Format(rate.Format), 1, func(r kernels.Result) { result.GEMV[i].CachedCoreGBps = r.GBps / float64(r.Threads) }); err != nil {
			return err
		}
	}
	// A rate from memory may have come from narrower vectors than the cores have.
	if err := inCache(steps-2, kernels.Q4K, arithmeticBatch, func(r kernels.Result) { result.ISA, result.BatchGFLOPS = r.ISA, r.GFLOPS }); err != nil {
		return err
	}
	barrier, err := t.cpu.BarrierLatency(ctx, timing(steps-1, "cpu barrier"))
	result.BarrierUS = float64(barrier.Median) / float64(time.Microsecond)
	return err
}
