package estimate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/topology"
)

func pastedProfile(t *testing.T, paste string) *hardware.Profile {
	t.Helper()
	wiring, err := topology.Parse([]byte(paste))
	if err != nil {
		t.Fatal(err)
	}
	return &hardware.Profile{Topology: wiring}
}

const splitLlama = "model=llama-3.1-8b&engine=vllm&placement=tensor_parallel&prompt_tokens=4096"

// cubeMesh is two squares with their diagonals, joined corner to corner.
func cubeMesh() string {
	text := "GPU0 GPU1 GPU2 GPU3 GPU4 GPU5 GPU6 GPU7\n"
	for a := range 8 {
		text += fmt.Sprint("GPU", a)
		for b := range 8 {
			text += " " + []string{"X", "NV1", "NV1", "NV2", "NV2", "SYS", "SYS", "SYS"}[a^b]
		}
		text += "\n"
	}
	return text
}

func TestACubeMeshIsPricedOverNVLink(t *testing.T) {
	const v100 = "model=llama-3.1-8b&quant=F16&placement=tensor_parallel&prompt_tokens=4096&gpu=V100 32GB"
	mesh := pastedProfile(t, cubeMesh())
	all := askOn(t, mesh, v100)
	contains(t, all.Interconnect+" "+warning(t, all, "partial_mesh"), "nvlink ", "ring over NVLink, at 120 GB/s")
	near(t, "prefill", *all.PrefillTPS, *ask(t, v100+"&gpu_count=8").PrefillTPS, 0.05)
	single, double := askOn(t, mesh, v100+"&devices=0,1"), askOn(t, mesh, v100+"&devices=0,4")
	if warns(single, "partial_mesh") || *single.PrefillTPS >= *double.PrefillTPS {
		t.Errorf("one link gives %g and two %g, with %v", *single.PrefillTPS, *double.PrefillTPS, single.Warnings)
	}
	contains(t, warning(t, askOn(t, mesh, v100+"&devices=0,5"), "partial_mesh"), "through the host")
}

func TestCalibratedCopiesMoveTheEstimateOfACubeMesh(t *testing.T) {
	// The rates are of one NVLink, and the copies' times those of its pair.
	with := func(gbps, us float64) Result {
		mesh := pastedProfile(t, cubeMesh())
		for _, wired := range mesh.Topology.GPUPairs {
			if gbps == 0 || wired.Links == 0 {
				continue
			}
			pair := hardware.GPUPair{From: wired.A, To: wired.B, PeerAccess: true, GBps: gbps * float64(wired.Links), LatencyUS: us}
			for _, bytes := range hardware.TimedCopyBytes {
				pair.Copies = append(pair.Copies, hardware.CopyTime{Bytes: bytes, US: us + float64(bytes)/pair.GBps/1e3})
			}
			mesh.GPUPairs = append(mesh.GPUPairs, pair)
		}
		return askOn(t, mesh, "model=llama-3.1-8b&quant=F16&placement=tensor_parallel&prompt_tokens=4096&gpu=V100 32GB")
	}
	usual, healthy := with(0, 0), with(24, 2)
	near(t, "decode", *healthy.DecodeTPS, *usual.DecodeTPS, 0.001)
	near(t, "prefill", *healthy.PrefillTPS, *usual.PrefillTPS, 0.001)
	contains(t, warning(t, with(2, 2), "partial_mesh"), "at 12 GB/s")
	between(t, "decode with slow copies", *with(24, 400).DecodeTPS / *usual.DecodeTPS, 0.1, 0.6)
}

func TestPastedCopiesMoveTheEstimate(t *testing.T) {
	copies := func(access int, gbps, us float64) Result {
		table := func(title string, cell any) string {
			return fmt.Sprintf("%s\nD\\D 0 1\n0 1 %v\n1 %[2]v 1\n", title, cell)
		}
		return askOn(t, pastedProfile(t, table("P2P Connectivity Matrix", access)+table("Unidirectional P2P=Enabled Bandwidth Matrix", gbps)+
			table("P2P=Enabled Latency Matrix", us)), splitLlama+"&gpu=3090")
	}
	bridged, usual := copies(1, 52, 1.5), copies(0, 11, 15)
	if bridged.Interconnect != hardware.LinkNVLink || *bridged.DecodeTPS <= *usual.DecodeTPS {
		t.Errorf("over %s %g tokens/s, and through the host %g", bridged.Interconnect, *bridged.DecodeTPS, *usual.DecodeTPS)
	}
	between(t, "prefill over a riser", *copies(0, 0.8, 15).PrefillTPS / *usual.PrefillTPS, 0.1, 0.6)
	between(t, "decode with slow copies", *copies(0, 11, 200).DecodeTPS / *usual.DecodeTPS, 0.1, 0.6)
}

func allReduceRun(nodes, each int, us, busGBps float64) string {
	var text strings.Builder
	ranks := nodes * each
	for rank := range ranks {
		fmt.Fprintf(&text, "# Rank %d Group 0 Pid 1 on host%d device %d [0x01] NVIDIA L40S\n", rank, rank/each, rank%each)
	}
	fmt.Fprintf(&text, "8 2 float sum -1 %.2f 0.00 0.00 0\n", us)
	fmt.Fprintf(&text, "268435456 67108864 float sum -1 9999 %.2f %.2f 0\n", busGBps/2/(1-1/float64(ranks)), busGBps)
	return text.String()
}

func TestAPastedAllReduceMovesTheEstimate(t *testing.T) {
	const allReducesPerPass, promptBytes = 2 * 32, 4096 * 4096 * 2
	for _, c := range []struct {
		nodes, each int
		more        string
	}{{1, 4, ""}, {2, 2, "&nodes=2&tp=4"}} {
		on := func(us, gbps float64) Result {
			return askOn(t, pastedProfile(t, allReduceRun(c.nodes, c.each, us, gbps)), splitLlama+c.more)
		}
		base := on(60, 4)
		near(t, "ms that 100 µs more cost a token", 1000 / *on(160, 4).DecodeTPS - 1000 / *base.DecodeTPS, allReducesPerPass*0.1, 0.2)
		near(t, "seconds that half the rate costs a prompt", 4096 / *on(60, 2).PrefillTPS - 4096 / *base.PrefillTPS, allReducesPerPass*1.5*promptBytes/4e9, 0.2)
	}
}

func TestRemediesOfferAMacOnlyAsItIsSold(t *testing.T) {
	for query, want := range map[string]string{
		"gpu=M4 Max 48GB&quant=Q8_0": "128", "gpu=M2 Ultra&memory_gib=64&quant=BF16": "192", "cpu=M4 Pro&memory_gib=24&quant=Q4_K_M": "48",
		"gpu=M4 Pro&quant=Q8_0": "", "gpu=DGX Spark&quant=BF16": "",
	} {
		r, got := ask(t, "model=llama-3.1-70b&"+query), ""
		for _, remedy := range r.WouldFit {
			if remedy.Field == "memory_gib" {
				got = remedy.Value
			}
		}
		if r.Fits || got != want {
			t.Errorf("%s: fits is %t, and %q GiB are offered; want %q", query, r.Fits, got, want)
		}
	}
}
