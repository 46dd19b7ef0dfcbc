package measure

import (
	"context"
	"slices"

	"github.com/tokenroof/tokenroof/gpu"
	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/measure/gpuchild"
	"github.com/tokenroof/tokenroof/internal/store"
	"github.com/tokenroof/tokenroof/internal/topology"
	"github.com/tokenroof/tokenroof/kernels"
)

// inUseShare is the part of a GPU's memory that, when taken, means that a model
// is loaded. An allocation beside it could be the one that makes it fail.
const inUseShare = 0.25

func inUse(g gpu.Info) bool {
	return !g.Integrated && g.FreeMemoryBytes != nil && float64(*g.FreeMemoryBytes) < (1-inUseShare)*float64(g.MemoryBytes)
}

// measureGPUs fills in the profile's GPUs, their links and the topology. A GPU
// that cannot be measured is a finding and keeps the rates that it had.
func (c *calibration) measureGPUs(ctx context.Context, progress Progress, host survey, inventory gpu.Inventory,
	previous, profile *hardware.Profile) error {
	if previous == nil {
		previous = new(hardware.Profile)
	}
	profile.GPUs, profile.GPUPairs = []hardware.GPUMeasurement{}, []hardware.GPUPair{}
	wired, err := c.m.withDriverFacts(ctx, host.topology, inventory)
	if err != nil {
		return err
	}
	var toLink []string
	steps := len(inventory.GPUs) + 1
	for i, info := range inventory.GPUs {
		// Of a card's MIG instances or partitions, the topology names one.
		index := slices.IndexFunc(wired.GPUs, func(g topology.GPU) bool { return g.Device == info.Device })
		if index < 0 {
			continue
		}
		g, known := earlierGPU(previous, info)
		g.Index, g.Device = index, info.Device
		measured := c.measureGPU(ctx, info, progress.part(i, steps), &g)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if measured || known {
			profile.GPUs = append(profile.GPUs, g)
		}
		if measured {
			toLink = append(toLink, info.Device)
		}
	}
	profile.GPUPairs = earlierPairs(previous, profile.GPUs)
	// A pair that hangs can take its driver down, so a schedule does not try it again and again.
	if len(toLink) > 0 && (c.source != store.SourceScheduled || len(previous.GPUs) == 0) {
		if err := c.measureLinks(ctx, inventory, toLink, progress.part(steps-1, steps), profile); err != nil {
			return err
		}
	}
	profile.Topology, err = c.m.withDriverFacts(ctx, host.topology, inventory)
	return err
}

func (c *calibration) measureGPU(ctx context.Context, info gpu.Info, progress Progress, g *hardware.GPUMeasurement) bool {
	switch {
	case info.StandIn:
		c.findings = append(c.findings, finding.New(gpu.WarnStandIn, "%s is a test library in a driver's place, so it has no rates", info.Device))
		return false
	case c.unattended && inUse(info):
		c.findings = append(c.findings, finding.New(codeGPUInUse,
			"%s was left alone because other work holds much of its memory; run `tokenroof calibrate` when it is idle", info.Device))
		return false
	}
	if err := c.timeGPU(ctx, info, progress, g); err != nil {
		c.findings = append(c.findings, finding.New(codeGPUFailed, "%s could not be measured: %v", info.Device, err))
		return false
	}
	g.SliceUnits, g.PowerLimitW = 0, 0
	if info.MIGProfile != "" || info.ComputePartition != "" && info.ComputePartition != wholePartition {
		g.SliceUnits = info.Multiprocessors
	}
	if info.PowerLimitW != nil {
		g.PowerLimitW = *info.PowerLimitW
	}
	g.EngineFit = nil // it was over the earlier rates
	c.freshGPUs = append(c.freshGPUs, info.Device)
	return true
}

// wholePartition is AMD's name for a card that is not divided.
const wholePartition = "SPX"

// timeGPU changes the measurement only if it succeeds.
func (c *calibration) timeGPU(ctx context.Context, info gpu.Info, progress Progress, g *hardware.GPUMeasurement) error {
	setup := c.setup
	setup.Device = info.Device
	t, err := c.m.target(ctx, setup, calibrationBudget/2) // a GPU's own clock settles sooner
	if err != nil {
		return err
	}
	held := c.m.gpus.Hold(ctx, t.name)
	defer held.Release()
	t.device = held
	plan, err := c.m.planDevice(t, t.calibrationShape)
	if err != nil {
		return err
	}
	lost := &losses{device: t.name}
	rates, err := c.measureDevice(ctx, plan, lost, progress.part(0, 2))
	if err != nil {
		return err
	}
	table, err := gpuTable(ctx, t, held, lost, progress.part(1, 2))
	if err != nil {
		return err
	}
	c.findings = append(c.findings, lost.findings()...)
	g.ReadGBps, g.CopyGBps, g.Noisy = rates.of(kernels.Read).GBps, rates.of(kernels.Copy).GBps, rates.noisy()
	g.GEMV, g.Operations = rates.formats(), table
	return nil
}

func sameGPU(a, b hardware.GPUMeasurement) bool {
	return a.Name == b.Name && a.UUID == b.UUID && a.PCIAddress == b.PCIAddress && a.MemoryBytes == b.MemoryBytes
}

// earlierGPU returns what a profile holds of a GPU, or else just its description.
func earlierGPU(previous *hardware.Profile, info gpu.Info) (g hardware.GPUMeasurement, known bool) {
	g = hardware.GPUMeasurement{Name: info.Name, UUID: info.UUID, PCIAddress: info.PCIAddress, MemoryBytes: info.MemoryBytes}
	for _, earlier := range previous.GPUs {
		if sameGPU(earlier, g) {
			return earlier, true
		}
	}
	return g, false
}

// earlierPairs returns a profile's pairs among the GPUs that are still there,
// by their present indices.
func earlierPairs(previous *hardware.Profile, gpus []hardware.GPUMeasurement) []hardware.GPUPair {
	now := map[int]int{}
	for _, earlier := range previous.GPUs {
		if i := slices.IndexFunc(gpus, func(g hardware.GPUMeasurement) bool { return sameGPU(g, earlier) }); i >= 0 {
			now[earlier.Index] = gpus[i].Index
		}
	}
	pairs := []hardware.GPUPair{}
	for _, pair := range previous.GPUPairs {
		from, hasFrom := now[pair.From]
		to, hasTo := now[pair.To]
		if hasFrom && hasTo {
			pair.From, pair.To = from, to
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

func (c *calibration) measureLinks(ctx context.Context, inventory gpu.Inventory, devices []string, progress Progress, profile *hardware.Profile) error {
	spec := gpuchild.LinksSpec{Devices: devices, SmallerBytes: hardware.TimedCopyBytes[:]}
	spec.Budget = c.cpuPlan.target.budget / 2
	links, err := c.m.testLinks(ctx, inventory, spec, progress)
	if err != nil {
		return err
	}
	c.findings = append(c.findings, links.Findings...)
	measured := map[string]*hardware.GPUMeasurement{}
	for i, g := range profile.GPUs {
		measured[g.Device] = &profile.GPUs[i]
	}
	for _, link := range links.Hosts {
		if g := measured[link.Device]; link.Status == gpuchild.StatusOK {
			g.HostToDeviceGBps, g.DeviceToHostGBps, g.LaunchUS = link.HostToDeviceGBps, link.DeviceToHostGBps, link.LaunchUS
		}
	}
	for _, link := range links.Pairs {
		if link.Status == gpuchild.StatusSkipped {
			continue
		}
		pair := hardware.GPUPair{
			From: measured[link.From].Index, To: measured[link.To].Index,
			PeerAccess: link.Status == gpuchild.StatusOK, GBps: link.GBps, LatencyUS: link.LatencyUS,
		}
		for i, us := range link.SmallerUS {
			pair.Copies = append(pair.Copies, hardware.CopyTime{Bytes: spec.SmallerBytes[i], US: us})
		}
		profile.GPUPairs = slices.DeleteFunc(profile.GPUPairs, func(p hardware.GPUPair) bool { return p.From == pair.From && p.To == pair.To })
		if !link.Status.Broken() {
			profile.GPUPairs = append(profile.GPUPairs, pair)
		}
	}
	return nil
}
