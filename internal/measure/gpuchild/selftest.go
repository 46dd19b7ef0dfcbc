package gpuchild

import (
	"cmp"
	"context"
	"time"

	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/kernels"
)

// GPUSelftestBatches reach both GEMV kernels of a format, on matrix cores and without them.
var GPUSelftestBatches = []int{1, 2, 4, 8, 16, 32, 64}

// SelftestSpec describes a self-test. Its zero value is valid.
type SelftestSpec struct {
	Devices         []string // GPUs; default: all
	Rows, Cols      int      // default 28672 x 8192; Cols is a multiple of 256
	Batches         []int    // default GPUSelftestBatches
	WorkingSetBytes int64    // default 1 GiB
	kernels.Timing           // the budget is for each row; default 200 ms
}

// SelftestRow is one kernel on one device.
type SelftestRow struct {
	Device string `json:"device"`
	Kernel string `json:"kernel"` // read, write, copy, triad or gemv
	Format string `json:"format"` // this and the next three are for gemv only
	Rows   int    `json:"rows"`
	Cols   int    `json:"cols"`
	Batch  int    `json:"batch"`

	Status      Status            `json:"status"`
	Error       string            `json:"error"`
	GBps        float64           `json:"gbps"`
	ShareOfRead float64           `json:"share_of_read"` // gbps over the device's read rate
	GFLOPS      float64           `json:"gflops"`
	Spread      float64           `json:"spread"`
	ISA         string            `json:"isa"`
	StandIn     bool              `json:"stand_in"`
	Warnings    []finding.Finding `json:"warnings"`
	SizeMiB     float64           `json:"size_mib,omitempty"`
	Variant     string            `json:"variant,omitempty"`
}

// Selftest checks and times every kernel on every GPU. With no GPU it has no rows.
func (r Runner) Selftest(ctx context.Context, spec SelftestSpec) ([]SelftestRow, error) {
	rows := []SelftestRow{}
	names, err := r.names(ctx, spec.Devices)
	if err != nil {
		return rows, err
	}
	for i, name := range names {
		part := spec
		if spec.Progress != nil {
			part.Progress = func(done float64) { spec.Progress((float64(i) + done) / float64(len(names))) }
		}
		var s session
		more, err := SelftestDevice(ctx, name, device{name, r.grace(), &s}, part)
		s.stop()
		rows = append(rows, more...)
		if err != nil {
			return rows, err
		}
	}
	return rows, nil
}

// SelftestDevice is Selftest for one device of any kind, the CPU included. A
// kernel that fails says so in its row. After a hang the rest are skipped,
// since each would wait out its own deadline.
func SelftestDevice(ctx context.Context, name string, d kernels.Device, spec SelftestSpec) ([]SelftestRow, error) {
	cases, err := spec.cases(d)
	if err != nil {
		return nil, err
	}
	var rows []SelftestRow
	hung := false
	for _, c := range cases {
		row := c.row
		row.Device, row.Warnings = name, []finding.Finding{}
		if hung {
			row.Status, row.Error = StatusSkipped, "an earlier kernel hung on this device"
		} else {
			row.record(c.run(ctx))
			hung = row.Status == StatusHung
		}
		if ctx.Err() != nil {
			return rows, ctx.Err()
		}
		rows = append(rows, row)
		if read := rows[0].GBps; read > 0 {
			rows[len(rows)-1].ShareOfRead = row.GBps / read
		}
		report(spec.Progress, len(rows), len(cases))
	}
	return rows, nil
}

func (row *SelftestRow) record(result kernels.Result, err error) {
	if row.Status, row.Error = outcome(err); err == nil {
		row.GBps, row.GFLOPS, row.Spread, row.ISA = result.GBps, result.GFLOPS, result.Spread, result.ISA
		row.StandIn, row.Warnings = IsStandIn(result), append(row.Warnings, result.Warnings...)
		row.SizeMiB, row.Variant = float64(result.WorkingSetBytes)/(1<<20), result.Variant
	}
}

type selftestCase struct {
	row SelftestRow
	run func(context.Context) (kernels.Result, error)
}

// cases lists the read kernel first.
func (s SelftestSpec) cases(d kernels.Device) ([]selftestCase, error) {
	timing := kernels.Timing{Budget: cmp.Or(s.Budget, 200*time.Millisecond)}
	var cases []selftestCase
	for _, kernel := range []kernels.Kernel{kernels.Read, kernels.Write, kernels.Copy, kernels.Triad} {
		spec := kernels.BandwidthSpec{Kernel: kernel, WorkingSetBytes: s.WorkingSetBytes, Timing: timing}
		cases = append(cases, selftestCase{
			SelftestRow{Kernel: string(kernel)},
			func(ctx context.Context) (kernels.Result, error) { return d.Bandwidth(ctx, spec) },
		})
	}
	if len(s.Batches) == 0 {
		s.Batches = GPUSelftestBatches
	}
	for _, format := range kernels.Formats() {
		for _, batch := range s.Batches {
			spec, err := kernels.GEMVSpec{
				Format: format, Rows: cmp.Or(s.Rows, hardware.TimedGPURows), Cols: cmp.Or(s.Cols, hardware.TimedGPUCols), Batch: batch,
				WorkingSetBytes: s.WorkingSetBytes, Timing: timing,
			}.Resolve()
			if err != nil {
				return nil, err
			}
			cases = append(cases, selftestCase{
				SelftestRow{Kernel: "gemv", Format: format.String(), Rows: spec.Rows, Cols: spec.Cols, Batch: spec.Batch},
				func(ctx context.Context) (kernels.Result, error) { return d.GEMV(ctx, spec) },
			})
		}
	}
	return cases, nil
}
