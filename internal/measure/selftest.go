package measure

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tokenroof/tokenroof/gpu"
	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/measure/gpuchild"
	"github.com/tokenroof/tokenroof/kernels"
)

const selftestBudget = 200 * time.Millisecond

// cpuSelftestBatches take the kernels for one vector and for several.
var cpuSelftestBatches = []int{1, 8}

// selftestPart is the self-test of one device.
type selftestPart struct {
	target *target
	plan   devicePlan // only to check the shape and the memory
	spec   gpuchild.SelftestSpec
}

// Selftest admits a run of every kernel on every device. A kernel that fails
// says so in its row, and the others still run.
func (m *Measurer) Selftest(ctx context.Context, req SelftestRequest) (*Task[Selftest], error) {
	inventory, err := m.discover(ctx, forDisplay)
	if err != nil {
		return nil, err
	}
	devices, err := selftestDevices(inventory, req.Devices)
	if err != nil {
		return nil, err
	}
	parts, err := each(devices, func(device string) (selftestPart, error) { return m.planSelftest(ctx, device, req) })
	if err != nil {
		return nil, err
	}
	rows := 0
	for _, part := range parts {
		rows += len(allKernels) + len(kernels.Formats())*len(part.spec.Batches)
	}
	if err := limitTotal(rows, parts[0].spec.Budget); err != nil {
		return nil, err
	}
	return admit(m, "selftest", func(ctx context.Context, progress Progress) (Selftest, error) {
		result := Selftest{Findings: append([]finding.Finding{}, inventory.Warnings...)}
		for i, part := range parts {
			part.spec.Progress = progress.part(i, len(parts)).labelled(part.target.name + " self-test")
			if err := traced(ctx, "kernel run", func(ctx context.Context) error {
				rows, err := m.runSelftest(ctx, part)
				result.Rows = append(result.Rows, rows...)
				return err
			}); err != nil {
				return result, err
			}
		}
		result.Stamp = newStamp()
		result.Passed = !slices.ContainsFunc(result.Rows, func(r gpuchild.SelftestRow) bool { return r.Status != gpuchild.StatusOK })
		return result, nil
	})
}

func selftestDevices(inventory gpu.Inventory, names []string) ([]string, error) {
	gpuNames := slices.DeleteFunc(slices.Clone(names), isCPU)
	if len(names) > 0 && len(gpuNames) == 0 {
		return []string{deviceCPU}, nil
	}
	gpus, err := chooseGPUs(inventory, gpuNames)
	if len(names) > 0 && len(gpuNames) == len(names) {
		return gpus, err
	}
	return append([]string{deviceCPU}, gpus...), err
}

func (m *Measurer) planSelftest(ctx context.Context, device string, req SelftestRequest) (part selftestPart, err error) {
	t, err := m.target(ctx, Setup{Device: device, SizeMiB: req.SizeMiB, DurationS: req.DurationS}, selftestBudget)
	if err != nil {
		return part, err
	}
	part.target = t
	part.spec = gpuchild.SelftestSpec{
		Devices: []string{device}, Rows: cmp.Or(req.Rows, gpuRows), Cols: cmp.Or(req.Cols, gpuCols),
		Batches: gpuchild.GPUSelftestBatches, WorkingSetBytes: t.workingSet, Timing: kernels.Timing{Budget: t.budget},
	}
	if t.cpu != nil {
		part.spec.Rows, part.spec.Cols, part.spec.Batches = cmp.Or(req.Rows, cpuDimension), cmp.Or(req.Cols, cpuDimension), cpuSelftestBatches
	}
	part.plan, err = m.planDevice(t, func(f kernels.Format) kernels.GEMVSpec {
		return kernels.GEMVSpec{Format: f, Rows: part.spec.Rows, Cols: part.spec.Cols, Batch: slices.Max(part.spec.Batches)}
	})
	return part, err
}

func (m *Measurer) runSelftest(ctx context.Context, part selftestPart) ([]gpuchild.SelftestRow, error) {
	for _, p := range part.plan.gemv {
		if err := p.fit(); err != nil {
			return nil, err
		}
	}
	if part.target.cpu == nil {
		return m.gpus.Selftest(ctx, part.spec)
	}
	return gpuchild.SelftestDevice(ctx, deviceCPU, part.target.cpu, part.spec)
}
