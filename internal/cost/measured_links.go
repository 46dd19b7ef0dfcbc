package cost

import (
	"math"

	c "github.com/tokenroof/tokenroof/internal/cost/constants"
	"github.com/tokenroof/tokenroof/internal/hardware"
)

// ringLatency is localLatency, moved by what was measured on these very links.
func (l *Links) ringLatency(k *c.Set, ranks float64) Seconds {
	link := &l.Local
	if link.AllReduce == nil && link.CopyLatencyUS == 0 && !link.Indirect {
		return l.localLatency(k, ranks)
	}
	// An engine's own kernel needs every pair of GPUs joined.
	own := *l
	own.NCCL = l.NCCL || link.Indirect
	latency := own.localLatency(k, ranks)
	if run := link.AllReduce; run != nil && run.LatencyUS > 0 {
		library := *l
		library.NCCL = true
		measured := Microsecond.Times(run.LatencyUS) * library.localLatency(k, ranks) / library.localLatency(k, float64(run.Ranks))
		if own.NCCL || link.Kind == hardware.LinkHost || link.Kind == hardware.LinkPCIeP2P && ranks > 2 {
			return measured
		}
		// The run says of another kernel only that the engine need not be slower.
		latency = min(latency, measured)
	}
	// The parts go out and the sums come back.
	return max(latency, Microsecond.Times(2*link.CopyLatencyUS))
}

// ringRate is localRate, scaled to meet a measured run at its count of ranks.
func (l *Links) ringRate(k *c.Set, ranks float64) Bandwidth {
	rate := l.localRate(k, ranks)
	if run := l.Local.AllReduce; run != nil && run.BusGBps > 0 {
		return Bandwidth(run.BusGBps) * GBps * rate / l.localRate(k, float64(run.Ranks))
	}
	return rate
}

// treeLatency is that of one level of the tree between islands.
func (l *Links) treeLatency(k *c.Set) Seconds {
	run := l.Network.AllReduce
	if run == nil || run.LatencyUS == 0 {
		return l.networkLatency(k)
	}
	latency := Microsecond.Times(run.LatencyUS)
	if local := float64(run.PerNode()); local > 1 {
		latency -= min(latency/2, l.localLatency(k, local))
	}
	return latency.Times(1 / math.Log2(float64(run.Nodes)))
}

// likeCopies slows an exchange in which each rank sends so many bytes, if a plain copy of
// them was measured to take much longer. A copy has a launch of its own to pay for.
func (l *Links) likeCopies(k *c.Set, time Seconds, sent Bytes, ranks float64) Seconds {
	link := &l.Local
	if link.Copies == (hardware.CopyTimes{}) || link.AllReduce != nil || ranks < 2 {
		return time
	}
	if link.Kind == hardware.LinkXGMI {
		sent /= Bytes(min(ranks-1, float64(link.Ports)))
	}
	copying := Microsecond.Times(link.CopyUS(float64(sent)))
	return time.Times(beyond(float64(copying/(time+Microsecond.Times(k.Of(c.GPUKernel["server"])))), tolerance))
}

// RoundTrip is the time for some bytes to go from a card to its host and back.
func RoundTrip(card *hardware.GPU, bytes Bytes) Seconds {
	up, down := card.HostGBps, card.HostGBps
	if m := card.Measured; m != nil && m.DeviceToHostGBps > 0 {
		down = m.DeviceToHostGBps
	}
	return bytes.Over(Bandwidth(down)*GBps) + bytes.Over(Bandwidth(up)*GBps)
}
