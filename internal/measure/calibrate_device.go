package measure

import (
	"context"
	"slices"

	"github.com/tokenroof/tokenroof/gpu"
	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/store"
	"github.com/tokenroof/tokenroof/kernels"
)

// steady measures a rate, and once more if it was noisy. Interference only
// ever lowers a rate, so of two noisy ones the higher is nearer the truth.
func steady[R any](c *calibration, common func(R) store.Result, measure func() (R, error)) (R, error) {
	first, err := measure()
	if err != nil || !common(first).Noisy || c.repeatsLeft == 0 {
		return first, err
	}
	c.repeatsLeft--
	second, err := measure()
	if err == nil && common(second).Noisy && common(first).GBps > common(second).GBps {
		return first, nil
	}
	return second, err
}

func (c *calibration) runBandwidth(ctx context.Context, p bandwidthProbe, progress Progress) (BandwidthResult, error) {
	return steady(c, func(r BandwidthResult) store.Result { return r.Result },
		func() (BandwidthResult, error) { return p.run(ctx, c.source, progress) })
}

// deviceRates is what calibration measures alike on every device.
type deviceRates struct {
	bandwidth []BandwidthResult // in the order of allKernels, less those that failed
	gemv      []GEMVResult      // likewise in that of kernels.Formats
}

var allKernels = []kernels.Kernel{kernels.Read, kernels.Write, kernels.Copy, kernels.Triad}

type devicePlan struct {
	bandwidth []bandwidthProbe
	gemv      []gemvProbe
}

func (m *Measurer) planDevice(t *target, shape func(kernels.Format) kernels.GEMVSpec) (plan devicePlan, err error) {
	if plan.bandwidth, err = each(allKernels, func(k kernels.Kernel) (bandwidthProbe, error) { return m.bandwidthProbe(t, k) }); err != nil {
		return plan, err
	}
	plan.gemv, err = each(kernels.Formats(), func(f kernels.Format) (gemvProbe, error) {
		return m.gemvProbe(t, shape(f))
	})
	return plan, err
}

// calibrationShape is the device's default matrix, with fewer rows if it would
// not fit in a working set that the request gave.
func (t *target) calibrationShape(format kernels.Format) kernels.GEMVSpec {
	const rowTile = 64
	spec := kernels.GEMVSpec{Format: format, Rows: cpuDimension, Cols: cpuDimension}
	if t.cpu == nil {
		spec.Rows, spec.Cols = gpuRows, gpuCols
	}
	if t.workingSet > 0 {
		fitting := int(t.workingSet / int64(format.RowBytes(spec.Cols)) / rowTile * rowTile)
		spec.Rows = min(spec.Rows, max(rowTile, fitting))
	}
	return spec
}

// measureDevice fails if no kernel gave the rate at which the device reads.
func (c *calibration) measureDevice(ctx context.Context, plan devicePlan, lost *losses, progress Progress) (deviceRates, error) {
	var rates deviceRates
	steps := len(plan.bandwidth) + len(plan.gemv)
	for i, p := range plan.bandwidth {
		if err := lost.try(ctx, string(p.spec.Kernel), func() error {
			result, err := c.runBandwidth(ctx, p, progress.part(i, steps))
			if err == nil {
				rates.bandwidth = append(rates.bandwidth, result)
			}
			return err
		}); err != nil {
			return rates, err
		}
	}
	for i, p := range plan.gemv {
		if err := lost.try(ctx, "GEMV "+p.spec.Format.String(), func() error {
			result, err := steady(c, func(r GEMVResult) store.Result { return r.Result },
				func() (GEMVResult, error) { return p.run(ctx, c.source, progress.part(len(plan.bandwidth)+i, steps)) })
			if err == nil {
				rates.gemv = append(rates.gemv, result)
			}
			return err
		}); err != nil {
			return rates, err
		}
	}
	if rates.reading().GBps == 0 && len(lost.causes) > 0 {
		return rates, lost.causes[0]
	}
	c.bandwidth, c.gemv = append(c.bandwidth, rates.bandwidth...), append(c.gemv, rates.gemv...)
	c.note(rates.results()...)
	return rates, nil
}

// note keeps one finding for each kind of warning that a device gave.
func (c *calibration) note(results ...store.Result) {
	var findings []finding.Finding
	for _, r := range results {
		for _, w := range r.Warnings {
			if !finding.Has(findings, w.Code) && w.Code != gpu.WarnStandIn {
				findings = append(findings, finding.New(w.Code, "%s: %s", r.Device, w.Message))
			}
		}
	}
	c.findings = append(c.findings, findings...)
}

func (r deviceRates) results() []store.Result {
	var all []store.Result
	for _, b := range r.bandwidth {
		all = append(all, b.Result)
	}
	for _, g := range r.gemv {
		all = append(all, g.Result)
	}
	return all
}

func (r deviceRates) noisy() bool {
	return slices.ContainsFunc(r.results(), func(r store.Result) bool { return r.Noisy })
}

// of is zero for a kernel that failed.
func (r deviceRates) of(kernel kernels.Kernel) store.Result {
	if i := slices.IndexFunc(r.bandwidth, func(b BandwidthResult) bool { return b.Kernel == string(kernel) }); i >= 0 {
		return r.bandwidth[i].Result
	}
	return store.Result{}
}

// reading is the read kernel's result or, if that failed, the fastest GEMV's.
func (r deviceRates) reading() store.Result {
	best := r.of(kernels.Read)
	if best.GBps > 0 {
		return best
	}
	for _, g := range r.gemv {
		if g.GBps > best.GBps {
			best = g.Result
		}
	}
	return best
}

func (r deviceRates) formats() []hardware.FormatRate {
	rates := make([]hardware.FormatRate, len(r.gemv))
	for i, g := range r.gemv {
		rates[i] = hardware.FormatRate{Format: g.Format, GBps: g.GBps, Variant: g.Variant}
	}
	return rates
}

// each maps a list, and stops at the first error.
func each[From, To any](items []From, f func(From) (To, error)) ([]To, error) {
	mapped := make([]To, len(items))
	for i, item := range items {
		var err error
		if mapped[i], err = f(item); err != nil {
			return nil, err
		}
	}
	return mapped, nil
}
