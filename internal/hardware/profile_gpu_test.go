package hardware

import (
	"testing"

	"github.com/tokenroof/tokenroof/internal/topology"
)

func TestACalibratedSliceIsOfTheModelThatItWasCutFrom(t *testing.T) {
	for name, want := range map[string]string{
		"NVIDIA A100-SXM4-80GB MIG 3g.40gb": "A100 SXM 80GB",
		"NVIDIA A100-SXM4-40GB MIG 3g.20gb": "A100 SXM 40GB",
		"NVIDIA A100 80GB PCIe MIG 3g.40gb": "A100 PCIe 80GB",
		"NVIDIA H100 80GB HBM3 MIG 3g.40gb": "H100 SXM",
		"NVIDIA H100 80GB HBM3":             "H100 SXM",
		"NVIDIA H100 PCIe MIG 3g.40gb":      "H100 PCIe",
		"NVIDIA H200 MIG 3g.71gb":           "H200",
		"AMD Instinct MI300X":               "MI300X",
	} {
		const memory, units = 39 * GiB, 42
		p := &Profile{
			Topology: &topology.Topology{GPUs: []topology.GPU{{Name: name, MemoryBytes: memory, ComputeUnits: units}}},
			GPUs:     []GPUMeasurement{{Name: name, MemoryBytes: memory, SliceUnits: units, ReadGBps: 700}},
		}
		got := mustResolve(t, Spec{}, p).GPUs[0]
		if got.Name != mustResolve(t, Spec{GPU: want}, nil).GPUs[0].Name || got.MemoryBytes != memory || !got.IsMeasuredSlice() {
			t.Errorf("%s is taken for a %s with %d bytes", name, got.Name, got.MemoryBytes)
		}
	}
}
