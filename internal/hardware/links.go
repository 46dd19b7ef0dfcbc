package hardware

import (
	"cmp"
	"math"
	"slices"

	"github.com/tokenroof/tokenroof/internal/fault"
)

// gpuLinkKinds are the ways in which the GPUs of a node talk, from near to far.
var gpuLinkKinds = []string{LinkNVLink, LinkXGMI, LinkPCIeP2P, LinkHost}

// Distance ranks a link between GPUs by its latency, from 0 for the nearest.
func (l Link) Distance() int { return slices.Index(gpuLinkKinds, l.Kind) }

var linkSpellings = map[string]string{
	"nvswitch": LinkNVLink, "infinity_fabric": LinkXGMI, "p2p": LinkPCIeP2P,
	"ib": LinkInfiniBand, "rocev2": LinkRoCE, "tcp": LinkEthernet,
}

// payloadShare is what packet headers leave of a link's line rate.
const payloadShare = 0.8

func pcieGBps(generation, lanes int) float64 {
	const gen3LaneGBps = 0.985 // each generation doubles it
	const newest, widest = 8, 32
	return gen3LaneGBps * math.Exp2(float64(min(generation, newest)-3)) * float64(min(lanes, widest)) * payloadShare
}

func linkKind(text string) string {
	kind := keyword(text)
	return cmp.Or(linkSpellings[kind], kind)
}

func gpuLink(kind string, a, b *GPU) Link {
	link := Link{Kind: kind, GBps: min(a.HostGBps, b.HostGBps)}
	switch kind {
	case LinkNVLink:
		link.GBps = max(link.GBps, min(a.PeerGBps, b.PeerGBps)*payloadShare)
	case LinkXGMI:
		// There is no switch: a card's total is divided among its peers.
		link.Ports = max(1, a.Host.MeshPeers)
		link.GBps = cmp.Or(min(a.PeerGBps, b.PeerGBps)*payloadShare/float64(link.Ports), link.GBps)
	case LinkHost:
		link.GBps /= 2 // up to the host, then down again
	}
	return link
}

func slower(a, b Link) Link {
	if a.Kind == "" {
		return b
	}
	gbps, us := min(a.GBps, b.GBps), max(a.CopyLatencyUS, b.CopyLatencyUS)
	copies := a.Copies.slower(b.Copies)
	if b.Distance() > a.Distance() {
		a = b
	}
	a.GBps, a.CopyLatencyUS, a.Copies = gbps, us, copies
	return a
}

func (r *resolver) resolveLinks() error {
	asked := linkKind(r.asked.Interconnect)
	if asked != "" && !slices.Contains(gpuLinkKinds, asked) {
		return fault.Invalid("interconnect", "%q is unknown; use nvlink, xgmi, pcie_p2p or host", r.asked.Interconnect)
	}
	r.Spec.Interconnect = ""
	if len(r.GPUs) < 2 {
		return nil
	}
	kind, err := r.chooseLinkKind(asked)
	if err != nil {
		return err
	}
	for i := range r.GPUs[1:] {
		r.Link = slower(r.Link, gpuLink(kind, &r.GPUs[i], &r.GPUs[i+1]))
		r.HostLink = slower(r.HostLink, gpuLink(LinkHost, &r.GPUs[i], &r.GPUs[i+1]))
	}
	if asked == "" {
		if r.savedWiringTells(kind) {
			r.takeSavedLinks(kind)
		}
		if r.savedGPUs != nil {
			r.takeSavedAllReduces()
		}
		r.warnOfAssumedPeers(kind)
	}
	r.Spec.Interconnect = r.Link.Kind
	if host := r.GPUs[0].Host; r.savedGPUs == nil && host != &pcieServer && len(r.GPUs) > max(host.GPUs, host.NVLinkDomain) {
		r.warn("unusual_host", "gpu_count is per node, and the usual %s holds %d of the %s, so %d would be %d nodes with a network between them; "+
			"this estimate takes them to be one", host.Name, host.GPUs, r.GPUs[0].Name, len(r.GPUs), (len(r.GPUs)+host.GPUs-1)/host.GPUs)
	}
	return nil
}

// Cards without a switch or a board of their own are joined by bridges.
var cardsPerBridge = map[string]int{LinkNVLink: 2, LinkXGMI: 4}

var fabricVendor = map[string]string{LinkNVLink: "nvidia", LinkXGMI: "amd"}

func (r *resolver) chooseLinkKind(asked string) (string, error) {
	first := &r.GPUs[0]
	usual := first.Interconnect
	for i := range r.GPUs {
		gpu := &r.GPUs[i]
		if isFabric(asked) && !gpu.Custom && (gpu.Vendor != fabricVendor[asked] || gpu.PeerGBps == 0) {
			return "", fault.Impossible("interconnect", "the %s has no %s; use pcie_p2p or host", gpu.Name, asked)
		}
		if gpu.Architecture != first.Architecture || gpu.Interconnect != first.Interconnect {
			usual = LinkHost
		}
	}
	if limit := cardsPerBridge[asked]; limit > 0 && asked != usual && len(r.GPUs) > limit && !first.Custom {
		r.warn("bridge_too_small", "%s bridges join only %d of the %s, so %d of them talk over %s", asked, limit, first.Name, len(r.GPUs), usual)
		r.bridged, r.bridgeLink = limit, gpuLink(asked, first, first)
		return usual, nil
	}
	if asked == LinkPCIeP2P && usual == LinkHost && first.Vendor == "nvidia" {
		r.warn("peer_access_unusual", "stock drivers give these cards no peer access over PCIe; this estimate assumes a driver that does")
	}
	return cmp.Or(asked, usual), nil
}

// warnOfAssumedPeers is for AMD's cards, whose peer access hangs on the board,
// its firmware and the kernel. Modules on a board of xGMI always have it.
func (r *resolver) warnOfAssumedPeers(kind string) {
	if r.pairLinks != nil || r.allReduces != nil || kind == LinkXGMI || slices.ContainsFunc(r.GPUs, func(g GPU) bool { return g.Vendor != "amd" }) {
		return
	}
	priced := ", and interconnect=host prices a machine without it"
	if kind == LinkHost {
		priced = ", though their traffic is priced through the host"
	}
	r.warn("peer_access_assumed", "nothing says how these AMD cards are wired, so peer access between them is assumed%s. Many boards refuse it, "+
		"above all across sockets, and an engine that tries a peer copy may then abort. Check it with amd-smi topology or "+
		"rocm-smi --showtopo --showtopoaccess, and import that output as a machine", priced)
}

// LinkAmong returns the link over which the given GPUs talk, which as a rule is
// the slowest between any two, and whether they lie in more than one peer group.
func (m *Machine) LinkAmong(devices []int) (link Link, crossesPeerGroups bool) {
	switch {
	case m.bridged > 0 && slices.Min(devices)/m.bridged == slices.Max(devices)/m.bridged:
		return m.bridgeLink, false
	case m.pairLinks == nil || len(devices) == 0 || slices.Min(devices) < 0 || slices.Max(devices) >= len(m.pairLinks):
		link = m.Link
	default:
		link, crossesPeerGroups = m.savedLinkAmong(devices)
	}
	link.AllReduce = m.allReduceOver(link.Kind, len(devices))
	return link, crossesPeerGroups
}

func (m *Machine) savedLinkAmong(devices []int) (link Link, crossesPeerGroups bool) {
	for i, a := range devices {
		crossesPeerGroups = crossesPeerGroups || m.peerGroupOf(a) != m.peerGroupOf(devices[0])
		for _, b := range devices[:i] {
			if m.pairLinks[a][b].Kind != "" {
				link = slower(link, m.pairLinks[a][b].Link)
			}
		}
	}
	if link.Kind != LinkNVLink || m.Link.Indirect {
		if ring, ok := m.ringAmong(devices); ok {
			return ring, false
		}
	}
	return cmp.Or(link, m.Link), crossesPeerGroups
}

// lacksDirectAccess reports whether a saved machine gives some two of the devices no peer access.
func (m *Machine) lacksDirectAccess(devices []int) bool {
	if m.pairLinks == nil {
		return false
	}
	for i, a := range devices {
		for _, b := range devices[:i] {
			if m.pairLinks[a][b].noAccess {
				return true
			}
		}
	}
	return false
}

func (m *Machine) peerGroupOf(device int) int {
	return slices.IndexFunc(m.PeerGroups, func(group []int) bool { return slices.Contains(group, device) })
}
