package cost

import (
	"math"

	c "github.com/tokenroof/tokenroof/internal/cost/constants"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/ops"
)

// Latencies that too few runs bear on to be fitted. docs/hardware.md gives their sources.
var networkLatency = map[string]Seconds{
	hardware.LinkInfiniBand: 25 * Microsecond, hardware.LinkRoCE: 55 * Microsecond, hardware.LinkEthernet: 200 * Microsecond,
}

const (
	xgmiOverNVLink    = 2 // in latency
	mostRanksMeasured = 8 // over PCIe; the contention is not carried further
	rowSplitGather    = 100 * Microsecond
	// rpcRoundTrips is those that ggml's RPC makes to hand a step to another host.
	rpcRoundTrips = 10
)

// Links is the paths among a replica's GPUs, and to their host, as one set of kernels drives them.
type Links struct {
	hardware.Fabric
	Kernels
	Card *hardware.GPU // whose slot stands for all of them; nil without GPUs
	// NCCL is set when collectives go through that library and not a kernel of the engine's own.
	NCCL bool
}

// Time prices a list of collectives, whose ranks count from the given GPU.
func (l *Links) Time(k *c.Set, list []ops.Collective, firstRank int) (time Seconds) {
	for i := range list {
		x := &list[i]
		first := (firstRank + x.First) % l.PerIsland
		islands := (first+x.Ranks-1)/l.PerIsland + 1
		local := (x.Ranks + islands - 1) / islands
		time += l.collective(k, x, float64(local), float64(islands)).Times(x.Repeats)
	}
	return time
}

// collective prices an exchange among so many ranks on each of so many islands.
func (l *Links) collective(k *c.Set, x *ops.Collective, local, islands float64) Seconds {
	bytes := Bytes(x.Bytes)
	switch x.Pattern {
	case ops.AllReduce:
		return l.ring(k, 2*bytes, local, islands)
	case ops.AllGather:
		return l.ring(k, bytes, local, islands)
	case ops.AllToAll:
		return l.allToAll(k, bytes, local, islands)
	case ops.Gather:
		return (rowSplitGather + bytes.Over(l.localRate(k, 2))).Times(local - 1)
	case ops.HostTrip:
		return Microsecond.Times(k.Of(c.HostTrip)) + RoundTrip(l.Card, bytes)
	}
	hop := Microsecond.Times(k.Of(c.StageHop))
	switch {
	case islands == 1:
		return l.likeCopies(k, hop+bytes.Over(l.localRate(k, 2)), bytes, 2)
	case l.ggml():
		return hop + rpcRoundTrips*l.networkLatency(k) + (2 * bytes).Over(l.networkRate(1))
	}
	return hop + l.networkLatency(k) + bytes.Over(l.networkRate(1))
}

// ring passes each rank all but its own part of the bytes, within each island and
// then between them. There each rank carries its part through its own port.
func (l *Links) ring(k *c.Set, bytes Bytes, local, islands float64) (time Seconds) {
	if local > 1 {
		sent := bytes * Bytes(1-1/local)
		time = l.likeCopies(k, l.ramp(k, l.ringLatency(k, local), sent.Over(l.ringRate(k, local))), sent, local)
	}
	if islands > 1 {
		// Small messages go up a tree and down again.
		time += l.treeLatency(k).Times(math.Log2(islands)) + (bytes * Bytes(1-1/islands)).Over(l.networkRate(local))
	}
	return time
}

// allToAll sends each other rank its part of the bytes, over both kinds of link at once.
func (l *Links) allToAll(k *c.Set, bytes Bytes, local, islands float64) Seconds {
	latency, transfer := Microsecond.Times(k.Of(c.Dispatch)), Seconds(0)
	if local > 1 {
		latency = max(latency, l.localLatency(k, local))
		transfer = (bytes * Bytes((local-1)/(local*islands))).Over(l.localRate(k, local))
	}
	if islands == 1 {
		return l.likeCopies(k, l.ramp(k, latency, transfer), bytes*Bytes(1-1/local), local)
	}
	// It is one way, where an all-reduce goes there and back.
	return latency + l.networkLatency(k)/2 + max(transfer, (bytes*Bytes(local*(1-1/islands))).Over(l.networkRate(local)))
}

// ramp adds what a message of middling size loses, as it is too long for the
// quickest protocol and too short to fill the link.
func (l *Links) ramp(k *c.Set, latency, transfer Seconds) Seconds {
	return latency + transfer + Seconds(k.Of(c.LinkRamp)*math.Sqrt(float64(latency*transfer)))
}

// linkConstants are the members of each family that apply to a kind of link.
type linkConstants struct{ latency, growth, loss c.ID }

var (
	nvlinkConstants = linkConstants{c.AllReduce["nvlink"], c.AllReduceGrowth["nvlink"], c.LinkLoss["nvlink"]}
	pcieConstants   = linkConstants{c.AllReduce["pcie"], c.AllReduceGrowth["pcie"], c.LinkLoss["pcie"]}
	hostConstants   = linkConstants{c.AllReduce["host"], c.AllReduceGrowth["pcie"], c.LinkLoss["host"]}
)

func (l *Links) constants() *linkConstants {
	switch l.Local.Kind {
	case hardware.LinkNVLink, hardware.LinkXGMI:
		return &nvlinkConstants
	case hardware.LinkPCIeP2P:
		return &pcieConstants
	}
	return &hostConstants
}

func (l *Links) localLatency(k *c.Set, ranks float64) Seconds {
	const ownKernelRanks = 8 // the engines' one-shot all-reduce takes no more
	ids := l.constants()
	us := k.Of(ids.latency) * math.Pow(ranks/2, k.Of(ids.growth))
	if ids == &nvlinkConstants && (l.NCCL || ranks > ownKernelRanks) {
		us += k.Of(c.NCCLRank) * (min(ranks, ownKernelRanks) - 1)
	}
	if l.Local.Kind == hardware.LinkXGMI {
		us *= xgmiOverNVLink
	}
	if l.ggml() {
		us *= k.Of(c.GGMLAllReduce)
	}
	return Microsecond.Times(us * l.oldLaunches(k))
}

// localRate is what each of so many ranks sends at.
func (l *Links) localRate(k *c.Set, ranks float64) Bandwidth {
	ids, gbps := l.constants(), l.Local.GBps
	if l.Local.Kind == hardware.LinkXGMI {
		gbps *= min(ranks-1, float64(l.Local.Ports))
	}
	if ids != &nvlinkConstants && ranks > 2 {
		contention := c.PCIeContention["older"]
		if l.Card.PCIeGen >= 5 {
			contention = c.PCIeContention["gen5"]
		}
		gbps /= math.Pow(min(ranks, mostRanksMeasured)/2, k.Of(contention))
	}
	return Bandwidth(gbps/k.Of(ids.loss)) * GBps
}

func (l *Links) networkLatency(k *c.Set) Seconds {
	latency := networkLatency[l.Network.Kind]
	if l.Network.ThroughHost {
		latency += Microsecond.Times(k.Of(hostConstants.latency))
	}
	return latency
}

// networkRate is what an island sends at, when so many of its GPUs take part.
func (l *Links) networkRate(ranks float64) Bandwidth {
	return Bandwidth(l.Network.GBps*min(ranks, float64(l.Network.Ports))) * GBps
}

// Upload is the time to lend so many GPUs weights that lie in host memory.
// Pageable memory has first to be copied into a buffer that a GPU can read.
func (l *Links) Upload(k *c.Set, bytes Bytes, gpus int, pageable bool) Seconds {
	time := bytes.Over(Bandwidth(l.Card.HostGBps*float64(gpus)) * GBps)
	if pageable {
		time = overlap(time, bytes.Over(Bandwidth(k.Of(c.HostStaging))*GBps))
	}
	return time
}

// CacheRate is what each of a worker's GPUs sends its part of a cache to another worker at.
func (l *Links) CacheRate(gpusOfANode int) Bandwidth {
	if l.Card != nil && l.Card.Host.NVLinkDomain > 0 {
		return Bandwidth(l.Card.PeerGBps) * GBps
	}
	gpus := float64(max(1, gpusOfANode))
	return l.networkRate(gpus) / Bandwidth(gpus)
}
