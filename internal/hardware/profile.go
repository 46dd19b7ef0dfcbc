package hardware

import (
	"time"

	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/topology"
)

// FormatVersion is the version of the profiles that this release writes.
const FormatVersion = 1

// Profile is a saved machine, as it is stored and exported. A machine made of
// pasted tool output has a topology and no measurements.
type Profile struct {
	FormatVersion int       `json:"format_version"`
	ID            string    `json:"id"`
	MeasuredAt    time.Time `json:"measured_at,omitzero"`
	Fingerprint   string    `json:"fingerprint,omitempty"`

	Topology    *topology.Topology `json:"topology,omitempty"`
	CPU         *CPUMeasurement    `json:"cpu,omitempty"`
	GPUs        []GPUMeasurement   `json:"gpus"`
	GPUPairs    []GPUPair          `json:"gpu_pairs"`
	Corrections []Correction       `json:"corrections"`
	Warnings    []finding.Finding  `json:"warnings"` // of the calibration
}

// CPUMeasurement is what calibration finds on the CPU. Rates are of Threads
// threads together unless they say otherwise; 0 means not measured.
type CPUMeasurement struct {
	ISA          string  `json:"isa"`
	Threads      int     `json:"threads"`
	ReadGBps     float64 `json:"read_gbps"`
	WriteGBps    float64 `json:"write_gbps"`
	CopyGBps     float64 `json:"copy_gbps"`
	TriadGBps    float64 `json:"triad_gbps"`
	CoreReadGBps float64 `json:"core_read_gbps"` // one thread
	BarrierUS    float64 `json:"barrier_us"`
	BatchGFLOPS  float64 `json:"batch_gflops"` // quantised weights times a batch large enough to be bound by arithmetic
	Noisy        bool    `json:"noisy"`

	ReadVariant string `json:"read_variant,omitempty"` // the fastest, which later measurements use

	ReadByThreads []ThreadRate `json:"read_by_threads"` // by rising thread count
	GEMV          []FormatRate `json:"gemv"`

	Operations []OperationTime `json:"operations,omitempty"` // absent from the first release's profiles
	EngineFit  *EngineFit      `json:"engine_fit,omitempty"`
}

// ThreadRate is the read bandwidth at one thread count.
type ThreadRate struct {
	Threads int     `json:"threads"`
	GBps    float64 `json:"gbps"`
}

// FormatRate is the batch-1 GEMV rate of one GGUF format, counting the
// weights at their GGUF size.
type FormatRate struct {
	Format         string  `json:"format"`                     // "Q4_0"
	GBps           float64 `json:"gbps"`                       // from memory
	CachedCoreGBps float64 `json:"cached_core_gbps,omitempty"` // one CPU core, from its cache
	Variant        string  `json:"variant,omitempty"`          // the fastest, which later measurements on a CPU use
}

// GPUMeasurement is what calibration finds on one GPU. 0 means not measured.
type GPUMeasurement struct {
	Index       int    `json:"index"`  // in the topology's list of GPUs
	Device      string `json:"device"` // "cuda:0"
	Name        string `json:"name"`
	UUID        string `json:"uuid,omitempty"`
	PCIAddress  string `json:"pci_address,omitempty"`
	MemoryBytes int64  `json:"memory_bytes"`
	// SliceUnits is the compute units of a MIG instance or a partition, and 0 for a whole card.
	SliceUnits  int     `json:"slice_units,omitempty"`
	PowerLimitW float64 `json:"power_limit_w,omitempty"`

	ReadGBps         float64 `json:"read_gbps"`
	CopyGBps         float64 `json:"copy_gbps"` // within the device; never taken for the memory bandwidth
	LaunchUS         float64 `json:"launch_us"`
	HostToDeviceGBps float64 `json:"host_to_device_gbps"`
	DeviceToHostGBps float64 `json:"device_to_host_gbps"`
	Noisy            bool    `json:"noisy"`

	GEMV       []FormatRate    `json:"gemv"`
	Operations []OperationTime `json:"operations,omitempty"`
	EngineFit  *EngineFit      `json:"engine_fit,omitempty"`
}

// GPUPair is a measured copy from one GPU to another, by GPUMeasurement.Index.
type GPUPair struct {
	From       int     `json:"from"`
	To         int     `json:"to"`
	PeerAccess bool    `json:"peer_access"` // false when the copy went through the host
	GBps       float64 `json:"gbps"`
	LatencyUS  float64 `json:"latency_us"`

	Copies []CopyTime `json:"copies,omitempty"` // by rising size
}

// Correction is a saved benchmark, and how it compared with the estimate of its day.
// A factor is the measured rate over the estimated one; 0 means that the
// benchmark had no such rows.
type Correction struct {
	Engine        string    `json:"engine"`
	Backend       string    `json:"backend"`
	Placement     string    `json:"placement"`
	DecodeFactor  float64   `json:"decode_factor"`
	PrefillFactor float64   `json:"prefill_factor"`
	SavedAt       time.Time `json:"saved_at"`
	Model         string    `json:"model"`
	Quant         string    `json:"quant"`
	Tool          string    `json:"tool"` // "llama-bench"
	Rows          int       `json:"rows"`
	// CPU and GPU are the parts that did the work. One that is absent matches any.
	CPU string `json:"cpu,omitempty"`
	GPU string `json:"gpu,omitempty"`

	// Runs are the benchmark's rows, from which every later estimator works out its
	// own factors. The first release kept none, and its factors are not applied.
	Runs []SavedRun `json:"runs,omitempty"`
	// SavedModel describes the model, where the built-in catalog lacks it.
	SavedModel string `json:"saved_model,omitempty"`
}

// SavedRun is one row of a benchmark. A rate is 0 where it was not measured.
type SavedRun struct {
	Query      string  `json:"query"` // the estimate that describes it
	DecodeTPS  float64 `json:"decode_tps"`
	PrefillTPS float64 `json:"prefill_tps"`
}
