package hardware

import (
	"cmp"
	"math"
	"slices"

	"github.com/tokenroof/tokenroof/internal/topology"
)

// pairLink is the way between two GPUs of a saved machine.
type pairLink struct {
	Link
	nvlinks  int // bonded; 0 over any other path
	noAccess bool
}

// measuredRun is a saved all-reduce within one node, and the kind of link that it ran over.
type measuredRun struct {
	*topology.AllReduce
	kind string
}

func isFabric(kind string) bool { return kind == LinkNVLink || kind == LinkXGMI }

// savedWiringTells is false where the cards were only listed. NUMA nodes alone
// say nothing either of cards that sit on a board of NVLink or xGMI.
func (r *resolver) savedWiringTells(usual string) bool {
	placesCount := len(r.wiring.PCIDevices) > 0 || !isFabric(usual)
	return r.savedGPUs != nil && slices.ContainsFunc(r.wiring.GPUPairs, func(p topology.GPUPair) bool {
		return p.IsTold() || placesCount && !p.IsUnknown()
	})
}

func (r *resolver) takeSavedLinks(usual string) {
	count := len(r.GPUs)
	for _, group := range r.wiring.PeerGroups {
		group = slices.DeleteFunc(slices.Clone(group), func(device int) bool { return device >= count })
		if len(group) > 0 {
			r.PeerGroups = append(r.PeerGroups, group)
		}
	}
	if len(r.PeerGroups) < 2 {
		r.PeerGroups = nil
	}
	r.pairLinks = slices.Collect(slices.Chunk(make([]pairLink, count*count), count))
	r.nvlinks = make([]int, count)
	r.Link = Link{}
	for _, pair := range r.wiring.GPUPairs {
		if pair.A < 0 || pair.A >= pair.B || pair.A >= count {
			continue
		}
		if r.nvlinks[pair.A] += pair.Links; pair.B >= count {
			continue
		}
		r.nvlinks[pair.B] += pair.Links
		link := pairLink{Link: r.savedLink(pair, usual), noAccess: !pair.PeerAccess.Works()}
		if link.Kind == LinkNVLink {
			link.nvlinks = pair.Links
		}
		r.pairLinks[pair.A][pair.B], r.pairLinks[pair.B][pair.A] = link, link
		if r.peerGroupOf(pair.A) == r.peerGroupOf(pair.B) {
			r.Link = slower(r.Link, link.Link)
		}
	}
	r.Link = cmp.Or(r.Link, r.HostLink)
	if ring, ok := r.ringAmong(firstDevices(count)); ok {
		r.Link = ring
	}
}

func firstDevices(count int) []int {
	devices := make([]int, count)
	for i := range devices {
		devices[i] = i
	}
	return devices
}

func (r *resolver) savedLink(pair topology.GPUPair, usual string) Link {
	link := gpuLink(r.savedKind(pair, usual), &r.GPUs[pair.A], &r.GPUs[pair.B])
	link.CopyLatencyUS = pair.CopyLatencyUS
	if pair.PeerAccess == topology.AccessRefused || pair.PeerAccess == topology.AccessBroken {
		pair.CopyGBps = 0
	}
	link.GBps = cmp.Or(pair.CopyGBps, pair.HostCopyGBps, link.GBps)
	// An exchange goes both ways, so the slower way counts.
	gbps := math.Inf(1)
	for i := range r.saved.GPUPairs {
		m := &r.saved.GPUPairs[i]
		if min(m.From, m.To) == pair.A && max(m.From, m.To) == pair.B && m.GBps > 0 && m.PeerAccess == (link.Kind != LinkHost) {
			gbps = min(gbps, m.GBps)
			link.GBps, link.Copies = gbps, link.Copies.slower(m.copyTimes())
		}
	}
	return link
}

func (r *resolver) savedKind(pair topology.GPUPair, usual string) string {
	gpu := &r.GPUs[pair.A]
	beyondSlot := pair.ReportedPath == "" && gpu.PeerGBps > 0 && pair.CopyGBps > pcieGBps(gpu.PCIeGen, gpu.PCIeLanes)/payloadShare
	switch {
	case !pair.PeerAccess.Works():
		return LinkHost
	case pair.Path == topology.PathNVLink, beyondSlot && gpu.Vendor == topology.VendorNVIDIA:
		return LinkNVLink
	case pair.Path == topology.PathXGMI, beyondSlot:
		return LinkXGMI
	case pair.ReportedPath == "" && isFabric(usual) && len(r.wiring.PCIDevices) == 0:
		return usual
	case pair.PeerAccess == topology.AccessInferred && usual == LinkHost:
		return LinkHost // wiring is not permission
	}
	return LinkPCIeP2P
}

// ringAmong serves a mesh in which NVLink joins all the devices, but some only
// through others. A collective goes round it on the links that lie among them.
func (m *Machine) ringAmong(devices []int) (ring Link, ok bool) {
	var reached [MaxGPUs]bool
	reached[devices[0]] = true
	for grew := true; grew; {
		grew = false
		for _, a := range devices {
			for _, b := range devices {
				if reached[a] && !reached[b] && m.pairLinks[a][b].nvlinks > 0 {
					reached[b], grew = true, true
				}
			}
		}
	}
	ring = Link{Kind: LinkNVLink, GBps: math.Inf(1)}
	for _, a := range devices {
		if !reached[a] {
			return Link{}, false
		}
		links := 0
		for _, b := range devices {
			links += m.pairLinks[a][b].nvlinks
			ring.Indirect = ring.Indirect || a != b && m.pairLinks[a][b].nvlinks == 0
		}
		each, gbps := gpuLink(LinkNVLink, &m.GPUs[a], &m.GPUs[a]).GBps/float64(max(1, m.nvlinks[a])), 0.0
		for _, b := range devices {
			if pair := &m.pairLinks[a][b]; pair.nvlinks > 0 {
				gbps += min(each*float64(pair.nvlinks), pair.GBps) // which is less only where it was measured
				ring.Copies = ring.Copies.slower(pair.Copies.ofShare(float64(pair.nvlinks) / float64(links)))
			}
		}
		ring.GBps = min(ring.GBps, gbps)
	}
	// Where every pair has links of its own, only a mesh that is partial elsewhere shows that there is no switch.
	return ring, ring.Indirect || m.Link.Indirect && len(devices) > 1
}

// takeSavedAllReduces keeps the runs within one node that the request's GPUs could repeat.
func (r *resolver) takeSavedAllReduces() {
	var runs []measuredRun
	for i := range r.wiring.AllReduces {
		if run := &r.wiring.AllReduces[i]; run.Nodes == 1 {
			link, _ := r.LinkAmong(firstDevices(min(run.Ranks, len(r.GPUs))))
			runs = append(runs, measuredRun{run, link.Kind})
		}
	}
	r.allReduces = runs
}

// allReduceOver gives, of the runs over this kind of link, the nearest in ranks.
func (m *Machine) allReduceOver(kind string, ranks int) (nearest *topology.AllReduce) {
	for _, run := range m.allReduces {
		if run.kind == kind && (nearest == nil || logDistance(run.Ranks, ranks) < logDistance(nearest.Ranks, ranks)) {
			nearest = run.AllReduce
		}
	}
	return nearest
}

// takeSavedNetwork sets the rate at which a saved run over several nodes would
// have taken as long as it did, after the part of it within each node.
func (r *resolver) takeSavedNetwork(run *topology.AllReduce) {
	r.Network.AllReduce = run
	if run.BusGBps == 0 {
		return
	}
	sent := func(ranks int) float64 { return 1 - 1/float64(ranks) }
	whole := sent(run.Ranks) / run.BusGBps
	between := whole
	if r.Link.GBps > 0 {
		// The two parts overlap in a real run, so the network is left at least this share.
		const leastShare = 0.25
		between = max(leastShare*whole, whole-sent(run.PerNode())/(r.Link.GBps*float64(max(1, r.Link.Ports))))
	}
	r.Network.Ports = min(r.Network.Ports, run.PerNode())
	r.Network.GBps = sent(run.Nodes) / between / float64(r.Network.Ports)
}

// savedNetworkRun is nil where the request names a network of its own.
func (r *resolver) savedNetworkRun(asked string) *topology.AllReduce {
	i := slices.IndexFunc(r.wiring.AllReduces, func(run topology.AllReduce) bool { return run.Nodes > 1 })
	if i < 0 || asked != "" || r.savedGPUs == nil {
		return nil
	}
	return &r.wiring.AllReduces[i]
}
