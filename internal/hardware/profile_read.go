package hardware

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tokenroof/tokenroof/internal/fault"
)

// The limits on a profile.
const (
	MaxProfileBytes = 8 << 20
	MinFactor       = 0.02 // of a Correction
	MaxFactor       = 5
	MaxSavedRuns    = 32 // of a Correction

	maxCorrections = 64
	maxThreads     = 1 << 14
	maxListRows    = 256
	maxLatencyUS   = 1e7
	maxWatts       = 1e5
	maxTPS         = 1e9
	maxGFLOPS      = 1e8
)

func decodeText(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return text
}

// IsProfile reports whether a body is meant as an exported profile rather than
// as pasted tool output.
func IsProfile(data []byte) bool {
	text := bytes.TrimSpace(decodeText(data))
	return bytes.HasPrefix(text, []byte("{")) && bytes.Contains(text, []byte(`"format_version"`))
}

// ReadProfile reads an exported profile of this or any earlier format.
func ReadProfile(data []byte) (*Profile, error) {
	if len(data) > MaxProfileBytes {
		return nil, fault.New(fault.KindTooLarge, "body", "a profile is at most %d MiB; send the file as it was exported", MaxProfileBytes>>20)
	}
	var p Profile
	err := json.Unmarshal(decodeText(data), &p)
	// A newer format may have changed a field's type, so the version is judged first.
	if p.FormatVersion > FormatVersion {
		return nil, p.Validate()
	}
	if wrongType, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrongType.Field != "" {
		return nil, fault.Invalid(wrongType.Field, "cannot be a JSON %s; export the profile again", wrongType.Value)
	}
	if err != nil {
		return nil, fault.Invalid("body", "is not an exported profile (%v); export it again", err)
	}
	if err := p.Validate(); err != nil {
		return nil, err
	}
	if p.Topology != nil {
		p.Topology.Derive()
	}
	p.fillLists()
	return &p, nil
}

func (p *Profile) fillLists() {
	fillList(&p.GPUs)
	fillList(&p.GPUPairs)
	fillList(&p.Corrections)
	fillList(&p.Warnings)
	if p.CPU != nil {
		fillList(&p.CPU.ReadByThreads)
		fillList(&p.CPU.GEMV)
	}
	for i := range p.GPUs {
		fillList(&p.GPUs[i].GEMV)
	}
}

func fillList[T any](list *[]T) {
	if *list == nil {
		*list = []T{}
	}
}

// Validate checks the version and every number.
func (p *Profile) Validate() error {
	switch {
	case p.FormatVersion > FormatVersion:
		return fault.Invalid("format_version", "is %d, and this release reads up to %d; upgrade tokenroof", p.FormatVersion, FormatVersion)
	case p.FormatVersion < 1:
		return fault.Invalid("format_version", "is missing or below 1; send a profile as tokenroof exported it")
	case p.Topology == nil && p.CPU == nil && len(p.GPUs) == 0:
		return fault.Invalid("body", "the profile holds no topology and no measurement; export a saved machine")
	}
	if p.Topology != nil {
		if err := p.Topology.Validate(); err != nil {
			return fault.Invalid("topology", "%v", err)
		}
	}
	var c checker
	if p.CPU != nil {
		c.cpu(p.CPU)
	}
	c.within("gpus", float64(len(p.GPUs)), 0, MaxGPUs)
	c.within("gpu_pairs", float64(len(p.GPUPairs)), 0, MaxGPUs*MaxGPUs)
	c.within("corrections", float64(len(p.Corrections)), 0, maxCorrections)
	if c.err != nil {
		return c.err
	}
	for i := range p.GPUs {
		c.gpu(fmt.Sprintf("gpus[%d].", i), &p.GPUs[i])
	}
	for i, pair := range p.GPUPairs {
		at := fmt.Sprintf("gpu_pairs[%d].", i)
		c.within(at+"from", float64(pair.From), 0, MaxGPUs-1)
		c.within(at+"to", float64(pair.To), 0, MaxGPUs-1)
		c.rate(at+"gbps", pair.GBps)
		c.within(at+"latency_us", pair.LatencyUS, 0, maxLatencyUS)
		c.within(at+"copies", float64(len(pair.Copies)), 0, maxListRows)
		for _, timed := range pair.Copies {
			c.within(at+"copies.bytes", float64(timed.Bytes), 1, maxMemoryGiB*GiB)
			c.within(at+"copies.us", timed.US, 0, maxLatencyUS)
		}
	}
	for i, correction := range p.Corrections {
		at := fmt.Sprintf("corrections[%d].", i)
		c.optional(at+"decode_factor", correction.DecodeFactor, MinFactor, MaxFactor)
		c.optional(at+"prefill_factor", correction.PrefillFactor, MinFactor, MaxFactor)
		c.within(at+"runs", float64(len(correction.Runs)), 0, MaxSavedRuns)
		for _, run := range correction.Runs {
			c.within(at+"runs.decode_tps", run.DecodeTPS, 0, maxTPS)
			c.within(at+"runs.prefill_tps", run.PrefillTPS, 0, maxTPS)
		}
	}
	return c.err
}

// checker keeps the first number that is out of range.
type checker struct{ err error }

func (c *checker) within(field string, value, low, high float64) {
	if inRange := value >= low && value <= high; !inRange && c.err == nil {
		c.err = fault.Invalid(field, "%g is outside %g to %g; calibrate and export the profile again", value, low, high)
	}
}

func (c *checker) optional(field string, value, low, high float64) {
	if value != 0 {
		c.within(field, value, low, high)
	}
}

func (c *checker) rate(field string, gbps float64) {
	const slowest = 1e-6
	c.optional(field, gbps, slowest, maxGBps)
}

func (c *checker) cpu(m *CPUMeasurement) {
	c.within("cpu.threads", float64(m.Threads), 1, maxThreads)
	c.within("cpu.read_gbps", m.ReadGBps, minGBps, maxGBps)
	c.rate("cpu.write_gbps", m.WriteGBps)
	c.rate("cpu.copy_gbps", m.CopyGBps)
	c.rate("cpu.triad_gbps", m.TriadGBps)
	c.rate("cpu.core_read_gbps", m.CoreReadGBps)
	c.within("cpu.barrier_us", m.BarrierUS, 0, maxLatencyUS)
	c.optional("cpu.batch_gflops", m.BatchGFLOPS, minGBps, maxGFLOPS)
	previous := 0
	for _, point := range m.ReadByThreads {
		c.within("cpu.read_by_threads.threads", float64(point.Threads), float64(previous+1), maxThreads)
		c.within("cpu.read_by_threads.gbps", point.GBps, minGBps, maxGBps)
		previous = point.Threads
	}
	c.gemv("cpu.gemv", m.GEMV)
	c.operations("cpu.", m.Operations, 1)
	c.engineFit("cpu.", m.EngineFit)
}

func (c *checker) gpu(at string, m *GPUMeasurement) {
	c.within(at+"index", float64(m.Index), 0, MaxGPUs-1)
	c.within(at+"memory_bytes", float64(m.MemoryBytes), 0, maxMemoryGiB*GiB)
	c.rate(at+"read_gbps", m.ReadGBps)
	c.rate(at+"copy_gbps", m.CopyGBps)
	c.rate(at+"host_to_device_gbps", m.HostToDeviceGBps)
	c.rate(at+"device_to_host_gbps", m.DeviceToHostGBps)
	c.within(at+"launch_us", m.LaunchUS, 0, maxLatencyUS)
	c.gemv(at+"gemv", m.GEMV)
	c.operations(at, m.Operations, 0)
	c.within(at+"slice_units", float64(m.SliceUnits), 0, maxThreads)
	c.within(at+"power_limit_w", m.PowerLimitW, 0, maxWatts)
	c.engineFit(at, m.EngineFit)
}

func (c *checker) gemv(field string, rates []FormatRate) {
	c.within(field, float64(len(rates)), 0, maxListRows)
	for _, rate := range rates {
		c.rate(field+".gbps", rate.GBps)
		c.rate(field+".cached_core_gbps", rate.CachedCoreGBps)
	}
}

// WithCorrection returns a copy in which a saved run replaces any earlier one
// of the same engine, back end and placement.
func (p *Profile) WithCorrection(c Correction) *Profile {
	changed := *p
	changed.Corrections = append(slices.DeleteFunc(slices.Clone(p.Corrections), func(old Correction) bool {
		return old.Engine == c.Engine && old.Backend == c.Backend && old.Placement == c.Placement
	}), c)
	changed.Corrections = changed.Corrections[max(0, len(changed.Corrections)-maxCorrections):]
	return &changed
}
