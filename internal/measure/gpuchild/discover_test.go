package gpuchild

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokenroof/tokenroof/gpu"
	"github.com/tokenroof/tokenroof/internal/measure/gpuchild/standin"
)

const standInMemory = 64 << 20

// discover fails if discovery creates a context, or finds another number of GPUs.
func discover(t *testing.T, gpus int, config standin.Config, env ...string) gpu.Inventory {
	t.Helper()
	config.Traits = append(config.Traits, standin.NoContext)
	standin.Use(t, config)
	for pair := range slices.Chunk(env, 2) {
		t.Setenv(pair[0], pair[1])
	}
	inventory, err := Runner{}.Discover(t.Context())
	if err != nil || len(inventory.GPUs) != gpus {
		t.Fatalf("want %d GPUs: %+v, %v", gpus, inventory, err)
	}
	return inventory
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestDiscoverJoinsBothLibrariesOfEachVendor(t *testing.T) {
	got := discover(t, 6, standin.Config{CUDA: 3, HIP: 3, Traits: []standin.Trait{standin.Refuse.Pair(0, 2)}})
	same(t, got.GPUs[0], gpu.Info{
		Device: "cuda:0", Name: "Stand-in CUDA device", Architecture: "sm_90", UUID: "GPU-00000000-0000-0000-0000-000000000000",
		PCIAddress: "0000:1a:00.0", DriverVersion: "560.35.03", MemoryBytes: standInMemory, FreeMemoryBytes: new(int64(standInMemory - 1024)),
		CacheBytes: 32 << 10, Multiprocessors: 2, MatrixCores: true, PCIeGeneration: 5, PCIeWidth: 16, NVLinks: 4, TemperatureC: new(40.0), PowerW: new(70.5), PowerLimitW: new(700.0),
		MIGInstances: []gpu.MIGInstance{}, StandIn: true,
	})
	same(t, got.GPUs[2].PowerW, (*float64)(nil))
	same(t, got.GPUs[5], gpu.Info{
		Device: "hip:2", Name: "Stand-in HIP device", Architecture: "gfx906", UUID: "GPU-aaaaaaaaaaaaaaa2",
		PCIAddress: "0000:c3:00.0", DriverVersion: "HIP 6.3", MemoryBytes: standInMemory, FreeMemoryBytes: new(int64(standInMemory - 3072)),
		CacheBytes: 32 << 10, Multiprocessors: 3, TemperatureC: new(52.0), PowerW: new(130.0), MIGInstances: []gpu.MIGInstance{}, StandIn: true,
	})
	same(t, slices.Concat(got.Peers[:2], got.Peers[6:8]), []gpu.Peer{
		{From: "cuda:0", To: "cuda:1", Access: true, Link: "nvlink", Path: "NV4", Status: "OK"},
		{From: "cuda:0", To: "cuda:2", Link: "pcie", Path: "SYS", Status: "CNS"},
		{From: "hip:0", To: "hip:1", Access: true, Link: "xgmi"},
		{From: "hip:0", To: "hip:2", Link: "pcie"},
	})
	same(t, []int{len(got.Peers), len(got.Warnings)}, []int{12, 0})
}

func TestDiscoverHonoursVisibleDevices(t *testing.T) {
	got := discover(t, 3, standin.Config{CUDA: 3, HIP: 3},
		"CUDA_VISIBLE_DEVICES", "2,0", "ROCR_VISIBLE_DEVICES", "1,2", "HIP_VISIBLE_DEVICES", "1")
	var cards []any
	for _, info := range got.GPUs {
		cards = append(cards, info.Device, info.PCIAddress, *info.TemperatureC)
	}
	same(t, cards, []any{"cuda:0", "0000:1c:00.0", 42.0, "cuda:1", "0000:1a:00.0", 40.0, "hip:0", "0000:c3:00.0", 52.0})
	if w := got.Warnings; len(w) != 3 || w[0].Code != gpu.WarnHiddenGPUs || !strings.Contains(w[0].Message, "0000:1b:00.0") {
		t.Errorf("want the three hidden cards: %v", w)
	}
}

func TestDiscoverMIG(t *testing.T) {
	got := discover(t, 1, standin.Config{CUDA: 1, Traits: []standin.Trait{standin.MIG}}).GPUs[0]
	const prefix = "MIG-00000000-0000-0000-0000-00000000000"
	same(t, []any{got.UUID, got.MIGProfile, *got.FreeMemoryBytes}, []any{prefix + "2", "1g.10gb", int64(standInMemory - 21<<10)})
	same(t, got.MIGInstances, []gpu.MIGInstance{
		{UUID: prefix + "1", Profile: "3g.40gb", GPUInstance: 5, Multiprocessors: 60, MemoryBytes: 40448 << 20},
		{UUID: prefix + "2", Profile: "1g.10gb", GPUInstance: 6, Multiprocessors: 16, MemoryBytes: 9984 << 20},
	})
}

func TestDiscoverKnowsTheCacheThatHIPDoesNotReport(t *testing.T) {
	same(t, discover(t, 1, standin.Config{HIP: 1, Traits: []standin.Trait{standin.RDNA}}).GPUs[0].CacheBytes, int64(96<<20))
}

func TestDiscoverNVSwitch(t *testing.T) {
	for _, peer := range discover(t, 3, standin.Config{CUDA: 3, Traits: []standin.Trait{standin.NVSwitch}}).Peers {
		same(t, peer.Path, "NV18")
	}
}

func TestDiscoverPartitionsThatShareAnAddress(t *testing.T) {
	got := discover(t, 2, standin.Config{HIP: 2, Traits: []standin.Trait{standin.Partitioned, standin.OldAMDSMI}})
	for i, info := range got.GPUs {
		same(t, []any{info.PCIAddress, info.ComputePartition, info.MemoryPartition, *info.TemperatureC, *info.PowerW},
			[]any{"0000:c1:00.0", "DPX", "NPS1", 60 + float64(i), 21.0})
	}
}

func TestDiscoverWithoutManagementLibraries(t *testing.T) {
	got := discover(t, 2, standin.Config{CUDA: 1, HIP: 1, Without: []string{standin.NVML, standin.AMDSMI}})
	for _, info := range got.GPUs {
		if info.MemoryBytes != standInMemory || info.FreeMemoryBytes != nil || info.TemperatureC != nil {
			t.Errorf("%+v", info)
		}
	}
}

func TestDiscoverReportsABrokenDriver(t *testing.T) {
	got := discover(t, 0, standin.Config{CUDA: 1, Traits: []standin.Trait{standin.BrokenDriver}})
	if w := got.Warnings; len(w) == 0 || w[0].Code != gpu.WarnDriver || !strings.Contains(w[0].Message, "cuInit: error 803") {
		t.Errorf("%v", w)
	}
}

// On a host with GPUs these variables hide them, and elsewhere there is no driver.
func TestNoGPUIsAnEmptyListAndAClearError(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "-1")
	t.Setenv("HIP_VISIBLE_DEVICES", "-1")
	got, err := Runner{}.Discover(t.Context())
	if err != nil || got.Warnings == nil {
		t.Fatalf("%+v, %v", got, err)
	}
	same(t, []any{got.GPUs, got.Peers}, []any{[]gpu.Info{}, []gpu.Peer{}})
	for _, name := range []string{"cuda:0", "hip:0"} {
		_, err := open(t, Runner{}, name).Bandwidth(t.Context(), smallRead)
		wantFault(t, err, "device", "")
	}
}
