package recommend

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tokenroof/tokenroof/internal/estimate"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/model"
	"github.com/tokenroof/tokenroof/internal/shard"
)

const (
	// worthwhileGain is the least that an upgrade must bring to be named.
	worthwhileGain = 1.1
	// nextStep is the least bandwidth ratio that counts as the next part up. Without it the dearest
	// would always win.
	nextStep = 1.25
	// firstGPU goes into a machine that has none.
	firstGPU = "NVIDIA RTX 5090"
)

var (
	catalogGPUs = sync.OnceValue(hardware.GPUs)
	catalogCPUs = sync.OnceValue(hardware.CPUs)
)

// A change is one purchase, and the fields of an estimate that describe it.
type change struct {
	what   string
	fields map[string]string
}

// AddUpgrade names in a request's result the one change of hardware that makes
// it fastest. It costs several more estimates, so searches do not ask for it.
func AddUpgrade(result *estimate.Result, req estimate.Request, m *model.Model, saved *hardware.Profile) {
	machine, err := hardware.Resolve(req.Spec, saved)
	if err != nil || req.UnderLoad() {
		return
	}
	changes, least := remedyChanges(result, &machine), 0.0
	if result.DecodeTPS != nil {
		changes, least = gpuChanges(req, result, &machine), worthwhileGain**result.DecodeTPS
		if shard.UsesHost(result.Placement) && !machine.CPU.Assumed && req.CPUBandwidthGBps == 0 && machine.SoldMemoryGiB() == nil {
			changes = append(hostChanges(&machine.CPU), changes...)
		}
	}
	for _, c := range changes {
		other, query := req, url.Values{}
		other.Brief = true
		for name, value := range c.fields {
			_ = other.Set(name, value) // each is a field of an estimate, in its type
			query.Set(name, value)
		}
		upgraded, err := estimate.Estimate(other, m, saved)
		if err != nil || !runs(&upgraded) || *upgraded.DecodeTPS <= least {
			continue
		}
		least, result.UpgradeQuery, result.UpgradeDecodeTPS = *upgraded.DecodeTPS, query.Encode(), upgraded.DecodeTPS
		if result.DecodeTPS == nil {
			result.Upgrade = fmt.Sprintf("With %s it fits, at %.1f tokens/s.", c.what, least)
			continue
		}
		result.UpgradeGain = new(least / *result.DecodeTPS)
		result.Upgrade = fmt.Sprintf("With %s it reaches %.1f tokens/s, %.1f times as many.", c.what, least, *result.UpgradeGain)
	}
}

// remedyChanges are the remedies that take more hardware.
func remedyChanges(result *estimate.Result, machine *hardware.Machine) (changes []change) {
	const mostDesktopGiB = 256 // four modules of 64
	wording := map[string]string{"gpu_count": "%s such GPUs", "pp": "%s stages of such GPUs", "nodes": "%s such nodes", "memory_gib": "%s GiB of memory"}
	for _, r := range result.WouldFit {
		if amount, _ := strconv.Atoi(r.Value); machine.CPU.Class == "desktop" && machine.SoldMemoryGiB() == nil && amount > mostDesktopGiB {
			continue
		}
		if what, ok := wording[r.Field]; ok {
			changes = append(changes, change{fmt.Sprintf(what, r.Value), map[string]string{r.Field: r.Value}})
		}
	}
	return changes
}

func hostChanges(cpu *hardware.CPU) (changes []change) {
	if cpu.MemoryChannels > 0 && cpu.MemoryChannels < cpu.MaxChannels {
		changes = append(changes, change{fmt.Sprintf("all %d memory channels filled", cpu.MaxChannels), map[string]string{"memory_channels": strconv.Itoa(cpu.MaxChannels)}})
	}
	at := slices.IndexFunc(catalogCPUs(), func(row hardware.CPURow) bool { return row.Name == cpu.Name })
	if at < 0 {
		return changes
	}
	own := &catalogCPUs()[at]
	if cpu.MemoryType != "" && cpu.MemoryType != own.MemoryType {
		changes = append(changes, change{own.MemoryType + " memory", map[string]string{"memory_type": own.MemoryType}})
	}
	if cpu.BandwidthLimit != hardware.LimitCCDLinks && cpu.BandwidthLimit != hardware.LimitCores || cpu.UsableCores < cpu.Sockets*own.Cores {
		return changes
	}
	// The CPU cannot read what its channels deliver, and a larger one for that board can.
	var next *hardware.CPURow
	for i := range catalogCPUs() {
		row := &catalogCPUs()[i]
		if row.Platform == own.Platform && row.MaxSockets >= cpu.Sockets && row.BandwidthGBps >= nextStep*own.BandwidthGBps &&
			row.Cores >= own.Cores && (next == nil || row.Cores < next.Cores) {
			next = row
		}
	}
	if next != nil {
		fields := map[string]string{"cpu": next.Name, "sockets": strconv.Itoa(cpu.Sockets)}
		changes = append(changes, change{fmt.Sprintf("the %s in place of the %s", next.Name, own.Name), fields})
	}
	return changes
}

func gpuChanges(req estimate.Request, result *estimate.Result, machine *hardware.Machine) (changes []change) {
	count := len(machine.GPUs)
	switch {
	case count == 0 && machine.SoldMemoryGiB() == nil:
		return []change{{"one " + firstGPU, map[string]string{"gpu": firstGPU}}}
	case count == 0, machine.MIG != nil, inLaptop(machine.GPUs[0].Name, machine.GPUs[0].Class),
		slices.ContainsFunc(machine.GPUs, func(g hardware.GPU) bool { return g.Name != machine.GPUs[0].Name }):
		return nil
	}
	gpu := &machine.GPUs[0]
	// If weights are on the host, one more card takes some of them. Otherwise a split needs twice as many cards.
	more, most := 2*count, 4
	if shard.UsesHost(result.Placement) {
		more = count + 1
	}
	if gpu.Class != "consumer" {
		most = gpu.Host.GPUs
	}
	if !gpu.Unified && more <= most && req.TP+req.PP == 0 {
		changes = append(changes, change{fmt.Sprintf("%d such GPUs", more), map[string]string{"gpu": gpu.Name, "gpu_count": strconv.Itoa(more)}})
	}
	if next := nextGPU(gpu); next != nil && req.GPUBandwidthGBps+req.GPUMemoryGiB == 0 {
		fields := map[string]string{"gpu": next.Name}
		if !machine.CountOpen {
			fields["gpu_count"] = strconv.Itoa(count)
		}
		changes = append(changes, change{fmt.Sprintf("the %s in place of the %s", next.Name, gpu.Name), fields})
	}
	return changes
}

// nextGPU is the card of least bandwidth among those that are a step up.
func nextGPU(own *hardware.GPU) (next *hardware.GPURow) {
	for i := range catalogGPUs() {
		if row := &catalogGPUs()[i]; isStepUp(own, row) && (next == nil || row.BandwidthGBps < next.BandwidthGBps) {
			next = row
		}
	}
	return next
}

// notACard matches half of a card, and a GPU that comes only on its own CPU's board.
var notACard = regexp.MustCompile(`GCD$|^NVIDIA G[BH]\d{3}`)

// isStepUp holds for a GPU of the same vendor and class with no less memory or arithmetic.
func isStepUp(own *hardware.GPU, row *hardware.GPURow) bool {
	rate := func(r hardware.Rates) float64 { return cmp.Or(r.FP16TensorTFLOPS, r.FP16VectorTFLOPS) }
	switch {
	case row.Vendor != own.Vendor, row.Class != own.Class, row.BandwidthGBps < nextStep*own.BandwidthGBps, rate(row.Rates) < rate(own.Rates):
		return false
	case row.Vendor == "apple" && row.Architecture < own.Architecture: // an M1 Ultra is no upgrade of an M4 Max
		return false
	}
	return row.MemoryGiB*hardware.GiB >= 0.98*float64(own.MemoryBytes) && !inLaptop(row.Name, row.Class) && !notACard.MatchString(row.Name)
}

var laptopEnding = regexp.MustCompile(`(Max-Q|\d{3}[MS])$`)

// inLaptop is false of a workstation's Max-Q, which is a card.
func inLaptop(name, class string) bool {
	return strings.Contains(name, "Laptop") || class == "consumer" && laptopEnding.MatchString(name)
}
