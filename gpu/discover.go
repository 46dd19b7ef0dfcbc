package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tokenroof/tokenroof/gpu/internal/driver"
	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
	"github.com/tokenroof/tokenroof/gpu/internal/native"
	"github.com/tokenroof/tokenroof/gpu/internal/smi"
	"github.com/tokenroof/tokenroof/kernels"
)

// Discover lists the GPUs that Open can name, and creates a context on none.
// The compute library decides which those are; the management library, where
// there is one, adds what it knows. With no driver the lists are empty.
func Discover() Inventory {
	inventory := Inventory{GPUs: []Info{}, Peers: []Peer{}, Warnings: []kernels.Warning{}}
	for _, b := range backends {
		inventory.discover(b)
	}
	return inventory
}

// found is a visible device, and its index among the management library's cards or -1.
type found struct {
	name       string
	properties driver.Properties
	card       int
}

func (inv *Inventory) discover(b *backend) {
	api, apiErr := b.api()
	inv.warnOf(b.name, apiErr)
	report, err := b.manager()
	if apiErr == nil && api.Devices > 0 || len(report.Cards) > 0 {
		inv.warnOf(b.name, err) // otherwise it is a library on a host with no such GPU
	}

	var devices []found
	claims := make([]int, len(report.Cards))
	for ordinal := 0; apiErr == nil && ordinal < api.Devices; ordinal++ {
		properties, err := api.Properties(ordinal)
		if err != nil {
			inv.warnOf(b.deviceName(ordinal), err)
			continue
		}
		d := found{b.deviceName(ordinal), properties, matchCard(properties, report.Cards, claims)}
		devices, inv.GPUs = append(devices, d), append(inv.GPUs, d.info(api, report))
	}
	inv.addPeers(api, report, devices)

	for i, card := range report.Cards {
		if claims[i] == 0 {
			inv.warn(WarnHiddenGPUs, "the GPU at %s cannot be measured; check %s, and that %s is installed", card.PCIAddress, b.variables, b.install)
		}
	}
}

func (inv *Inventory) addPeers(api *driver.API, report smi.Report, devices []found) {
	for _, from := range devices {
		for _, to := range devices {
			if from.name == to.name {
				continue
			}
			access, err := api.CanAccessPeer(from.properties, to.properties)
			inv.warnOf(from.name+" to "+to.name, err)
			link := report.Links[[2]int{from.card, to.card}]
			inv.Peers = append(inv.Peers, Peer{from.name, to.name, access && err == nil, link.Kind, link.Path, link.Status})
		}
	}
}

func (inv *Inventory) warnOf(subject string, err error) {
	if err != nil && !errors.Is(err, native.ErrAbsent) {
		inv.warn(WarnDriver, "%s: %v", subject, err)
	}
}

func (inv *Inventory) warn(code, format string, args ...any) {
	inv.Warnings = append(inv.Warnings, kernels.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
}

// matchCard finds a device's card by UUID, or else by PCI address, and counts
// the claim. The partitions of an AMD card share a slot and may share the whole
// address, so among equals it takes the least claimed.
func matchCard(p driver.Properties, cards []smi.Card, claims []int) int {
	slot := func(address string) string { return address[:max(len(address)-1, 0)] }
	best, bestRank := -1, 0
	for i, card := range cards {
		rank := 0
		switch {
		case card.UUID != "" && card.UUID == p.UUID:
			rank = 4
		case card.PCIAddress == "" || slot(card.PCIAddress) != slot(p.PCIAddress):
		case claims[i] > 0:
			rank = 1
		case card.PCIAddress != p.PCIAddress:
			rank = 2
		default:
			rank = 3
		}
		if rank > bestRank {
			best, bestRank = i, rank
		}
	}
	if best >= 0 {
		claims[best]++
	}
	return best
}

func (d found) info(api *driver.API, report smi.Report) Info {
	var card smi.Card
	if d.card >= 0 {
		card = report.Cards[d.card]
	}
	p := d.properties
	info := Info{
		Device: d.name, Name: p.Name, Architecture: p.Architecture, UUID: p.UUID, PCIAddress: p.PCIAddress,
		DriverVersion: cmp.Or(report.DriverVersion, api.Version), StandIn: api.StandIn,
		MemoryBytes: p.MemoryBytes, FreeMemoryBytes: card.FreeBytes, Multiprocessors: p.Multiprocessors, Integrated: p.Integrated,
		CacheBytes: p.CacheBytes, MatrixCores: p.Target.Cores != kernel.NoCores,
		PCIeGeneration: card.PCIeGeneration, PCIeWidth: card.PCIeWidth, NVLinks: card.NVLinks,
		TemperatureC: card.TemperatureC, PowerW: card.PowerW, PowerLimitW: card.PowerLimitW,
		ComputePartition: card.ComputePartition, MemoryPartition: card.MemoryPartition, MIGInstances: []MIGInstance{},
	}
	if _, profile, isInstance := strings.Cut(p.Name, " MIG "); isInstance {
		info.MIGProfile, info.FreeMemoryBytes = profile, nil // the card's free memory is not the instance's
	}
	for _, m := range card.Instances {
		info.MIGInstances = append(info.MIGInstances, MIGInstance{m.UUID, m.Profile, m.GPUInstance, m.ComputeInstance, m.Multiprocessors, m.MemoryBytes})
		if strings.TrimPrefix(m.UUID, "MIG-") == strings.TrimPrefix(p.UUID, "GPU-") {
			info.UUID, info.MIGProfile, info.FreeMemoryBytes = m.UUID, cmp.Or(m.Profile, info.MIGProfile), m.FreeBytes
		}
	}
	if free := info.FreeMemoryBytes; free != nil {
		info.FreeMemoryBytes = new(min(*free, p.MemoryBytes)) // an AMD partition may be told its whole card's
	}
	return info
}
