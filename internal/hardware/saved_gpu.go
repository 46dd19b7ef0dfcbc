package hardware

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/internal/topology"
)

// eccShare is how much less than its datasheet a card may report as its memory.
const eccShare = 0.13

// takeSavedGPUs lists the saved machine's GPUs. Named ones fill its gaps: one
// name stands for every card, and a list of the same length for one each.
func (r *resolver) takeSavedGPUs(named []GPU) error {
	cards := r.savedCards()
	if len(cards) == 0 || len(named) > 1 && len(named) != len(cards) {
		r.Altered = len(named) > 0 && r.saved.CPU != nil
		return nil
	}
	gpus := make([]GPU, len(cards))
	for i, card := range cards {
		gpu, known := r.identify(card)
		if len(named) > 0 {
			asked := named[min(i, len(named)-1)]
			if known && !gpu.Custom && gpu.Name != asked.Name && !r.couldBe(card, asked) {
				gpus[i], r.Altered = asked, true
				continue
			}
			gpu, known = asked, true
		}
		if !known {
			return r.withoutUnknownGPU(card)
		}
		gpus[i] = r.withSavedFacts(gpu, card)
	}
	r.GPUs, r.savedGPUs = gpus, cards
	return nil
}

// savedCards leaves out an integrated GPU where there are real cards, since it
// adds no memory of its own. Integrated ones come last, so indices hold.
func (r *resolver) savedCards() []topology.GPU {
	cards := r.wiring.GPUs
	if len(cards) == 0 {
		for _, m := range r.saved.GPUs {
			cards = append(cards, topology.GPU{Index: m.Index, Name: m.Name, MemoryBytes: m.MemoryBytes})
		}
	}
	if first := slices.IndexFunc(cards, func(g topology.GPU) bool { return g.Integrated }); first >= 0 {
		return cards[:max(1, first)]
	}
	return cards
}

var exampleGPUs = map[string]string{topology.VendorNVIDIA: "RTX 3090", topology.VendorAMD: "MI50 32GB", topology.VendorIntel: "Arc B580"}

func (r *resolver) withoutUnknownGPU(card topology.GPU) error {
	switch {
	case card.Integrated:
	case r.saved.CPU != nil:
		r.warn("unknown_gpu", "GPU %d is in no catalog and was not measured, so the GPUs are left out; add gpu or gpu_bandwidth_gbps", card.Index)
	default:
		if start, isCut := card.CutName(); isCut {
			if rows := r.catalog.modelsStarting(start, card); rows != nil {
				return fault.Invalid("gpu", "nvidia-smi cut GPU %d's name to %q; import nvidia-smi -L too, or add gpu as one of: %s", card.Index, card.Name, r.catalog.gpuNames.list(rows))
			}
		}
		if card.Name != "" {
			return fault.Invalid("gpu", "the saved machine calls GPU %d %q, which is no one model of the catalog; add gpu, or gpu_bandwidth_gbps", card.Index, card.Name)
		}
		example := cmp.Or(exampleGPUs[card.Vendor], exampleGPUs[topology.VendorNVIDIA])
		return fault.Invalid("gpu", "the saved machine does not say which model of the catalog GPU %d is; add gpu, as in gpu=%s, or gpu_bandwidth_gbps", card.Index, example)
	}
	return nil
}

func (r *resolver) measurementOf(card topology.GPU) *GPUMeasurement {
	for i := range r.saved.GPUs {
		if m := &r.saved.GPUs[i]; m.Index == card.Index && m.StreamGBps() > 0 {
			return m
		}
	}
	return nil
}

// identify picks, of the models that a card's name allows, the one nearest in
// memory and compute units. A card that none matches is known by its bandwidth.
func (r *resolver) identify(card topology.GPU) (gpu GPU, known bool) {
	m := r.measurementOf(card)
	if m != nil {
		card.Name, card.MemoryBytes = cmp.Or(m.Name, card.Name), cmp.Or(m.MemoryBytes, card.MemoryBytes)
	}
	whole := card
	if m != nil && m.SliceUnits > 0 {
		// The driver describes the slice, whose size says nothing of the model.
		whole.Name, _, _ = strings.Cut(card.Name, " MIG ")
		whole.MemoryBytes, whole.ComputeUnits = 0, 0
	}
	nearest := math.Inf(1)
	for _, row := range r.modelsOf(whole) {
		candidate := &r.catalog.gpus[row].gpu
		distance := logDistance(whole.MemoryBytes, candidate.labelBytes()) + logDistance(whole.ComputeUnits, candidate.ComputeUnits)
		if distance < nearest {
			gpu, nearest, known = *candidate, distance, true
		}
	}
	gbps := r.asked.GPUBandwidthGBps
	if m != nil {
		gbps = m.StreamGBps() / ReadShareOfPeak
	}
	if known || gbps == 0 {
		return gpu, known
	}
	gpu = r.catalog.customGPU(card.Name, gbps)
	gpu.Vendor, gpu.Target, gpu.Unified = card.Vendor, card.Architecture, card.Integrated
	if i := slices.IndexFunc(r.catalog.chips, func(c chip) bool { return c.Target == card.Architecture }); i >= 0 && card.Architecture != "" {
		gpu.Architecture, gpu.ComputeUnits = r.catalog.chips[i].Architecture, cmp.Or(card.ComputeUnits, gpu.ComputeUnits)
		gpu.Rates = r.catalog.chips[i].rates(gpu.ComputeUnits, gpu.ClockGHz)
	}
	return gpu, true
}

// modelsOf lists the models that a card may be. A driver's name comes first. The
// PCI database's, in brackets, often names one of several that share an id.
func (r *resolver) modelsOf(card topology.GPU) []int {
	byID := r.catalog.gpusByPCIID[card.PCIID]
	if start, isCut := card.CutName(); isCut && len(byID) == 0 {
		return r.likeliest(card, r.catalog.modelsStarting(start, card))
	}
	named := r.modelsNamed(card)
	// Up to Turing, the driver calls a laptop's GPU what it calls the desktop card.
	if len(byID) > 0 && r.isMobile(byID[0]) || isMobile(card.Name) && !strings.Contains(card.Name, "[") {
		desktop := func(row int) bool { return !r.isMobile(row) }
		named, byID = slices.DeleteFunc(named, desktop), slices.DeleteFunc(slices.Clone(byID), desktop)
	}
	if len(byID) > 0 && (len(named) == 0 || strings.Contains(card.Name, "[")) {
		return r.onlyFit(card, byID)
	}
	if both := slices.DeleteFunc(slices.Clone(named), func(row int) bool { return !slices.Contains(byID, row) }); len(both) > 0 {
		return both
	}
	if len(named) > 0 || card.Architecture == "" {
		return named
	}
	var rows []int
	for row := range r.catalog.gpus {
		gpu := &r.catalog.gpus[row].gpu
		if gpu.Target == card.Architecture && gpu.ComputeUnits == card.ComputeUnits && gpu.Unified == card.Integrated && r.isMobile(row) == isMobile(card.Name) {
			rows = append(rows, row)
		}
	}
	return rows
}

func (r *resolver) isMobile(row int) bool { return r.catalog.gpus[row].mobile }

// onlyFit tells the models of one PCI id apart by memory and compute units. It
// gives none where those that remain differ in memory or bandwidth.
func (r *resolver) onlyFit(card topology.GPU, rows []int) []int {
	if len(rows) == 1 {
		return rows
	}
	model := func(row int) *GPU { return &r.catalog.gpus[row].gpu }
	rows = slices.DeleteFunc(slices.Clone(rows), func(row int) bool {
		return !model(row).Unified && logDistance(card.MemoryBytes, model(row).labelBytes()) > eccShare
	})
	// The units are a hint only: some drivers count them in pairs.
	if same := slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return model(row).ComputeUnits != card.ComputeUnits }); len(same) > 0 {
		rows = same
	}
	if slices.ContainsFunc(rows, func(row int) bool {
		return model(row).labelGiB != model(rows[0]).labelGiB || model(row).BandwidthGBps != model(rows[0]).BandwidthGBps
	}) {
		return nil
	}
	if len(rows) > 1 && r.asked.GPU == "" {
		r.warn("ambiguous_gpu", "the PCI id %s may be any of: %s. The first is taken; add gpu to choose", card.PCIID, r.catalog.gpuNames.list(rows))
	}
	return rows
}

// modelsNamed reads a driver's name, or the PCI database's "Vega 20 [Instinct MI50/MI60]".
func (r *resolver) modelsNamed(card topology.GPU) []int {
	name, index := card.Name, r.catalog.gpuNames
	if open := strings.LastIndexByte(name, '['); open >= 0 {
		name = name[open+1:]
	}
	if _, isCut := card.CutName(); isCut {
		return nil
	}
	var rows []int
	for alternative := range strings.SplitSeq(name, "/") {
		asked := index.words.parse(alternative)
		exact := index.matches(asked)
		if len(exact) != 1 || card.MemoryBytes > 0 && logDistance(card.MemoryBytes, r.catalog.gpus[exact[0]].gpu.labelBytes()) > eccShare {
			exact = append(exact, index.byModel[asked.model]...)
		}
		rows = append(rows, exact...)
	}
	return rows
}

// couldBe reports whether a card's own name leaves room for the model asked for.
func (r *resolver) couldBe(card topology.GPU, asked GPU) bool {
	return r.measurementOf(card) == nil &&
		slices.ContainsFunc(r.modelsOf(card), func(row int) bool { return r.catalog.gpus[row].Name == asked.Name })
}

func logDistance[N int | int64](seen, listed N) float64 {
	if seen <= 0 {
		return 0
	}
	return math.Abs(math.Log(float64(seen) / float64(listed)))
}

func (r *resolver) withSavedFacts(gpu GPU, card topology.GPU) GPU {
	if card.PCIeGeneration > 0 && card.PCIeWidth > 0 && !gpu.Unified && !gpu.ownHostLink {
		gpu.PCIeGen, gpu.PCIeLanes = card.PCIeGeneration, card.PCIeWidth
		gpu.HostGBps = pcieGBps(gpu.PCIeGen, gpu.PCIeLanes)
	}
	if card.MemoryBytes > 0 && r.wiring.MemoryHoldsReserve(card) && !gpu.Unified {
		card.MemoryBytes = lessReserve(&gpu, card.MemoryBytes, card.ReservedMemoryBytes)
	}
	gpu.MemoryBytes = cmp.Or(card.MemoryBytes, gpu.MemoryBytes)
	if m := r.measurementOf(card); m != nil {
		gpu.Measured, gpu.FasterTwin = m, r.saved.fasterTwin(m)
		gpu.MemoryBytes = cmp.Or(m.MemoryBytes, gpu.MemoryBytes)
		gpu.HostGBps = cmp.Or(m.HostToDeviceGBps, gpu.HostGBps)
		gpu.BandwidthGBps = max(gpu.BandwidthGBps, m.ReadGBps)
	}
	return gpu
}
