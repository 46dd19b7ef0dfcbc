package hardware

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tokenroof/tokenroof/internal/fault"
)

func (r *resolver) resolveGPUs() error {
	named, err := r.askedGPUs()
	if err != nil {
		return err
	}
	if err := r.takeSavedGPUs(named); err != nil {
		return err
	}
	if r.savedGPUs == nil {
		r.GPUs = named
	}
	if len(r.GPUs) == 0 {
		return r.refuseGPUFields()
	}
	r.CountOpen = r.savedGPUs == nil && len(named) == 1 && r.asked.GPUCount == 0
	if err := r.takeAskedCount(len(named)); err != nil {
		return err
	}
	for i := range r.GPUs {
		gpu := &r.GPUs[i]
		if gpu.Unified && len(r.GPUs) > 1 {
			return fault.Impossible("gpu", "the %s shares the CPU's memory and is not pooled with other GPUs; name it alone, and use nodes for several such machines", gpu.Name)
		}
		r.takeAskedFigures(gpu)
	}
	r.Spec.GPU, r.Spec.GPUCount = listNames(r.GPUs), len(r.GPUs)
	return nil
}

func (r *resolver) askedGPUs() ([]GPU, error) {
	var gpus []GPU
	for name := range strings.SplitSeq(r.asked.GPU, ",") {
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		count, name := cutCount(name)
		if len(name) > maxNameBytes || len(gpus)+count > MaxGPUs {
			return nil, fault.Invalid("gpu", "give at most %d GPUs, with names of at most %d bytes", MaxGPUs, maxNameBytes)
		}
		gpu, err := r.askedGPU(name)
		if err != nil {
			return nil, err
		}
		for range count {
			gpus = append(gpus, gpu)
		}
	}
	if gpus == nil && r.asked.GPUBandwidthGBps > 0 && len(r.wiring.GPUs)+len(r.saved.GPUs) == 0 {
		gpus = append(gpus, r.catalog.customGPU("", r.asked.GPUBandwidthGBps))
	}
	return gpus, nil
}

func (r *resolver) askedGPU(name string) (GPU, error) {
	if r.asked.GPUBandwidthGBps > 0 && !r.catalog.gpuNames.knows(name) {
		return r.catalog.customGPU(name, r.asked.GPUBandwidthGBps), nil
	}
	return r.catalog.findGPU(name)
}

// cutCount reads "4x MI50 32GB".
func cutCount(name string) (count int, rest string) {
	count, rest = leadingNumber(name)
	for _, times := range []string{"x", "X", "×"} {
		if after, ok := strings.CutPrefix(strings.TrimSpace(rest), times); ok && count > 0 && count <= MaxGPUs {
			return count, strings.TrimSpace(after)
		}
	}
	return 1, name
}

func (r *resolver) refuseGPUFields() error {
	var field string
	switch a := r.asked; {
	case a.GPUCount > 0:
		field = "gpu_count"
	case a.GPUMemoryGiB > 0:
		field = "gpu_memory_gib"
	case a.MIGProfile != "":
		field = "mig_profile"
	case a.MPSClients > 1:
		field = "mps_clients"
	default:
		return nil
	}
	return fault.Invalid(field, "this machine has no GPU; add gpu or gpu_bandwidth_gbps, or leave %s out", field)
}

func (r *resolver) takeAskedCount(named int) error {
	count := r.asked.GPUCount
	switch {
	case count == 0 || count == len(r.GPUs):
		return nil
	case named > 1:
		return fault.Invalid("gpu_count", "is %d, but gpu lists %d cards; list every card, or leave gpu_count out", count, named)
	case count < len(r.GPUs):
		r.GPUs, r.savedGPUs = r.GPUs[:count], r.savedGPUs[:count]
		return nil
	}
	// The saved wiring says nothing of cards that are not there.
	r.Altered, r.savedGPUs = r.Altered || r.savedGPUs != nil, nil
	r.GPUs = slices.Grow(r.GPUs, count-len(r.GPUs))
	for len(r.GPUs) < count {
		r.GPUs = append(r.GPUs, r.GPUs[len(r.GPUs)-1])
	}
	return nil
}

func (r *resolver) takeAskedFigures(gpu *GPU) {
	if gbps := r.asked.GPUBandwidthGBps; gbps > 0 && gbps != gpu.BandwidthGBps {
		gpu.BandwidthGBps, gpu.Measured, gpu.FasterTwin, r.Altered = gbps, nil, nil, true
	}
	gpu.MemoryBytes = cmp.Or(int64(r.asked.GPUMemoryGiB*GiB), gpu.MemoryBytes)
	if gpu.note != "" {
		r.warn("hardware_note", "the %s %s", gpu.Name, gpu.note)
	}
	if gpu.Custom {
		r.warn("custom_hardware", "the GPU %q is in no catalog; its arithmetic rates are those of a typical card of its bandwidth", gpu.Name)
	}
}

// listNames gives one name for equal cards, and else every card's.
func listNames(gpus []GPU) string {
	if !slices.ContainsFunc(gpus, func(g GPU) bool { return g.Name != gpus[0].Name }) {
		return gpus[0].Name
	}
	names := make([]string, len(gpus))
	for i := range gpus {
		names[i] = gpus[i].Name
	}
	return strings.Join(names, ", ")
}
