package systems

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tokenroof/tokenroof/internal/hardware"
)

func gpu(t *testing.T, name string) *hardware.GPU {
	t.Helper()
	g, err := GPU(name)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestTheTablesNameRealPartsAndSourceTheirPrices(t *testing.T) {
	for _, r := range priceRecords() {
		lesser := strings.Contains(r.Name, "DIMM") || strings.Contains(r.Name, "network") || strings.Contains(r.Name, "switch")
		if name, _ := hardware.GPUName(r.Name); !lesser && (name != r.Name || r.Kind == PriceAssumed || r.USD > 0 && r.Date == "") {
			t.Errorf("%+v", r)
		}
		if published := r.USD > 0 && r.Kind != PriceAssumed; published != strings.HasPrefix(r.Source, "https://") {
			t.Errorf("%s has the source %q", r.Name, r.Source)
		}
	}
	for _, i := range Instances() {
		if name, _ := hardware.GPUName(i.GPU); i.GPU != "" && name != i.GPU || i.GPU == "" && CPU(i.CPU) == nil || i.USDPerHour <= 0 || !strings.HasPrefix(i.Source, "https://") {
			t.Errorf("%+v", i)
		}
	}
	for _, row := range hardware.GPUs() {
		if PlatformsFor(gpu(t, row.Name), true) == nil {
			t.Errorf("nothing holds the %s", row.Name)
		}
	}
}

func TestEverySystemSumsItsParts(t *testing.T) {
	var kinds []string
	for _, s := range List() {
		sum := 0.0
		for _, p := range s.Parts {
			if p.Total != nil {
				sum += *p.Total
			}
		}
		if s.Price != nil && math.Abs(sum-*s.Price) > 0.005 || s.PriceSource == "" || (s.Price == nil && s.PricePerHour == nil) != (s.PriceKind == PriceNone) {
			t.Errorf("%s: its parts come to %g", s.Name, sum)
		}
		kinds = append(kinds, s.Kind)
	}
	for _, kind := range strings.Fields("hgx oam rack pcie_server cpu_server workstation desktop unified cloud") {
		if !slices.Contains(kinds, kind) {
			t.Errorf("there is no %s", kind)
		}
	}
}

// The round figures of its host are checked against the two reported prices of whole H100 servers, and the DGX H100's power.
func TestAnHGXServerIsNearWhatIsReported(t *testing.T) {
	h100 := gpu(t, "H100 SXM")
	bill := (&Book{PerDollar: 1}).Bill(Order{Platform: PlatformsFor(h100, false)[0], Nodes: 1, GPU: h100, GPUs: 8})
	if bill.Cost < 270000 || bill.Cost > 317000 || bill.Watts != 10200 || bill.RackUnits != 8 {
		t.Errorf("%g USD, %g W and %d U", bill.Cost, bill.Watts, bill.RackUnits)
	}
}

func TestGPUsGoOnlyWhereTheyAreFitted(t *testing.T) {
	for name, want := range map[string]string{
		"B200": "hgx 8", "MI300X": "oam 8", "GH200 96GB": "superchip 1", "GB200": "rack 4", "GB10": "unified 1",
		"RTX 5090": "desktop 1 workstation 2", "RTX 3090": "desktop 2 workstation 4",
		"H200 NVL": "pcie_server 1 pcie_server 2 pcie_server 8", "L4": "pcie_server 1 pcie_server 2 pcie_server 4 pcie_server 8",
	} {
		var got []string
		for _, p := range PlatformsFor(gpu(t, name), false) {
			got = append(got, p.Kind, string(rune('0'+p.Holds(gpu(t, name)))))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("the %s goes into %v", name, got)
		}
	}
}

func TestNodesThatWorkTogetherPayForTheirNetwork(t *testing.T) {
	b200, book := gpu(t, "B200"), Book{PerDollar: 1}
	order := Order{Platform: PlatformsFor(b200, false)[0], Nodes: 2, GPU: b200, GPUs: 16}
	apart := book.Bill(order)
	order.Fabric = hardware.LinkInfiniBand
	if extra := book.Bill(order).Cost - apart.Cost; extra != 16*(1500+670)-2*200 {
		t.Errorf("a port for each GPU adds %g", extra)
	}
}

func TestDescribe(t *testing.T) {
	const h200, l40s, xeon = "NVIDIA H200 SXM", "NVIDIA L40S", "Intel Xeon Platinum 8558"
	for text, want := range map[string]Described{
		"NVIDIA DGX B200":                    {GPU: "NVIDIA B200", TotalGPUs: 8, Nodes: 1},
		"2x HGX H200":                        {GPU: h200, TotalGPUs: 16, Nodes: 2},
		"HGX H200 4-GPU":                     {GPU: h200, TotalGPUs: 4, Nodes: 1},
		"hgx  h200 server":                   {GPU: h200, TotalGPUs: 8, Nodes: 1},
		"DGX H100":                           {GPU: "NVIDIA H100 SXM 80GB", TotalGPUs: 8, Nodes: 1},
		"GB200 NVL72":                        {GPU: "NVIDIA GB200", TotalGPUs: 72, Nodes: 18},
		"2 x DGX Spark":                      {GPU: "NVIDIA GB10", TotalGPUs: 2, Nodes: 2},
		"2x Xeon 8558":                       {CPU: xeon, Sockets: 2},
		"Dual Xeon 8558 with 1.5 TB of RAM":  {CPU: xeon, Sockets: 2, MemoryGiB: 1536},
		"12 GPUs in 3 nodes":                 {TotalGPUs: 12, Nodes: 3},
		"12 L40S in 3 servers":               {GPU: l40s, TotalGPUs: 12, Nodes: 3},
		"3 nodes of 4×L40S":                  {GPU: l40s, TotalGPUs: 12, Nodes: 3},
		"3 servers with 4x L40S":             {GPU: l40s, TotalGPUs: 12, Nodes: 3},
		"L40S x 8, 2 x Xeon 8558, 768GB RAM": {GPU: l40s, TotalGPUs: 8, CPU: xeon, Sockets: 2, MemoryGiB: 768},
		"4090":                               {GPU: "NVIDIA RTX 4090"},
	} {
		if got, err := Describe(text); got != want || err != nil {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
	for text, phrase := range map[string]string{"DGX L40S": "names no GPU", "8x A100": "ambiguous", "L40S and L4": "second kind", "a fast one": "no known"} {
		if _, err := Describe(text); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzDescribe(f *testing.F) {
	f.Add("2x HGX H200 in 2 nodes, dual Xeon 8558 + 2 TB")
	f.Add("3 nodes of 0 x")
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := Describe(text); err == nil && (d.TotalGPUs < 0 || d.Nodes < 0 || d.CPU != "" && CPU(d.CPU) == nil) {
			t.Fatalf("%+v", d)
		}
	})
}

func TestALargeHostsPriceIsNotThatOfADesktopsCase(t *testing.T) {
	cpu := CPU("AMD Ryzen 9 7950X")
	order := Order{Platform: PlatformOf(cpu, 1), Nodes: 1, CPU: cpu, Sockets: 1, DIMMGiB: 32}
	for stated, want := range map[int]float64{0: 9000, 8: order.Platform.ChassisUSD} {
		book := Book{PerDollar: 1, Own: map[string]Price{"host 8": {Amount: 9000, Kind: PriceYours, HostGPUs: stated}}}
		parts := book.Bill(order).Parts
		if got := parts[len(parts)-1]; *got.UnitPrice != want {
			t.Errorf("with a host for %d GPUs, %s costs %g", stated, got.Name, *got.UnitPrice)
		}
	}
}
