package measure

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/store"
	"github.com/tokenroof/tokenroof/kernels"
)

// memoryBoundShare is the part of the read rate that a GEMV keeps while memory
// is what limits it.
const memoryBoundShare = 0.8

// GEMVSweep admits a series of GEMV rates that differ in batch or format.
func (m *Measurer) GEMVSweep(ctx context.Context, req GEMVSweepRequest) (*Task[GEMVSweep], error) {
	by, err := parseBy(req.By, ByBatch, ByBatch, ByFormat)
	if err != nil {
		return nil, err
	}
	t, err := m.target(ctx, req.Setup, sweepBudget)
	if err != nil {
		return nil, err
	}
	specs, err := m.sweepSpecs(t, by, req.spec())
	if err != nil {
		return nil, err
	}
	probes, err := each(specs, func(spec kernels.GEMVSpec) (gemvProbe, error) { return m.gemvProbe(t, spec) })
	if err != nil {
		return nil, err
	}
	reading, err := m.bandwidthProbe(t, kernels.Read)
	if err != nil {
		return nil, err
	}
	return admit(m, "gemv sweep", func(ctx context.Context, progress Progress) (GEMVSweep, error) {
		steps := 1 + len(probes)
		read, err := reading.run(ctx, store.SourceSweep, progress.part(0, steps))
		if err != nil {
			return GEMVSweep{}, err
		}
		sweep := GEMVSweep{By: by, ReadGBps: read.GBps, Findings: []finding.Finding{}}
		for i, p := range probes {
			row, err := p.run(ctx, store.SourceSweep, progress.part(1+i, steps))
			if err != nil {
				return sweep, err
			}
			sweep.Rows = append(sweep.Rows, row)
		}
		sweep.Stamp = newStamp()
		sweep.conclude()
		return sweep, m.record(ctx, []BandwidthResult{read}, sweep.Rows)
	})
}

func (m *Measurer) sweepSpecs(t *target, by string, spec kernels.GEMVSpec) (specs []kernels.GEMVSpec, err error) {
	if by == ByFormat {
		if spec.Format != "" {
			return nil, fault.Invalid("format", "a sweep by format tries them all; leave it out")
		}
		for _, spec.Format = range kernels.Formats() {
			specs = append(specs, spec)
		}
		return specs, nil
	}
	spec.Batch = cmp.Or(spec.Batch, kernels.MaxBatch)
	if _, err := m.gemvProbe(t, spec); err != nil {
		return nil, err
	}
	for _, spec.Batch = range countsUpTo(spec.Batch) {
		specs = append(specs, spec)
	}
	return specs, nil
}

func (s *GEMVSweep) conclude() {
	computeBound := func(r GEMVResult) bool { return r.GBps < memoryBoundShare*s.ReadGBps }
	if s.By == ByFormat {
		var slow []string
		for _, r := range s.Rows {
			if computeBound(r) {
				slow = append(slow, fmt.Sprintf("%s (%.0f%%)", r.Format, 100*r.GBps/s.ReadGBps))
			}
		}
		if len(slow) > 0 {
			s.Findings = append(s.Findings, finding.New(codeComputeBound,
				"arithmetic keeps these below the read rate of %.1f GB/s: %s", s.ReadGBps, strings.Join(slow, ", ")))
		}
		return
	}
	// From the end, so that one slow row among fast ones is not taken for the turn.
	turn := len(s.Rows)
	for turn > 0 && computeBound(s.Rows[turn-1]) {
		turn--
	}
	if turn < len(s.Rows) {
		s.ComputeBoundBatch = s.Rows[turn].Batch
		peak := slices.MaxFunc(s.Rows, func(a, b GEMVResult) int { return cmp.Compare(a.GFLOPS, b.GFLOPS) })
		s.Findings = append(s.Findings, finding.New(codeComputeBound,
			"from batch %d on, arithmetic limits %s and not memory; it peaks at %.0f GFLOPS", s.ComputeBoundBatch, peak.Format, peak.GFLOPS))
	}
}
