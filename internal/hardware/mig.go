package hardware

import (
	"math"
	"slices"
	"strings"

	"github.com/tokenroof/tokenroof/internal/fault"
)

// migProfile is one size of MIG instance. Memory comes in eighths, and each
// brings its own part of the bandwidth.
type migProfile struct {
	Table          string `csv:"table"`
	Name           string `csv:"profile"`
	ComputeUnits   int    `csv:"compute_units"`
	OfComputeUnits int    `csv:"of_compute_units"`
	MemoryEighths  int    `csv:"memory_eighths"`
	MemoryMiB      int64  `csv:"memory_mib"`
	Instances      int    `csv:"instances"`
}

func migNames(table []migProfile, separator string) string {
	names := make([]string, len(table))
	for i, p := range table {
		names[i] = p.Name
	}
	return strings.Join(names, separator)
}

// resolveSharing applies MIG and MPS.
func (r *resolver) resolveSharing() error {
	r.MPSClients = max(1, r.asked.MPSClients)
	if r.MPSClients > 1 && r.GPUs[0].Vendor != "nvidia" && !r.GPUs[0].Custom {
		return fault.Impossible("mps_clients", "MPS is NVIDIA's, and the %s has none; raise batch instead", r.GPUs[0].Name)
	}
	name := strings.TrimPrefix(keyword(r.asked.MIGProfile), "mig_")
	if name == "" || name == "none" {
		r.Spec.MIGProfile = ""
		return nil
	}
	for i := range r.GPUs {
		profile, err := r.catalog.findMIG(&r.GPUs[i], name)
		if err != nil {
			return err
		}
		r.slice(i, profile)
	}
	if limit := int(maxMPSClients * r.MIG.Compute); r.MPSClients > limit {
		return fault.Impossible("mps_clients", "MPS takes at most %d clients on a %s slice; lower it or use a larger slice", limit, r.MIG.Profile)
	}
	r.Spec.MIGProfile = r.MIG.Profile
	return nil
}

// findMIG takes "3g" for the smallest profile with three compute slices.
func (c *catalog) findMIG(gpu *GPU, name string) (migProfile, error) {
	table := c.migTables[gpu.migTable]
	if len(table) == 0 {
		return migProfile{}, fault.Impossible("mig_profile", "the %s has no MIG profiles; share it with mps_clients or batch instead", gpu.Name)
	}
	name, _, _ = strings.Cut(name, "+") // "+me" only adds media engines
	i := slices.IndexFunc(table, func(p migProfile) bool { return p.Name == name || strings.HasPrefix(p.Name, name+".") })
	if i < 0 {
		return migProfile{}, fault.Invalid("mig_profile", "the %s has no profile %q; choose one of: %s", gpu.Name, name, migNames(table, ", "))
	}
	return table[i], nil
}

func (r *resolver) slice(device int, p migProfile) {
	share := &MIGShare{
		Profile: p.Name, Instances: p.Instances,
		Compute: float64(p.ComputeUnits) / float64(p.OfComputeUnits), Bandwidth: float64(p.MemoryEighths) / 8,
	}
	gpu := &r.GPUs[device]
	gpu.MemoryBytes = p.MemoryMiB * mib
	if r.savedGPUs != nil {
		for _, instance := range r.savedGPUs[device].MIGInstances {
			if instance.Profile == p.Name && instance.MemoryBytes > 0 {
				gpu.MemoryBytes = instance.MemoryBytes
			}
		}
	}
	gpu.BandwidthGBps *= share.Bandwidth
	gpu.ComputeUnits = int(math.Round(float64(gpu.ComputeUnits) * share.Compute))
	gpu.Rates = gpu.scaled(share.Compute)
	gpu.Measured, gpu.FasterTwin = nil, nil // rates of the whole card, or of some other slice
	r.MIG, r.Altered = share, r.Altered || share.Bandwidth < 1
}

func (r Rates) scaled(by float64) Rates {
	return Rates{
		FP32TFLOPS: r.FP32TFLOPS * by, FP16VectorTFLOPS: r.FP16VectorTFLOPS * by, FP16TensorTFLOPS: r.FP16TensorTFLOPS * by,
		FP8TensorTFLOPS: r.FP8TensorTFLOPS * by, FP4TensorTFLOPS: r.FP4TensorTFLOPS * by, Int8TOPS: r.Int8TOPS * by,
	}
}
