package systems

import (
	"cmp"
	"strings"

	"github.com/tokenroof/tokenroof/internal/hardware"
)

// Part is one line of a parts list.
type Part struct {
	Name        string   `json:"name"`
	Quantity    float64  `json:"quantity"`
	UnitPrice   *float64 `json:"unit_price"`
	Total       *float64 `json:"total"`
	PriceSource string   `json:"price_source"`
	PriceKind   string   `json:"price_kind"`
	PriceDate   string   `json:"price_date"`
}

// Order is so many nodes of one platform.
type Order struct {
	Platform *Platform
	Nodes    int
	GPU      *hardware.GPU // nil on CPUs alone
	GPUs     int           // in all

	// CPU holds weights, with a DIMM in every channel. It is nil where the host only feeds the GPUs.
	CPU              *hardware.CPURow
	Sockets, DIMMGiB int

	// Fabric is the kind of network over which the nodes work together, and empty when they exchange nothing.
	Fabric string
}

// Bill is what an order costs and takes.
type Bill struct {
	Parts []Part // the main one first
	// Cost sums the parts that have a price.
	Cost float64
	// Unpriced names the others, and MainUnpriced is set when they include one that does the work.
	Unpriced     []string
	MainUnpriced bool
	Watts        float64 // at the wall, under full load
	RackUnits    int
}

// Add appends a part.
func (b *Bill) Add(name string, quantity int, p Price, main bool) {
	part := Part{Name: name, Quantity: float64(quantity), PriceSource: p.Source, PriceKind: p.Kind, PriceDate: p.Date}
	if p.Kind == PriceNone {
		b.Unpriced, b.MainUnpriced = append(b.Unpriced, name), b.MainUnpriced || main
	} else {
		part.UnitPrice, part.Total = &p.Amount, new(p.Amount*part.Quantity)
		b.Cost += *part.Total
	}
	b.Parts = append(b.Parts, part)
}

// Bill prices an order.
func (b *Book) Bill(o Order) Bill {
	p := o.Platform
	units := o.Nodes / p.Nodes
	bill := Bill{Parts: make([]Part, 0, 6), Watts: float64(units) * p.BaseWatts, RackUnits: units * p.RackUnits}
	whole := p.Kind == KindUnified
	if o.GPU != nil {
		bill.Watts += float64(o.GPUs) * o.GPU.TDPWatts
		price := b.price(o.GPU.Name, true)
		if p.Kind == KindRack && price.Kind != PriceYours {
			whole = true
			bill.Add(o.GPU.Name+" "+p.Name+", complete", units, price, true)
		} else {
			bill.Add(o.GPU.Name, o.GPUs, price, true)
		}
	}
	if !whole {
		b.addHosts(&bill, &o)
	}
	b.addNetwork(&bill, &o)
	return bill
}

func (b *Book) addHosts(bill *Bill, o *Order) {
	p := o.Platform
	cpu, sockets, dimms, dimmGiB := CPU(p.CPU), p.Sockets, p.DIMMs, p.DIMMGiB
	if o.CPU != nil {
		cpu, sockets, dimms, dimmGiB = o.CPU, o.Sockets, o.Sockets*o.CPU.MemoryChannels, o.DIMMGiB
	}
	if cpu != nil {
		bill.Watts += float64(o.Nodes*sockets) * cpu.TDPWatts
	}
	host, own := b.ownHost((o.GPUs + o.Nodes - 1) / o.Nodes)
	if o.CPU != nil && p.RackUnits == 0 && host.HostGPUs > p.Slots {
		own = false // a large server's price says nothing of the machine at a desk that this CPU goes into
	}
	// The buyer's price for a host of GPUs covers its CPUs and memory.
	switch feeds := o.CPU == nil; {
	case feeds && own:
		bill.Add(p.nodeName()+" without GPUs", o.Nodes, host, false)
		return
	case feeds && b.PerDollar == 0:
		bill.Add(Host, o.Nodes, NoPrice, false)
		return
	case !own:
		host = b.convert(assumed(p.ChassisUSD))
	}
	if cpu != nil {
		bill.Add(cpu.Name, o.Nodes*sockets, b.price(cpu.Name, o.GPU == nil), o.CPU != nil)
		module := b.price(p.dimmName(dimmGiB), false)
		if perGiB, known := b.Own[Memory]; known {
			module = perGiB
			module.Amount *= float64(dimmGiB)
		}
		bill.Add(p.dimmName(dimmGiB), o.Nodes*dimms, module, false)
	}
	bill.Add(p.nodeName()+": case, board, power supplies and disks", o.Nodes, host, false)
}

func (p *Platform) nodeName() string {
	if p.Kind == KindRack {
		return p.Host
	}
	return p.Name
}

func (b *Book) addNetwork(bill *Bill, o *Order) {
	const portWatts = 40 // a NIC and its switch port
	if o.Nodes == o.Platform.Nodes {
		return
	}
	ports := o.Nodes
	if o.GPU != nil && o.GPU.Host.PortGbit > 0 && o.Fabric != hardware.LinkEthernet {
		ports = o.GPUs
	}
	if o.Fabric != "" {
		bill.Watts += float64(ports) * portWatts
	}
	own, known := b.ownNetwork(cmp.Or(o.Fabric, hardware.LinkEthernet))
	switch {
	case known:
		bill.Add(strings.TrimSpace(o.Fabric+" network for a node"), o.Nodes, own, false)
	case b.PerDollar == 0 && o.Fabric == "":
		// Nodes that exchange nothing can do with the network that is there.
	case b.PerDollar == 0:
		bill.Add(Network, o.Nodes, NoPrice, false)
	case o.Fabric == "" || o.Fabric == hardware.LinkEthernet || o.Platform.Kind == KindUnified:
		bill.Add("network port and cable", o.Nodes, b.price("network port and cable", false), false)
	default:
		for _, name := range []string{"RDMA network card and cable", "400 Gb/s switch port"} {
			bill.Add(name, ports, b.price(name, false), false)
		}
	}
}

// Housing gives the power and the rack units of a machine that is described by its parts, from the platform most like it.
func Housing(m *hardware.Machine) (watts float64, rackUnits int) {
	var p *Platform
	for i := range m.GPUs {
		watts += m.GPUs[i].TDPWatts
	}
	if len(m.GPUs) == 0 {
		p = PlatformOf(&hardware.CPURow{Class: m.CPU.Class}, min(2, m.CPU.Sockets))
	} else {
		p = nearestPlatform(&m.GPUs[0], len(m.GPUs))
	}
	watts += p.BaseWatts / float64(p.Nodes)
	switch {
	case p.BuiltIn() && p.CPU == "":
	case m.CPU.Assumed:
		watts += float64(p.Sockets) * CPU(p.CPU).TDPWatts
	default:
		watts += float64(m.CPU.Sockets) * m.CPU.TDPWatts
	}
	return watts * float64(m.Nodes), (m.Nodes*p.RackUnits + p.Nodes - 1) / p.Nodes
}

// nearestPlatform is the smallest that holds so many of a GPU, or else the largest that holds any.
func nearestPlatform(gpu *hardware.GPU, count int) *Platform {
	nearest := &platforms()[0]
	for _, nearest = range PlatformsFor(gpu, true) {
		if nearest.Holds(gpu) >= count {
			break
		}
	}
	return nearest
}
