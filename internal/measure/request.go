package measure

// Setup says where a measurement runs, over how much memory and for how long.
// Every field has a default. All but the first three apply to the CPU alone.
type Setup struct {
	Device string `json:"device,omitempty"` // cpu (default), cuda:N or hip:N
	// SizeMiB is the working set. The default is four times the last-level
	// cache that the chosen CPUs reach, and at least 512 MiB. On a GPU it is
	// eight times, and at least 1 GiB. Both give way where memory is short.
	SizeMiB float64 `json:"size_mib,omitempty"`
	// DurationS is the time spent on samples: 1 s by default, 0.5 s for each
	// point of a sweep, and at most 60 s. A soak has 120 s, and at most an hour.
	DurationS float64 `json:"duration_s,omitempty"`

	Threads  int   `json:"threads,omitempty"`   // default: one on each usable core, within the CPU quota
	CPUs     []int `json:"cpus,omitempty"`      // run on exactly these
	NUMANode *int  `json:"numa_node,omitempty"` // run on this node's CPUs
	L3Domain *int  `json:"l3_domain,omitempty"` // run on the CPUs that share this cache
	SMT      bool  `json:"smt,omitempty"`       // by default, run on every hardware thread

	Memory     string `json:"memory,omitempty"`      // local (default), remote or interleave
	MemoryNode *int   `json:"memory_node,omitempty"` // in place of memory: put all pages on this node
	ISA        string `json:"isa,omitempty"`         // avx512vnni, avx512, avx2 or portable; default: the best

	retune bool // leaves the saved variants aside, so that the kernels are chosen anew
}

// BandwidthRequest asks for one memory bandwidth.
type BandwidthRequest struct {
	Kernel string `json:"kernel,omitempty"` // read (default), write, copy or triad
	Setup
}

// GEMVRequest asks for one GEMV rate.
type GEMVRequest struct {
	Format string `json:"format,omitempty"` // a GGUF tensor type; default Q4_K
	Rows   int    `json:"rows,omitempty"`   // default 4096
	Cols   int    `json:"cols,omitempty"`   // default 4096
	Batch  int    `json:"batch,omitempty"`  // default 1
	Setup
}

// What a sweep can vary.
const (
	ByThreads  = "threads"
	BySize     = "size"
	ByL3Domain = "l3_domain"
	ByNUMANode = "numa_node" // every node's CPUs with every node's memory
	ByBatch    = "batch"
	ByFormat   = "format"
)

// BandwidthSweepRequest asks for bandwidths that differ in one respect. Where
// the varied field is threads or size_mib, a value given for it is the largest.
type BandwidthSweepRequest struct {
	By string `json:"by,omitempty"` // threads (default; size on a GPU), size, l3_domain or numa_node
	BandwidthRequest
}

// GEMVSweepRequest asks for GEMV rates that differ in one respect. In a sweep
// by batch, a batch that is given is the largest.
type GEMVSweepRequest struct {
	By string `json:"by,omitempty"` // batch (default) or format
	GEMVRequest
}

// SoakRequest asks for bandwidth over minutes.
type SoakRequest struct {
	IntervalS float64 `json:"interval_s,omitempty"` // between samples; default 1, less in a short soak
	BandwidthRequest
}

// LinksRequest asks for the rates between the host and GPUs, and among GPUs.
type LinksRequest struct {
	Devices []string `json:"devices,omitempty"`  // cuda:N or hip:N; default: all
	SizeMiB float64  `json:"size_mib,omitempty"` // of each copy; default 64
}

// SelftestRequest asks for every kernel to be checked and timed.
type SelftestRequest struct {
	Devices   []string `json:"devices,omitempty"` // default: the CPU and all GPUs
	SizeMiB   float64  `json:"size_mib,omitempty"`
	DurationS float64  `json:"duration_s,omitempty"` // for each kernel; default 0.2
	Rows      int      `json:"rows,omitempty"`       // default 4096; on a GPU 28672
	Cols      int      `json:"cols,omitempty"`       // default 4096; on a GPU 8192
}

// CalibrationRequest asks for all that estimates need.
type CalibrationRequest struct {
	SizeMiB   float64 `json:"size_mib,omitempty"`
	DurationS float64 `json:"duration_s,omitempty"` // for each rate; default 0.5
}
