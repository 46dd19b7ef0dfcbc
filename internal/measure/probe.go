package measure

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"go.opentelemetry.io/otel/attribute"

	"github.com/tokenroof/tokenroof/gpu"
	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/measure/placement"
	"github.com/tokenroof/tokenroof/internal/store"
	"github.com/tokenroof/tokenroof/internal/topology"
	"github.com/tokenroof/tokenroof/kernels"
)

// probe is one rate, checked and ready to be measured.
type probe struct {
	m      *Measurer
	target *target
	label  string
	need   int64  // bytes that it will allocate
	field  string // what to lower when there are not so many
}

type bandwidthProbe struct {
	probe
	spec kernels.BandwidthSpec
}

type gemvProbe struct {
	probe
	spec kernels.GEMVSpec
}

func (m *Measurer) bandwidthProbe(t *target, kernel kernels.Kernel) (p bandwidthProbe, err error) {
	p.spec, err = kernels.BandwidthSpec{Kernel: kernel, WorkingSetBytes: t.workingSet, Timing: kernels.Timing{Budget: t.budget}}.Resolve()
	if err != nil {
		return p, err
	}
	p.probe = probe{m, t, fmt.Sprintf("%s %s", t.name, p.spec.Kernel), p.spec.WorkingSetBytes, "size_mib"}
	if t.cpu != nil {
		if p.need, err = t.cpu.BandwidthBytes(p.spec); err != nil {
			return p, err
		}
	}
	return p, p.fit()
}

// gemvProbe takes the format, shape and batch from spec, and the rest from the target.
func (m *Measurer) gemvProbe(t *target, spec kernels.GEMVSpec) (p gemvProbe, err error) {
	spec.WorkingSetBytes, spec.Budget = t.workingSet, t.budget
	if t.cpu == nil && spec.Rows == 0 && spec.Cols == 0 {
		spec.Rows, spec.Cols = gpuRows, gpuCols
	}
	if p.spec, err = spec.Resolve(); err != nil {
		return p, err
	}
	label := fmt.Sprintf("%s GEMV %s, batch %d", t.name, p.spec.Format, p.spec.Batch)
	p.probe = probe{m, t, label, int64(p.spec.Matrices()) * p.spec.MatrixBytes(), "size_mib"}
	if p.spec.MatrixBytes() > p.spec.WorkingSetBytes {
		p.field = "rows"
	}
	if t.cpu != nil {
		if p.need, err = t.cpu.GEMVBytes(p.spec); err != nil {
			return p, err
		}
	}
	return p, p.fit()
}

// A GPU's default matrix.
const (
	gpuRows = hardware.TimedGPURows
	gpuCols = hardware.TimedGPUCols
)

// fit checks the memory. What a GPU has free is for its child process to find
// out, but an integrated one takes the host's.
func (p probe) fit() error {
	t := p.target
	switch {
	case t.cpu != nil:
		return p.m.fit(t.place, p.need, p.field)
	case t.gpu.MemoryBytes > 0 && p.need > t.gpu.MemoryBytes:
		return fault.Impossible(p.field, "the measurement needs %s, but %s has %s in all; lower it",
			humanize.IBytes(uint64(p.need)), t.name, humanize.IBytes(uint64(t.gpu.MemoryBytes)))
	case t.gpu.Integrated:
		return p.m.fit(placement.Placement{}, p.need, p.field)
	}
	return nil
}

func (p bandwidthProbe) run(ctx context.Context, source store.Source, progress Progress) (BandwidthResult, error) {
	p.spec.Progress = progress.labelled(p.label)
	result, err := p.measure(ctx, source, func(ctx context.Context) (kernels.Result, error) {
		return p.target.device.Bandwidth(ctx, p.spec)
	})
	return BandwidthResult{Kernel: string(p.spec.Kernel), Result: result}, err
}

func (p gemvProbe) run(ctx context.Context, source store.Source, progress Progress) (GEMVResult, error) {
	p.spec.Progress = progress.labelled(p.label)
	result, err := p.measure(ctx, source, func(ctx context.Context) (kernels.Result, error) {
		return p.target.device.GEMV(ctx, p.spec)
	})
	return GEMVResult{
		Format: p.spec.Format.String(), Rows: p.spec.Rows, Cols: p.spec.Cols, Batch: p.spec.Batch,
		GFLOPS: p.spec.GFLOPS(result.GBps), Result: result,
	}, err
}

// measure checks the memory again, since the wait in the queue may have been
// long, and then runs a kernel while watching what else the host does.
func (p probe) measure(ctx context.Context, source store.Source, kernel func(context.Context) (kernels.Result, error)) (store.Result, error) {
	if err := p.fit(); err != nil {
		return store.Result{}, err
	}
	t := p.target
	if t.cpu != nil {
		p.m.allocated.Store(p.need)
		defer p.m.allocated.Store(0)
	}
	start, load := time.Now(), p.m.host.watchLoad()
	var result kernels.Result
	if err := traced(ctx, "kernel run", func(ctx context.Context) (err error) {
		result, err = kernel(ctx)
		return err
	}, attribute.String("tokenroof.kernel", p.label), attribute.Int64("tokenroof.allocated_bytes", p.need)); err != nil {
		return store.Result{}, err
	}
	if t.cpu == nil {
		return t.describe(result, source), nil
	}
	// Steady work beside a measurement lowers every sample alike, so the spread cannot show it.
	if others := load(); time.Since(start) >= minLoadWindow && others > busyLoad(t.topology) {
		result.Warn(codeHostBusy, "other processes kept %.1f CPUs busy meanwhile, so the rate may be low; stop them and measure again", others)
	}
	if result.WorkingSetBytes < minCacheMultiple*t.place.CacheBytes*9/10 { // whole matrices fall a little short
		result.Warn(gpu.WarnCached, "the working set of %s is small beside %s of last-level cache, so the rate is in part the cache's; leave out size_mib to measure memory",
			humanize.IBytes(uint64(result.WorkingSetBytes)), humanize.IBytes(uint64(t.place.CacheBytes)))
	}
	return t.describe(result, source), nil
}

// minLoadWindow is the shortest time over which the kernel's 10 ms ticks tell the load.
const minLoadWindow = 250 * time.Millisecond

// busyLoad is how many CPUs' worth of other work makes a host busy.
func busyLoad(t *topology.Topology) float64 { return max(0.25, 0.05*float64(t.Cores)) }

func (t *target) describe(r kernels.Result, source store.Source) store.Result {
	stamp := newStamp()
	described := store.Result{
		ID: stamp.ID, MeasuredAt: stamp.MeasuredAt, Device: t.name, Source: source,
		GBps: r.GBps, MinGBps: r.MinGBps, MaxGBps: r.MaxGBps, Spread: r.Spread, Samples: r.Samples,
		Noisy: finding.Has(r.Warnings, kernels.WarnNoisy) || finding.Has(r.Warnings, codeHostBusy),
		ISA:   r.ISA, Variant: r.Variant, SizeMiB: math.Round(float64(r.WorkingSetBytes)/mib*1000) / 1000,
		Threads: r.Threads, CPUs: append([]int{}, t.place.CPUs...),
		NUMANode: t.place.NUMANode, L3Domain: t.place.L3Domain, Memory: string(t.place.Memory),
		Pages: append([]kernels.NodeShare{}, r.Pages...), HugePageShare: r.HugePageShare,
		Warnings: append([]finding.Finding{}, r.Warnings...),
	}
	slices.Sort(described.CPUs)
	if t.place.Memory == placement.Remote || t.place.Memory == placement.Bound {
		described.MemoryNode = &t.place.MemoryNodes()[0]
	}
	return described
}

// record adds results to the history, but for those of a stand-in for a GPU.
func (m *Measurer) record(ctx context.Context, bandwidth []BandwidthResult, gemv []GEMVResult) error {
	return m.store.Record(ctx,
		slices.DeleteFunc(slices.Clone(bandwidth), func(r BandwidthResult) bool { return finding.Has(r.Warnings, gpu.WarnStandIn) }),
		slices.DeleteFunc(slices.Clone(gemv), func(r GEMVResult) bool { return finding.Has(r.Warnings, gpu.WarnStandIn) }))
}
