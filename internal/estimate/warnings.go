package estimate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenroof/tokenroof/internal/cost"
	"github.com/tokenroof/tokenroof/internal/cost/constants"
	"github.com/tokenroof/tokenroof/internal/evidence"
	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/replica"
)

// warn adds a warning. One with a code that is already there joins its message.
func (a *answer) warn(code, format string, args ...any) {
	message := ""
	if !a.req.Brief {
		message = fmt.Sprintf(format, args...)
	}
	for i := range a.out.Warnings {
		if w := &a.out.Warnings[i]; w.Code == code {
			if !strings.Contains(w.Message, message) {
				w.Message += " " + message
			}
			return
		}
	}
	a.out.Warnings = append(a.out.Warnings, finding.Finding{Code: code, Message: message})
}

func (a *answer) passOn(warnings []finding.Finding) {
	for _, w := range warnings {
		a.warn(w.Code, "%s", w.Message)
	}
}

func (a *answer) warnAll() {
	if !a.out.Fits {
		a.warn("does_not_fit", "Memory is %.2f GiB short with placement=%s.", float64(a.out.ShortBytes)/hardware.GiB, a.Plan.Placement)
	}
	a.warnOfWiring()
	a.warnOfMesh()
	a.passOn(a.Model.Warnings)
	a.passOn(a.Machine.Warnings)
	a.warnOfWorkload()
	a.warnOfEngine()
	a.warnOfLayout()
	a.warnOfGPUs()
	a.warnOfDrafts()
	if a.Plan.OnHost() {
		a.warnOfThreads()
		a.warnOfHost()
	}
	if a.out.Fits && !a.req.Brief {
		a.compareSplitModes()
		a.compareThreads()
	}
	a.passOn(a.uncertainty.Warnings)
	if finding.Has(a.out.Warnings, evidence.CodeThinData) {
		a.warn(evidence.CodeThinData, "The interval is wider for it.")
	}
	a.reportEngineFit()
	a.warnOfSavedRuns()
}

func (a *answer) reportEngineFit() {
	const code = "fitted_to_engine"
	fits := a.EngineFits()
	at := slices.IndexFunc(fits, func(fit *hardware.EngineFit) bool { return fit != nil })
	if at < 0 {
		return
	}
	a.out.EngineBuild = fits[at].Build
	a.warn(code, "The estimate follows build %s of %s, whose llama-bench ran in this machine's calibration.", a.out.EngineBuild, a.Engine.Name)
	if slices.Contains(fits, nil) {
		a.warn(code, "It did not run on every device in use, so the interval is no narrower for it.")
	}
}

func (a *answer) warnOfWiring() {
	if !a.Fabric.CrossesPeerGroups {
		return
	}
	var replicas []string
	for _, group := range a.Machine.PeerGroups {
		if slices.ContainsFunc(group, func(d int) bool { return slices.Contains(a.Devices, d) }) {
			replicas = append(replicas, a.visibleDevices(group))
		}
	}
	build := "a build without peer copies (llama.cpp: -DGGML_CUDA_NO_PEER_COPY=ON)"
	if !a.Engine.GGML() {
		build = "NCCL_P2P_DISABLE=1, which turns peer copies off"
	}
	a.warn("crosses_peer_groups", "GPUs %s lie in different peer groups, which have no peer access to each other. "+
		"Their traffic is priced through the host, at %.1f GB/s, and an engine that tries a peer copy may abort. "+
		"Try a replica per group (%s), or %s.", a.out.Devices, a.Fabric.Local.GBps, strings.Join(replicas, "; "), build)
}

func (a *answer) warnOfWorkload() {
	if a.query.quantAssumed {
		a.warn("quant_assumed", "%s does not load the model as it was published, so %s is assumed. Set quant to choose another.",
			a.Engine.Name, a.Model.Quant)
	}
	if trained := a.Model.Model.MaxContext; trained > 0 && a.Context > trained {
		a.warn("beyond_trained_context", "The context of %d tokens is longer than the %d that the model was trained for.", a.Context, trained)
	}
	if a.Output > 0 && a.req.Depth != nil && *a.req.Depth != a.Depth {
		a.warn("depth_ignored", "With output_tokens the depth is the prompt plus half the output, %d tokens.", a.Depth)
	}
}

func (a *answer) warnOfLayout() {
	plan := &a.Plan
	if plan.DP > a.Batch {
		a.warn("idle_groups", "batch is that of the whole replica, so only %d of its %d groups of attention have a sequence.", a.Batch, plan.DP)
	}
	switch all := len(a.query.want.Devices) * a.Machine.Nodes; {
	case a.out.Replicas > 1 && a.req.UnderLoad():
		if a.req.DecodeWorkers == 0 {
			a.warn("one_of_several", "One replica takes the whole load. The hardware holds %[1]d, and decode_workers=%[1]d shares it among them.", a.out.Replicas)
		}
	case a.out.Replicas > 1:
		a.warn("one_of_several", "The rates are those of one replica, on %d of the devices. The hardware holds %d such replicas, "+
			"which decode_tps_all_replicas sums.", plan.GPUs(), a.out.Replicas)
	case plan.GPUs() > 1 && plan.GPUs() < all:
		a.warn("idle_gpus", "The layout uses %d of the %d GPUs, with tp=%d and pp=%d.", plan.GPUs(), all, plan.TP, plan.PP)
	}
}

func (a *answer) warnOfGPUs() {
	// About what macOS lets the GPU wire of the memory by default.
	const appleGPUShare = 0.75
	for _, card := range a.Cards() {
		a.passOn(a.Engine.Caveats(card, a.Model.Family))
		a.warnOfCondition(card)
		if card.Vendor == "apple" && a.out.Fits {
			a.EachPool(func(p *replica.Pool) {
				if p.Capacity > 0 && p.Used() > appleGPUShare*p.Capacity {
					a.warn("wired_memory_limit", "This needs more of the memory than macOS gives the GPU by default; raise iogpu.wired_limit_mb.")
				}
			})
		}
	}
	if saved := a.query.saved; saved != nil && saved.Topology != nil && a.Machine.MIG == nil {
		for _, gpu := range saved.Topology.GPUs {
			if len(gpu.MIGInstances) > 0 && slices.Contains(a.Devices, gpu.Index) && !a.Machine.GPUs[gpu.Index].IsMeasuredSlice() {
				a.warn("mig_enabled", "GPU %d is cut into MIG slices, and this estimate is for the whole card. Give mig_profile for a slice.", gpu.Index)
			}
		}
	}
}

func (a *answer) warnOfCondition(card *hardware.GPU) {
	const noticeable = 1.15
	if card.Measured == nil || card.Custom {
		return
	}
	if card.IsMeasuredSlice() {
		a.warn("gpu_slice", "GPU %d was calibrated as a slice with %d of the card's %d compute units, and the estimate is for that slice.",
			card.Measured.Index, card.Measured.SliceUnits, card.ComputeUnits)
		return
	}
	found := cost.ConditionOf(card)
	var slow []string
	for _, part := range []struct {
		name     string
		slowdown float64
	}{
		{"read memory", found.Memory}, {"do arithmetic", found.Arithmetic}, {"start a kernel", found.Launches},
		{"run this model's kernels", a.KernelSlowdown(constants.Fitted(), card)},
	} {
		if part.slowdown > noticeable {
			slow = append(slow, fmt.Sprintf("%.1f times as long to %s", part.slowdown, part.name))
		}
	}
	if slow != nil {
		a.warn("slow_gpu", "From its calibration, GPU %d is judged to take %s as a healthy %s. Check its clocks, its cooling and other work on it.",
			card.Measured.Index, strings.Join(slow, " and "), card.Name)
	}
}

func (a *answer) warnOfThreads() {
	cpu := a.CPU()
	if cpu.Oversubscribed() {
		a.warn("oversubscribed", "%d threads share %d usable cores, so every barrier waits for the scheduler. Use threads=%d.",
			cpu.Count, cpu.UsableCores, cpu.UsableCores)
	}
	if cpu.Sockets > 1 && cpu.NUMA == cost.NUMANone {
		a.warn("numa_unplaced", "With pages left where the loader put them, a further socket adds little bandwidth or none. Try numa=distribute.")
	}
	if cpu.Sockets > 1 && cpu.NUMA == cost.NUMAMirror && a.Engine.GGML() {
		a.warn("numa_mirror", "%s keeps one copy of the weights; a copy per socket needs a fork that mirrors them.", a.Engine.Name)
	}
}

// warnOfHost says what was assumed of the host.
func (a *answer) warnOfHost() {
	const usualChannelBytes = 32 * hardware.GiB
	cpu := &a.Machine.CPU
	if cpu.Unnamed() {
		a.warn("assumed_host", "The host is taken to be an %s that reads %.0f GB/s.", cpu.Name, cpu.BandwidthGBps)
	}
	if host := a.HostPool(); host.Capacity == 0 && host.Used() > usualChannelBytes*float64(max(2, cpu.MemoryChannels*cpu.Sockets)) {
		a.warn("assumed_memory", "This needs %.0f GiB of host memory, which is taken as given. Set memory_gib to check it.", host.Used()/hardware.GiB)
	}
}
