package measure

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/prometheus/procfs"

	"github.com/tokenroof/tokenroof/cpu"
	"github.com/tokenroof/tokenroof/gpu"
	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/internal/measure/gpuchild"
	"github.com/tokenroof/tokenroof/internal/topology"
	"github.com/tokenroof/tokenroof/kernels"
)

// host is all that measuring asks of the machine. Tests simulate machines that
// are larger, hotter or busier than the one they run on.
type host interface {
	topology() (*topology.Topology, error)
	freeMemory() (int64, error)
	freeNodeMemory(node int) (int64, error)
	temperatures() []topology.Temperature
	// watchLoad returns a function that tells how many CPUs' worth of time
	// other processes have used since.
	watchLoad() func() float64
	openCPU(cpu.Config) (cpuDevice, error)
}

// cpuDevice is a *cpu.Device.
type cpuDevice interface {
	kernels.Device
	BandwidthBytes(kernels.BandwidthSpec) (int64, error)
	GEMVBytes(kernels.GEMVSpec) (int64, error)
	InCacheGEMV(context.Context, kernels.Format, int, kernels.Timing) (kernels.Result, error)
	Chains() chain.Device
	BarrierLatency(context.Context, kernels.Timing) (cpu.Latency, error)
	Soak(context.Context, kernels.BandwidthSpec, time.Duration, func(cpu.Sample) bool) (kernels.Result, error)
}

// gpuRunner is a gpuchild.Runner.
type gpuRunner interface {
	Discover(context.Context) (gpu.Inventory, error)
	Device(name string) (kernels.Device, error)
	Hold(ctx context.Context, name string) gpuchild.Held
	Links(context.Context, gpuchild.LinksSpec) (gpuchild.Links, error)
	Selftest(context.Context, gpuchild.SelftestSpec) ([]gpuchild.SelftestRow, error)
}

type liveHost struct{}

func (liveHost) topology() (*topology.Topology, error) {
	if runtime.GOOS != "linux" {
		return nil, fault.Impossible("", "reading and measuring the host needs Linux, and this is %s; "+
			"name the hardware with cpu or gpu, or use a saved machine", runtime.GOOS)
	}
	return topology.Read("")
}

func (liveHost) freeMemory() (int64, error) { return topology.FreeMemory("") }

func (liveHost) temperatures() []topology.Temperature { return topology.Temperatures("") }

func (liveHost) openCPU(config cpu.Config) (cpuDevice, error) { return cpu.Open(config) }

func (liveHost) freeNodeMemory(node int) (int64, error) {
	meminfo, err := os.ReadFile(fmt.Sprintf("/sys/devices/system/node/node%d/meminfo", node))
	return availableOnNode(meminfo), err
}

// availableOnNode adds up what MemAvailable would, which nodes do not report:
// free pages and the caches that the kernel can drop.
func availableOnNode(meminfo []byte) (total int64) {
	for lines := bufio.NewScanner(bytes.NewReader(meminfo)); lines.Scan(); {
		var node, kib int64
		var key string
		if _, err := fmt.Sscanf(lines.Text(), "Node %d %s %d kB", &node, &key, &kib); err != nil {
			continue
		}
		switch key {
		case "MemFree:", "Active(file):", "Inactive(file):", "SReclaimable:":
			total += kib << 10
		}
	}
	return total
}

func (liveHost) watchLoad() func() float64 {
	start := time.Now()
	before, errBefore := othersCPUSeconds()
	return func() float64 {
		after, errAfter := othersCPUSeconds()
		if errBefore != nil || errAfter != nil {
			return 0
		}
		return (after - before) / time.Since(start).Seconds()
	}
}

// othersCPUSeconds is the time that all CPUs have spent outside this process,
// with what a hypervisor gave to other guests.
func othersCPUSeconds() (float64, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	host, err := proc.Stat()
	if err != nil {
		return 0, err
	}
	self, err := proc.Self()
	if err != nil {
		return 0, err
	}
	own, err := self.Stat()
	all := host.CPUTotal
	return all.User + all.Nice + all.System + all.IRQ + all.SoftIRQ + all.Steal - own.CPUTime(), err
}
