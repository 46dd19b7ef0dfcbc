package measure

import (
	"context"
	"testing"

	"github.com/tokenroof/tokenroof/kernels"
)

func TestAGPUsWorkingSetFollowsItsCacheAndItsFreeMemory(t *testing.T) {
	for name, c := range map[string]struct {
		cacheMiB, freeMiB int64
		want              float64
	}{
		"a small cache":   {50, 24 << 10, 1024},
		"a large cache":   {256, 24 << 10, 2048},
		"little free":     {50, 3 << 10, 768},
		"too little free": {256, 3 << 10, 1024},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, m *Measurer, s *simulation) {
				gpus := cards(1)
				gpus[0].CacheBytes, gpus[0].FreeMemoryBytes = c.cacheMiB*mib, new(c.freeMiB*mib)
				s.set(func(c *conditions) { c.gpus = gpus })
				read := run(m.Bandwidth(t.Context(), BandwidthRequest{Setup: Setup{Device: "cuda:0"}}))
				selftest := run(m.Selftest(t.Context(), SelftestRequest{Devices: []string{"cuda:0"}}))
				if read.SizeMiB != c.want || selftest.Rows[0].SizeMiB != c.want {
					t.Errorf("%v MiB, and %v in the selftest; want %v", read.SizeMiB, selftest.Rows[0].SizeMiB, c.want)
				}
			})
		})
	}
}

// slowFrom20 are GPUs whose arithmetic keeps up with memory as far as a batch of 20.
type slowFrom20 struct{ gpuRunner }

type slowFrom20Device struct{ kernels.Device }

func (r slowFrom20) Device(name string) (kernels.Device, error) {
	d, err := r.gpuRunner.Device(name)
	return slowFrom20Device{d}, err
}

func (d slowFrom20Device) GEMV(ctx context.Context, spec kernels.GEMVSpec) (kernels.Result, error) {
	r, err := d.Device.GEMV(ctx, spec)
	r.GBps = gpuGBps * min(1, 20/float64(spec.Batch))
	return r, err
}

func TestAGPUsBatchSweepFindsWhereGEMVTurnsIntoGEMM(t *testing.T) {
	simulate(t, func(t *testing.T, m *Measurer, s *simulation) {
		s.set(func(c *conditions) { c.gpus = cards(1) })
		m.gpus = slowFrom20{m.gpus}
		got := run(m.GEMVSweep(t.Context(), GEMVSweepRequest{GEMVRequest: GEMVRequest{Setup: Setup{Device: "cuda:0"}}}))
		if wantCodes(t, got.Findings, codeComputeBound); got.ComputeBoundBatch != 32 || got.Rows[len(got.Rows)-1].Batch != kernels.MaxBatch {
			t.Errorf("turns at %d in %+v", got.ComputeBoundBatch, got.Rows)
		}
	})
}
