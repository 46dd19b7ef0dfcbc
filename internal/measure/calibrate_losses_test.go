package measure

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/measure/gpuchild"
	"github.com/tokenroof/tokenroof/kernels"
)

func calibrateWith(t *testing.T, m *Measurer, s *simulation, broken map[string]error) *hardware.Profile {
	s.set(func(c *conditions) { c.gpus, c.broken = cards(1), broken })
	run(m.Calibrate(t.Context(), CalibrationRequest{}))
	return reimported(must(m.Local(t.Context())))
}

// wantRowsLess checks that a table lacks the rows of one format, and no others.
func wantRowsLess(t *testing.T, got, whole []hardware.OperationTime, format string) {
	t.Helper()
	want := slices.DeleteFunc(slices.Clone(whole), func(row hardware.OperationTime) bool { return row.Format == format })
	if len(want) == len(whole) || !slices.Equal(got, want) {
		t.Errorf("without %s, %d of %d rows are left, want %d of the same times", format, len(got), len(whole), len(want))
	}
}

func wantNamed(t *testing.T, p *hardware.Profile, words ...string) {
	t.Helper()
	var all string
	for _, w := range p.Warnings {
		if all += w.Message + "\n"; w.Code != codeKernelFailed {
			t.Errorf("unexpected: %v", w)
		}
	}
	for _, word := range words {
		if !strings.Contains(all, word) {
			t.Errorf("no warning says %q:\n%s", word, all)
		}
	}
}

func TestAKernelThatFailsLosesOnlyItsOwnRows(t *testing.T) {
	simulate(t, func(t *testing.T, m *Measurer, s *simulation) {
		whole, wrong, crash := calibrateWith(t, m, s, nil), kernels.ErrWrongResult, errors.New("error 700")
		p := calibrateWith(t, m, s, map[string]error{
			"copy": wrong, "Q5_K": wrong, "step Q6_K": wrong, "cuda:0 copy": crash, "cuda:0 F16": wrong, "cuda:0 step Q4_K": crash,
		})
		g, formats := p.GPUs[0], len(kernels.Formats())
		if p.CPU.CopyGBps != 0 || p.CPU.TriadGBps == 0 || len(p.CPU.GEMV) != formats-1 || g.CopyGBps != 0 || g.ReadGBps != gpuGBps || len(g.GEMV) != formats-1 {
			t.Errorf("the CPU has %+v and the GPU %+v", p.CPU.GEMV, g.GEMV)
		}
		wantRowsLess(t, p.CPU.Operations, whole.CPU.Operations, "Q6_K")
		wantRowsLess(t, g.Operations, whole.GPUs[0].Operations, "Q4_K")
		wantNamed(t, p, "cpu has no figure for copy; GEMV Q5_K; stream Q6_K", "cuda:0 has no figure for copy; stream Q4_K", "error 700", "GEMV F16")
		if now := s.now(); now.holds != 2 || now.releases != 2 {
			t.Errorf("two calibrations opened the GPU %d times and let it go %d times", now.holds, now.releases)
		}
	})
}

func TestACalibrationDoesWithoutItsReadKernel(t *testing.T) {
	simulate(t, func(t *testing.T, m *Measurer, s *simulation) {
		p := calibrateWith(t, m, s, map[string]error{"read": kernels.ErrWrongResult, "cuda:0 read": kernels.ErrWrongResult})
		wantNamed(t, p, "fastest GEMV", "cuda:0 has no figure for read")
		if p.CPU.ReadGBps != 120 || p.CPU.CoreReadGBps != 0 || p.GPUs[0].ReadGBps != 0 {
			t.Errorf("the CPU reads %g GB/s, a core %g and the GPU %g", p.CPU.ReadGBps, p.CPU.CoreReadGBps, p.GPUs[0].ReadGBps)
		}
		for _, place := range []string{"cpu", "gpu"} {
			if e := estimateOn(p, "quant=Q4_0&placement="+place); e.Basis != hardware.BasisMeasured || !(*e.DecodeTPS > 0) {
				t.Errorf("on the %s, %g tokens/s from a basis that is %s", place, *e.DecodeTPS, e.Basis)
			}
		}
	})
}

func TestAGPUThatHangsKeepsWhatWasMeasuredAndIsTriedNoFurther(t *testing.T) {
	simulate(t, func(t *testing.T, m *Measurer, s *simulation) {
		p := calibrateWith(t, m, s, map[string]error{"cuda:0 " + kernels.Formats()[2].String(): gpuchild.ErrHung})
		wantNamed(t, p, "did not answer", "given up")
		if g := p.GPUs[0]; g.ReadGBps != gpuGBps || len(g.GEMV) != 2 || len(g.Operations) != 0 {
			t.Errorf("got %+v", g)
		}
	})
}

func TestManyWrongOutputsSpareTheOtherRowsButManyFaultsDoNot(t *testing.T) {
	for cause, wantRows := range map[error]bool{kernels.ErrWrongResult: true, errors.New("error 700"): false} {
		simulate(t, func(t *testing.T, m *Measurer, s *simulation) {
			broken := map[string]error{}
			for _, format := range kernels.Formats()[1:9] {
				broken["cuda:0 step "+format.String()] = cause
			}
			table, last := calibrateWith(t, m, s, broken).GPUs[0].Operations, kernels.Formats()[9].String()
			if slices.ContainsFunc(table, func(row hardware.OperationTime) bool { return row.Format == last }) != wantRows {
				t.Errorf("after %v, the table is %v", cause, table)
			}
		})
	}
}

func TestAGPUsTableSuitsItsUnits(t *testing.T) {
	simulate(t, func(t *testing.T, m *Measurer, s *simulation) {
		s.set(func(c *conditions) {
			c.gpus = cards(2)
			c.gpus[0].MatrixCores, c.gpus[0].Multiprocessors, c.gpus[0].MIGProfile = true, 60, "3g.90gb"
			c.gpus[1].Multiprocessors, c.gpus[1].PowerLimitW = 40, new(60.0)
		})
		gpus := run(m.Calibrate(t.Context(), CalibrationRequest{})).GPUs
		for i, want := range [][]int{{1, 4, 16, 64}, {1, 4, 8}} {
			var batches []int
			for _, row := range gpus[i].Operations {
				if row.Format != "Q4_K" {
					continue
				}
				batches = append(batches, row.Batch)
				// Every simulated operation takes a millisecond.
				if ms := row.NS * gpuRows * gpuCols * float64(row.Batch) / 1e6; ms < 0.999 || ms > 1.001 {
					t.Errorf("%+v is %g ms for a matrix", row, ms)
				}
			}
			if !slices.Equal(batches, want) {
				t.Errorf("GPU %d has batches %v, want %v", i, batches, want)
			}
		}
		if slices.ContainsFunc(gpus[0].Operations, func(row hardware.OperationTime) bool { return row.Format == "F32" && row.Batch > 8 }) {
			t.Error("F32 was timed at a batch that takes it several passes")
		}
		if gpus[0].SliceUnits != 60 || gpus[1].SliceUnits != 0 || gpus[1].PowerLimitW != 60 {
			t.Errorf("slices of %d and %d units, and a limit of %g W", gpus[0].SliceUnits, gpus[1].SliceUnits, gpus[1].PowerLimitW)
		}
	})
}
