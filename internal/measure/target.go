package measure

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/tokenroof/tokenroof/cpu"
	"github.com/tokenroof/tokenroof/gpu"
	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/internal/measure/placement"
	"github.com/tokenroof/tokenroof/internal/topology"
	"github.com/tokenroof/tokenroof/kernels"
)

const deviceCPU = "cpu"

// Limits of a request.
const (
	minSizeMiB  = 1.0 / 256
	maxSizeMiB  = 1 << 20
	minDuration = time.Millisecond
	maxDuration = time.Minute // of one rate
	maxTotal    = time.Hour   // of a soak, or of all the rates of one request
)

// target is a device made ready for a Setup.
type target struct {
	name       string
	device     kernels.Device
	workingSet int64
	budget     time.Duration

	cpu      cpuDevice // nil for a GPU
	place    placement.Placement
	topology *topology.Topology
	gpu      gpu.Info
}

func isCPU(device string) bool {
	device = strings.TrimSpace(device)
	return device == "" || strings.EqualFold(device, deviceCPU)
}

func (m *Measurer) target(ctx context.Context, s Setup, defaultBudget time.Duration) (*target, error) {
	var t target
	var err error
	if t.budget, err = seconds("duration_s", s.DurationS, defaultBudget, minDuration, maxDuration); err != nil {
		return nil, err
	}
	if t.workingSet, err = mebibytes(s.SizeMiB); err != nil {
		return nil, err
	}
	host, err := m.surveyHost(ctx, forMeasuring)
	if err != nil {
		return nil, err
	}
	t.topology = host.topology
	if isCPU(s.Device) {
		return &t, m.openCPU(ctx, &t, s)
	}
	return &t, m.openGPU(ctx, &t, s)
}

// seconds reads a duration, of which 0 asks for the default. NaN fails the test.
func seconds(field string, value float64, fallback, least, most time.Duration) (time.Duration, error) {
	if value == 0 {
		return fallback, nil
	}
	if value >= least.Seconds() && value <= most.Seconds() {
		return time.Duration(value * float64(time.Second)), nil
	}
	return 0, fault.Invalid(field, "%g is out of range; use %g to %g seconds", value, least.Seconds(), most.Seconds())
}

func mebibytes(size float64) (int64, error) {
	if size == 0 || size >= minSizeMiB && size <= maxSizeMiB {
		return int64(size * mib), nil
	}
	return 0, fault.Invalid("size_mib", "%g is out of range; use %.3f (4 KiB) to %d (1 TiB)", size, minSizeMiB, maxSizeMiB)
}

// limitTotal refuses a request whose many rates would hold the host too long.
func limitTotal(rates int, each time.Duration) error {
	if time.Duration(rates)*each > maxTotal {
		return fault.Invalid("duration_s", "%d rates of %v each take more than %v; use at most %d",
			rates, each, maxTotal, int(maxTotal.Seconds())/rates)
	}
	return nil
}

func (m *Measurer) openCPU(ctx context.Context, t *target, s Setup) (err error) {
	t.place, err = placement.Choose(t.topology, placement.Request{
		Threads: s.Threads, CPUs: s.CPUs, NUMANode: s.NUMANode, L3Domain: s.L3Domain, SMT: s.SMT,
		Memory: s.Memory, MemoryNode: s.MemoryNode,
	})
	if err != nil {
		return err
	}
	config := cpu.Config{CPUs: t.place.CPUs, ISA: cpu.ISA(strings.ToLower(strings.TrimSpace(s.ISA)))}
	if !s.retune {
		if config.Variants, err = m.savedVariants(ctx, t.place); err != nil {
			return err
		}
	}
	switch t.place.Memory {
	case placement.Local:
		config.Memory = cpu.Local
	case placement.Interleave:
		config.Memory, config.Nodes = cpu.Interleave, t.place.MemoryNodes()
	default:
		config.Memory, config.Nodes = cpu.Bind, t.place.MemoryNodes()
	}
	if t.cpu, err = m.host.openCPU(config); err != nil {
		return err
	}
	t.name, t.device = deviceCPU, t.cpu
	if t.workingSet == 0 {
		t.workingSet, err = m.defaultWorkingSet(t.place)
	}
	return err
}

func (m *Measurer) openGPU(ctx context.Context, t *target, s Setup) (err error) {
	if t.name, err = gpu.ParseName(s.Device); err != nil {
		return err
	}
	if field := s.placementField(); field != "" {
		return fault.Invalid(field, "it applies to the CPU alone; leave it out for %s", t.name)
	}
	inventory, err := m.discover(ctx, forDisplay)
	if err != nil {
		return err
	}
	if t.gpu, err = findGPU(inventory, "device", t.name); err != nil {
		return err
	}
	if t.workingSet == 0 {
		if t.workingSet, err = m.defaultGPUWorkingSet(t.gpu); err != nil {
			return err
		}
	}
	t.device, err = m.gpus.Device(t.name)
	return err
}

// defaultGPUWorkingSet gives way to a full card for as long as the result still
// describes memory and not the cache.
func (m *Measurer) defaultGPUWorkingSet(g gpu.Info) (int64, error) {
	const cacheMultiple, leastCacheMultiple, floor = 8, 4, 1024 * mib
	r, err := m.gpuRoom(g)
	wanted := max(cacheMultiple*g.CacheBytes, floor)
	least := max(leastCacheMultiple*g.CacheBytes, floor/8)
	return max(least, min(wanted, r.bytes*3/4/mib*mib)), err
}

// placementField names a field that is set and that only the CPU has.
func (s Setup) placementField() string {
	for _, f := range []struct {
		name string
		set  bool
	}{
		{"threads", s.Threads != 0}, {"cpus", len(s.CPUs) > 0}, {"numa_node", s.NUMANode != nil},
		{"l3_domain", s.L3Domain != nil}, {"smt", s.SMT}, {"memory", s.Memory != ""},
		{"memory_node", s.MemoryNode != nil}, {"isa", s.ISA != ""},
	} {
		if f.set {
			return f.name
		}
	}
	return ""
}

func findGPU(inventory gpu.Inventory, field, name string) (gpu.Info, error) {
	var present []string
	for _, g := range inventory.GPUs {
		if g.Device == name {
			return g, nil
		}
		present = append(present, g.Device)
	}
	if len(present) == 0 {
		return gpu.Info{}, noGPU(inventory, field)
	}
	return gpu.Info{}, fault.Impossible(field, "this host has no %s; use one of %s", name, strings.Join(present, ", "))
}

func noGPU(inventory gpu.Inventory, field string) error {
	var causes strings.Builder
	for _, w := range inventory.Warnings {
		causes.WriteString(" (" + w.Message + ")")
	}
	return fault.Impossible(field, "no GPU was found%s; install NVIDIA's driver or AMD's ROCm runtime and "+
		"pass the GPUs to this process, or measure the cpu", causes.String())
}

// renamed blames another field, for a request that spells it differently.
func renamed(err error, field string) error {
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return fault.New(refusal.Kind, field, "%s", refusal.Message)
	}
	return err
}
