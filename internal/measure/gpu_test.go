package measure

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tokenroof/tokenroof/gpu"
	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/measure/gpuchild"
	"github.com/tokenroof/tokenroof/internal/store"
	"github.com/tokenroof/tokenroof/internal/topology"
	"github.com/tokenroof/tokenroof/kernels"
)

func cards(n int) (gpus []gpu.Info) {
	for i := range n {
		gpus = append(gpus, gpu.Info{
			Device: fmt.Sprint("cuda:", i), Name: "Simulated", UUID: fmt.Sprint("GPU-", i),
			PCIAddress: fmt.Sprintf("0000:%02x:00.0", i+1), MemoryBytes: 24 * gib, TemperatureC: new(60.0),
		})
	}
	return gpus
}

func eachPair(devices []string, visit func(from, to string)) {
	for _, from := range devices {
		for _, to := range devices {
			if from != to {
				visit(from, to)
			}
		}
	}
}

func (s *simulation) Discover(context.Context) (gpu.Inventory, error) {
	inventory := gpu.Inventory{GPUs: s.now().gpus}
	eachPair(must(chooseGPUs(inventory, nil)), func(from, to string) {
		inventory.Peers = append(inventory.Peers, gpu.Peer{From: from, To: to, Access: true, Path: "PIX"})
	})
	return inventory, nil
}

func (s *simulation) Device(name string) (kernels.Device, error) {
	return simulatedDevice{s: s, gpu: name}, nil
}

func (s *simulation) Links(_ context.Context, spec gpuchild.LinksSpec) (links gpuchild.Links, _ error) {
	s.set(func(c *conditions) { c.linkRuns++ })
	for _, device := range spec.Devices {
		link := gpu.HostLink{Device: device, HostToDeviceGBps: 24, DeviceToHostGBps: 22, LaunchUS: 3}
		links.Hosts = append(links.Hosts, gpuchild.HostLink{HostLink: link, Status: gpuchild.StatusOK})
	}
	eachPair(spec.Devices, func(from, to string) {
		link := gpuchild.PeerLink{PeerLink: gpu.PeerLink{From: from, To: to, GBps: 20, LatencyUS: 2}, Status: gpuchild.StatusOK}
		for _, bytes := range spec.SmallerBytes {
			link.SmallerUS = append(link.SmallerUS, 2+float64(bytes)/20e3)
		}
		if from == s.now().brokenFrom {
			link = gpuchild.PeerLink{PeerLink: gpu.PeerLink{From: from, To: to}, Status: gpuchild.StatusCorrupt, Error: "damaged"}
		}
		links.Pairs = append(links.Pairs, link)
	})
	return links, nil
}

func (s *simulation) Selftest(ctx context.Context, spec gpuchild.SelftestSpec) ([]gpuchild.SelftestRow, error) {
	return gpuchild.SelftestDevice(ctx, spec.Devices[0], must(s.Device(spec.Devices[0])), spec)
}

func TestGPURequestsAreCheckedBeforeTheyQueue(t *testing.T) {
	simulate(t, func(t *testing.T, m *Measurer, s *simulation) {
		ctx := t.Context()
		on := func(setup Setup) error { return refusal(m.Bandwidth(ctx, BandwidthRequest{Setup: setup})) }
		wantFault(t, on(Setup{Device: "cuda:0"}), fault.KindImpossible, "device", "driver")
		wantFault(t, refusal(m.Links(ctx, LinksRequest{})), fault.KindImpossible, "devices", "driver")

		s.set(func(c *conditions) { c.gpus = cards(2) })
		time.Sleep(forDisplay)
		wantFault(t, on(Setup{Device: "hip:0"}), fault.KindImpossible, "device", "cuda:0, cuda:1")
		wantFault(t, on(Setup{Device: "cuda:0", Threads: 2}), fault.KindInvalid, "threads", "CPU alone")
		wantFault(t, on(Setup{Device: "cuda:0", SizeMiB: 30 << 10}), fault.KindImpossible, "size_mib", "24 GiB")
		wantFault(t, refusal(m.GEMV(ctx, GEMVRequest{Batch: 65, Setup: Setup{Device: "cuda:0"}})), fault.KindInvalid, "batch", "64")
		wantFault(t, refusal(m.Links(ctx, LinksRequest{Devices: []string{"gpu"}})), fault.KindInvalid, "devices", "cuda:N")

		got := run(m.GEMV(ctx, GEMVRequest{Setup: Setup{Device: " CUDA:1"}}))
		if got.Device != "cuda:1" || got.GBps != gpuGBps || got.Rows != gpuRows || got.CPUs == nil {
			t.Errorf("got %+v", got)
		}
	})
}

func TestCalibrationMeasuresGPUsAndSurvivesOneThatFails(t *testing.T) {
	simulate(t, func(t *testing.T, m *Measurer, s *simulation) {
		s.set(func(c *conditions) { c.gpus, c.failingGPU = cards(3), "cuda:1" })
		got := run(m.Calibrate(t.Context(), CalibrationRequest{}))
		wantCodes(t, got.Findings, codeGPUFailed)
		if len(got.GPUs) != 2 {
			t.Fatalf("GPUs = %+v", got.GPUs)
		}
		if g := got.GPUs[1]; g.Index != 2 || g.ReadGBps != gpuGBps || g.CopyGBps != gpuGBps/2 || g.HostToDeviceGBps != 24 ||
			g.LaunchUS != 3 || len(g.GEMV) != len(kernels.Formats()) {
			t.Errorf("got %+v", g)
		}
		copies := []hardware.CopyTime{{Bytes: 64 << 10, US: 5.2768}, {Bytes: mib, US: 54.4288}, {Bytes: 8 * mib, US: 421.4304}}
		want := []hardware.GPUPair{
			{From: 0, To: 2, PeerAccess: true, GBps: 20, LatencyUS: 2, Copies: copies}, {From: 2, To: 0, PeerAccess: true, GBps: 20, LatencyUS: 2, Copies: copies},
		}
		if diff := cmp.Diff(want, got.GPUPairs, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
			t.Error(diff)
		}
		if pair, _ := must(m.Local(t.Context())).Topology.Pair(0, 2); pair.PeerAccess != topology.AccessVerified {
			t.Errorf("the profile's topology has %+v", pair)
		}
	})
}

func TestScheduleLeavesAloneGPUsInUseAndLinks(t *testing.T) {
	simulate(t, func(t *testing.T, m *Measurer, s *simulation) {
		s.set(func(c *conditions) { c.gpus = cards(2) })
		first := run(m.Calibrate(t.Context(), CalibrationRequest{}))
		s.set(func(c *conditions) { c.gpus = cards(2); c.gpus[0].FreeMemoryBytes = new(int64(2 * gib)) })

		second := must(m.scheduledCalibration(t.Context()))
		wantCodes(t, second.Findings, codeGPUInUse)
		if diff := cmp.Diff(first.GPUs, second.GPUs) + cmp.Diff(first.GPUPairs, second.GPUPairs); diff != "" || s.now().linkRuns != 1 {
			t.Errorf("links were tested %d times\n%s", s.now().linkRuns, diff)
		}
		if rows := must(m.store.Bandwidth(t.Context(), store.Filter{Devices: []string{"cuda:0"}})); len(rows) != len(allKernels) {
			t.Errorf("cuda:0 has %d results", len(rows))
		}
	})
}

func TestPairBrokenOneWayIsBrokenInTheTopologyAfterARestart(t *testing.T) {
	simulate(t, func(t *testing.T, m *Measurer, s *simulation) {
		s.set(func(c *conditions) { c.gpus, c.brokenFrom = cards(2), "cuda:0" })
		if pair, _ := must(m.Topology(t.Context())).Pair(0, 1); pair.PeerAccess != topology.AccessClaimed {
			t.Errorf("before the test: %+v", pair)
		}
		wantCodes(t, run(m.Links(t.Context(), LinksRequest{})).Findings, codeBrokenPair)
		after := must(s.measurer(t, m.config).Topology(t.Context()))
		if pair, _ := after.Pair(0, 1); pair.PeerAccess != topology.AccessBroken || len(after.PeerGroups) != 2 {
			t.Errorf("after the test: %+v in groups %v", pair, after.PeerGroups)
		}
	})
}

func TestSelftestCoversEveryDeviceAndFailsWithOne(t *testing.T) {
	simulate(t, func(t *testing.T, m *Measurer, s *simulation) {
		s.set(func(c *conditions) { c.gpus, c.failingGPU = cards(2), "cuda:1" })
		rows := func(batches int) int { return len(allKernels) + batches*len(kernels.Formats()) }
		if all := run(m.Selftest(t.Context(), SelftestRequest{})); all.Passed || len(all.Rows) != rows(2)+2*rows(7) {
			t.Errorf("passed: %v, with %d rows", all.Passed, len(all.Rows))
		}
		if one := run(m.Selftest(t.Context(), SelftestRequest{Devices: []string{"cuda:0"}})); !one.Passed || len(one.Rows) != rows(7) {
			t.Errorf("passed: %v, with %d rows", one.Passed, len(one.Rows))
		}
	})
}

func TestGPUSoakFollowsItsTemperature(t *testing.T) {
	simulate(t, func(t *testing.T, m *Measurer, s *simulation) {
		s.set(func(c *conditions) { c.gpus = cards(2) })
		got := run(m.Soak(t.Context(), SoakRequest{BandwidthRequest: BandwidthRequest{Setup: Setup{Device: "cuda:1"}}}))
		want := []SensorRange{{sensorGPU, "cuda:1", 60, 60}}
		if diff := cmp.Diff(want, got.Temperatures); diff != "" || got.Samples != 24 || got.GBps != gpuGBps || *got.Series[0].GPUCelsius != 60 {
			t.Errorf("got %+v\n%s", got, diff)
		}
	})
}
