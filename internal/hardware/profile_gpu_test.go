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

func TestTheFasterTwinIsALikeCardWhateverRowsWereLost(t *testing.T) {
	card := func(gib int64, ns float64, formats ...string) GPUMeasurement {
		m := GPUMeasurement{Name: "NVIDIA GeForce RTX 3080", MemoryBytes: gib * GiB, ReadGBps: 700}
		for _, format := range formats {
			m.Operations = append(m.Operations, OperationTime{Kind: TimedProduct, Format: format, Batch: 64, NS: ns})
		}
		return m
	}
	for name, c := range map[string]struct {
		own, other GPUMeasurement
		want       bool
	}{
		"it lost rows":            {card(10, 3, "F16"), card(10, 2, "F16", "Q4_0"), true},
		"the other lost rows":     {card(10, 3, "F16", "Q4_0"), card(10, 2, "F16"), true},
		"the other is slower":     {card(10, 2, "F16", "Q4_0"), card(10, 3, "F16"), false},
		"the other has no table":  {card(10, 3, "F16"), card(10, 2), false},
		"it has no table":         {card(10, 3), card(10, 2), false},
		"the other is a 12GB one": {card(10, 3, "F16"), card(12, 2, "F16"), false},
	} {
		p := Profile{GPUs: []GPUMeasurement{c.own, c.other}}
		if got := p.fasterTwin(&p.GPUs[0]); (got == &p.GPUs[1]) != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
