package hardware

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/topology"
)

// profileV1 must open in every release. A new format gets a new fixture.
func profileV1(t testing.TB) ([]byte, *Profile) {
	t.Helper()
	data, err := os.ReadFile("testdata/profile-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	p, err := ReadProfile(data)
	if err != nil {
		t.Fatal(err)
	}
	return data, p
}

func TestProfileOfFormatOneOpens(t *testing.T) {
	data, p := profileV1(t)
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	if err := strict.Decode(new(Profile)); err != nil {
		t.Errorf("a field of format 1 is no longer read: %v", err)
	}
	m := mustResolve(t, Spec{}, p)
	if m.Basis != BasisMeasured || m.CPU.Name != "AMD EPYC 7302" || m.CPU.BandwidthGBps != 100 || m.CPU.MemoryBytes != 128*GiB {
		t.Errorf("%s %+v", m.Basis, m.CPU)
	}
	if gpu := m.GPUs[0]; gpu.Measured.ReadGBps != 880 || gpu.BandwidthGBps != 936 || gpu.HostGBps != 12 {
		t.Errorf("the copy rate must not stand for the bandwidth: %+v", gpu)
	}
	if m.Link != (Link{Kind: LinkNVLink, GBps: 50, Copies: CopyTimes{2}}) {
		t.Errorf("%+v", m.Link)
	}
	if c := m.Correction("llama.cpp", "cuda", "layer_split"); c == nil || c.DecodeFactor != 0.9 {
		t.Errorf("%+v", c)
	}
	if m.Correction("llama.cpp", "cuda", "cpu_moe") != nil {
		t.Error("a run on a GPU corrects one whose experts are on the CPU")
	}
}

func TestProfileSurvivesExportAndWindows(t *testing.T) {
	_, p := profileV1(t)
	exported, _ := json.MarshalIndent(p, "", " ")
	exported = append([]byte("\ufeff"), bytes.ReplaceAll(exported, []byte("\n"), []byte("\r\n"))...)
	again, err := ReadProfile(exported)
	if diff := cmp.Diff(p, again); err != nil || diff != "" || !IsProfile(exported) || IsProfile([]byte("GPU0\tX")) {
		t.Error(err, diff)
	}
}

func TestBadProfilesNameTheField(t *testing.T) {
	data, _ := profileV1(t)
	for _, c := range [][4]string{
		{`"format_version": 1`, `"format_version": 2, "id": 7`, "format_version", "upgrade"},
		{`"format_version": 1,`, ``, "format_version", "missing"},
		{`"read_gbps": 100`, `"read_gbps": -1`, "cpu.read_gbps", "outside"},
		{`"read_gbps": 100`, `"read_gbps": "fast"`, "cpu.read_gbps", "JSON string"},
		{`"read_gbps": 870`, `"read_gbps": 1e300`, "gpus[1].read_gbps", "outside"},
		{`{"threads": 4`, `{"threads": 1`, "cpu.read_by_threads.threads", "outside"},
		{`"batch_gflops"`, `"operations": [{"kind": "stream", "batch": 1, "threads": 1, "ns": 0}], "batch_gflops"`, "cpu.operations.ns", "outside"},
		{`"batch_gflops"`, `"engine_fit": {"ratios": {"bus": -1}}, "batch_gflops"`, "cpu.engine_fit.ratios", "outside"},
		{`"launch_us"`, `"engine_fit": {"scatter": 9, "ratios": {"bus": 1}}, "launch_us"`, "gpus[0].engine_fit.scatter", "outside"},
		{`"decode_factor": 0.9`, `"decode_factor": 1e-9`, "corrections[0].decode_factor", "outside"},
		{`"gpu_b": 1`, `"gpu_b": 9`, "topology", "gpu_pairs"},
		{`"warnings": []`, `"warnings": [`, "body", "not an exported profile"},
	} {
		_, err := ReadProfile(bytes.Replace(data, []byte(c[0]), []byte(c[1]), 1))
		wantFault(t, err, c[2], c[3])
	}
}

func TestFieldsThatReplaceAMeasuredPartDropItsMeasurement(t *testing.T) {
	_, p := profileV1(t)
	for spec, want := range map[Spec]string{
		{GPU: "3090", MemoryGiB: 64}: BasisMeasured, {GPUCount: 1}: BasisMeasured, {MemoryType: "DDR4-2666"}: BasisMeasured,
		{GPU: "4090"}: BasisMixed, {CPU: "9355"}: BasisMixed, {CPUBandwidthGBps: 10}: BasisMixed, {CPU: "9355", GPU: "L4"}: BasisDatasheet,
	} {
		if m := mustResolve(t, spec, p); m.Basis != want || (len(m.Corrections) > 0) != (want == BasisMeasured) {
			t.Errorf("%+v: %s with %d corrections, want %s", spec, m.Basis, len(m.Corrections), want)
		}
	}
}

func TestFieldsFillWhatAPasteLacks(t *testing.T) {
	pasted := &topology.Topology{PeerGroups: [][]int{{0, 1}, {2, 3}}}
	for a := range 4 {
		pasted.GPUs = append(pasted.GPUs, topology.GPU{Index: a, Vendor: topology.VendorAMD})
		for b := a + 1; b < 4; b++ {
			access := map[bool]topology.Access{true: topology.AccessClaimed, false: topology.AccessRefused}[a/2 == b/2]
			pasted.GPUPairs = append(pasted.GPUPairs, topology.GPUPair{A: a, B: b, Path: topology.PathPHB, PeerAccess: access})
		}
	}
	_, err := Resolve(Spec{}, &Profile{Topology: pasted})
	wantFault(t, err, "gpu", "add gpu")

	m := mustResolve(t, Spec{GPU: "MI50 32GB"}, &Profile{Topology: pasted})
	within, crossesWithin := m.LinkAmong([]int{2, 3})
	across, crosses := m.LinkAmong([]int{1, 2})
	if len(m.GPUs) != 4 || m.GPUs[3].MemoryBytes != 32752*mib || within.Kind != LinkPCIeP2P || crossesWithin || across.Kind != LinkHost || !crosses {
		t.Errorf("%d GPUs, %+v within a group, %+v across", len(m.GPUs), within, across)
	}
}

func TestSavedCardsAreIdentified(t *testing.T) {
	for want, card := range map[string]topology.GPU{
		"AMD Instinct MI50 16GB":  {Name: "Vega 20 [Radeon Instinct MI50/MI60]", MemoryBytes: 16 * GiB},
		"AMD Instinct MI50 32GB":  {Architecture: "gfx906", ComputeUnits: 60, MemoryBytes: 32 * GiB},
		"AMD Instinct MI250X GCD": {Name: "AMD Instinct MI250X/MI250", MemoryBytes: 64 * GiB, ComputeUnits: 110},
		"NVIDIA RTX 3080 12GB":    {Name: "NVIDIA GeForce RTX 3080", MemoryBytes: 12 * GiB},
	} {
		integrated := topology.GPU{Index: 1, Name: "Radeon 780M", Integrated: true, MemoryBytes: 24 * GiB}
		m := mustResolve(t, Spec{}, &Profile{Topology: &topology.Topology{GPUs: []topology.GPU{card, integrated}}})
		if len(m.GPUs) != 1 || m.GPUs[0].Name != want {
			t.Errorf("%+v is %s, want %s alone", card, m.Spec.GPU, want)
		}
	}
}

func host(model string, cores int) *topology.Topology {
	t := &topology.Topology{CPUModel: model, Sockets: 1, Cores: cores, Threads: 2 * cores, MemoryBytes: 251 * GiB}
	for id := range 2 * cores {
		t.CPUs, t.UsableCPUs = append(t.CPUs, topology.CPU{ID: id, Core: id % cores}), append(t.UsableCPUs, id)
	}
	return t
}

func TestAContainersAllowanceLimitsTheCores(t *testing.T) {
	limited := host("AMD EPYC 7543 32-Core Processor", 32)
	limited.CPUQuota = 4
	if cpu := mustResolve(t, Spec{}, &Profile{Topology: limited}).CPU; cpu.UsableCores != 4 || cpu.BandwidthLimit != LimitCores {
		t.Errorf("%+v", cpu)
	}
}

func TestTooFewCCDsFindingGivesTheCost(t *testing.T) {
	starved := host("AMD EPYC 9115 16-Core Processor", 16)
	found := Judged(starved).Findings
	if len(found) != 1 || found[0].Code != "too_few_ccds" || !strings.Contains(found[0].Message, "about 200 GB/s of the 547") {
		t.Errorf("%v", found)
	}
	starved.DIMMSummary = &topology.DIMMSummary{Type: "DDR5", Channels: 12, ChannelsFilled: 4, ConfiguredMTs: 4800}
	for _, machine := range []*topology.Topology{starved, host("AMD EPYC 9355 32-Core Processor", 32), host("Some CPU", 4)} {
		if found := Judged(machine).Findings; finding.Has(found, "too_few_ccds") {
			t.Errorf("%v", found)
		}
	}
}

func TestFingerprint(t *testing.T) {
	with := func(change func(*topology.Topology)) string {
		machine := host("AMD EPYC 7543 32-Core Processor", 32)
		machine.UsableCPUs = []int{0, 1, 2, 3}
		change(machine)
		return Fingerprint(machine)
	}
	seen := []string{with(func(*topology.Topology) {})}
	if got := with(func(m *topology.Topology) { m.UsableCPUs, m.MemoryBytes = []int{8, 9, 10, 11}, 249*GiB }); got != seen[0] {
		t.Error("a restart changes the fingerprint")
	}
	for i, change := range []func(*topology.Topology){
		func(m *topology.Topology) { m.CPUModel = "AMD EPYC 7513 32-Core Processor" },
		func(m *topology.Topology) { m.CPUQuota = 2 },
		func(m *topology.Topology) { m.UsableCPUs = []int{0, 1, 32, 33} },
		func(m *topology.Topology) { m.MemoryBytes /= 2 },
		func(m *topology.Topology) { m.GPUs = []topology.GPU{{PCIID: "10de:2204"}} },
	} {
		if seen = append(seen, with(change)); slices.Index(seen, seen[i+1]) != i+1 {
			t.Errorf("change %d leaves a fingerprint that was seen before", i)
		}
	}
}

func FuzzReadProfile(f *testing.F) {
	data, _ := profileV1(f)
	f.Add(data)
	f.Add([]byte(`{"format_version":1,"cpu":{"threads":1,"read_gbps":1}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := ReadProfile(data)
		var m Machine
		if err == nil {
			m, err = Resolve(Spec{}, p)
		}
		if _, isFault := errors.AsType[*fault.Error](err); err != nil && !isFault {
			t.Fatal(err)
		}
		if _, unfit := json.Marshal(m); err == nil && (unfit != nil || m.CPU.BandwidthGBps <= 0) {
			t.Fatalf("%+v: %v", m, unfit)
		}
	})
}
