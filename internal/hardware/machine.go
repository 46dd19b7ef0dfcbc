// Package hardware turns a description of a computer into the figures that an
// estimate needs. The description is a Spec, which names parts of the
// datasheet catalog, a Profile, which holds what was measured or pasted, or
// both. Resolve makes a Machine of them.
package hardware

import (
	"time"

	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/topology"
)

// GiB is the number of bytes in a gibibyte.
const GiB = 1 << 30

// What a Machine's figures rest on.
const (
	BasisMeasured  = "measured"
	BasisDatasheet = "datasheet"
	BasisMixed     = "mixed"
)

// Machine is one node, and how many of it there are. It may share memory with
// the catalog and the profile, so what it points to must not be changed.
type Machine struct {
	Spec Spec // the request's fields, with canonical names and defaults filled in

	CPU  CPU   // always set; CPU.Assumed says that nobody named it
	GPUs []GPU // of one node, by device index
	// CountOpen is set when one card is named and nothing says how many there are.
	CountOpen bool

	// Link joins the GPUs of one peer group, and HostLink those of different
	// groups. Both are zero with fewer than two GPUs. LinkAmong picks for a subset.
	Link       Link
	HostLink   Link
	PeerGroups [][]int // device indices; nil when all GPUs are one group

	MIG        *MIGShare // set when each GPU is one slice; its figures are then the slice's
	MPSClients int       // at least 1; the GPU's figures are not divided by it

	Nodes   int  // at least 1
	Network Link // zero on one node

	Basis       string
	ProfileID   string    // empty without a profile
	MeasuredAt  time.Time // zero when nothing was measured
	Corrections []*Correction
	// Altered is set when the request replaces a part of the saved machine, so that saved runs no longer speak for it.
	Altered  bool
	Warnings []finding.Finding

	pairLinks  [][]pairLink // by device index, where a saved machine tells the pairs apart
	nvlinks    []int        // of each device, to all its peers
	allReduces []measuredRun
	// Where bridges join too few cards, so many neighbours share a bridgeLink.
	bridged    int
	bridgeLink Link
}

// The x86 instruction sets, as far as they change an engine's rate. Arm's is "neon".
const (
	ISAScalar     = "scalar"
	ISAAVX        = "avx"
	ISAAVX2       = "avx2"
	ISAAVXVNNI    = "avx_vnni"
	ISAAVX512     = "avx512"
	ISAAVX512VNNI = "avx512_vnni"
	ISAAMX        = "amx"
)

// The limits on a CPU's memory bandwidth.
const (
	LimitChannels = "channels"
	LimitCCDLinks = "ccd_links"
	LimitIODie    = "io_die"
	LimitCores    = "cores"
	LimitMeasured = "measured"
	LimitGiven    = "given" // by cpu_bandwidth_gbps
)

// CPU is a node's processors with their memory. Fields are per socket unless
// they say otherwise.
type CPU struct {
	Name    string
	Vendor  string // "amd", "intel", "apple" or "arm"; empty when unknown
	Family  string // the core: "zen2" to "zen5", "skylake", "sapphire_rapids", ...; "unknown"
	Class   string // "server", "workstation" or "desktop"
	ISA     string
	Assumed bool // neither request nor profile says what the host is: a typical one stands in

	Sockets         int
	Cores           int // physical, of all kinds
	EfficiencyCores int // how many of Cores are small ones
	UsableCores     int // over all sockets; fewer than Sockets*Cores under a cpuset or quota
	BaseGHz         float64
	BoostGHz        float64
	AllCoreGHz      float64 // sustained with every core busy
	FLOPsPerCycle   float64 // FP32, of one large core
	Int8OpsPerCycle float64 // of one large core's vector units, without AMX
	TDPWatts        float64

	CCDs         int     // 0 on a CPU that has none
	CCDLinkGBps  float64 // what one CCD reads
	IODieCapGBps float64 // 0 when there is no such cap
	CoreGBps     float64 // what one core reads

	MemoryType     string // "DDR5-6400"
	MemoryMTs      int
	MemoryChannels int   // filled
	MaxChannels    int   // that the CPU has
	MemoryBytes    int64 // over all sockets; 0 means enough

	// Over all sockets, each reading its own memory.
	PeakGBps       float64 // channels x speed
	BandwidthGBps  float64 // attainable by reading: the least of the limits, or as measured
	BandwidthLimit string  // the limit that binds

	Measured *CPUMeasurement // nil on datasheet figures

	channelEfficiency float64
}

// Unnamed reports whether nothing at all is known of the host, not even its bandwidth.
func (c *CPU) Unnamed() bool { return c.Assumed && c.BandwidthLimit != LimitGiven }

// GPU is one device, or one MIG slice of it.
type GPU struct {
	Name         string
	Vendor       string // "nvidia", "amd", "intel" or "apple"; empty when unknown
	Architecture string // "pascal", "ampere", "hopper", "gcn5", "cdna3", "rdna3", "xe2", "m4", ...; "unknown"
	Target       string // "sm_86", "gfx906"; empty for other vendors
	Class        string // "datacenter", "workstation", "consumer" or "soc"
	Custom       bool   // in no catalog: all but bandwidth and memory is assumed

	MemoryKind    string  // "hbm", "gddr", "lpddr" or "ddr"
	MemoryBytes   int64   // as the driver shows it to programs; 0 means enough
	BandwidthGBps float64 // the datasheet's peak
	Unified       bool    // one pool and one bus with the CPU; CPU.MemoryBytes is that same pool

	ComputeUnits int // SMs, CUs, Xe cores or Apple GPU cores
	ClockGHz     float64
	Rates

	Host         *Host   // never nil
	Interconnect string  // how several of this card are usually joined
	PeerGBps     float64 // one direction of its NVLink or xGMI; 0 without
	PCIeGen      int
	PCIeLanes    int
	HostGBps     float64 // attainable in one direction between host and device
	TDPWatts     float64

	Measured   *GPUMeasurement // nil on datasheet figures
	FasterTwin *GPUMeasurement // of the machine's fastest card of the same kind, if that is another

	listedGBps  float64 // the catalog's bandwidth, which a request cannot replace
	labelGiB    float64 // the memory that it is sold with
	listedName  string  // without a size that the request adds
	ownHostLink bool    // data to the host does not take PCIe
	migTable    string
	ownCPU      string
	note        string // follows the name in a warning
}

// Rates are a GPU's dense peak arithmetic rates. A tensor rate is 0 where the
// GPU has no matrix unit for that type. FP16 tensor rates accumulate in FP32.
type Rates struct {
	FP32TFLOPS       float64 `json:"fp32_tflops"`
	FP16VectorTFLOPS float64 `json:"fp16_vector_tflops"`
	FP16TensorTFLOPS float64 `json:"fp16_tensor_tflops"`
	FP8TensorTFLOPS  float64 `json:"fp8_tensor_tflops"`
	FP4TensorTFLOPS  float64 `json:"fp4_tensor_tflops"`
	Int8TOPS         float64 `json:"int8_tops"` // matrix units, else dot-product instructions, else FP32
}

// FP16TFLOPS is the best rate at which the GPU multiplies FP16 matrices.
func (r Rates) FP16TFLOPS() float64 {
	return max(r.FP16TensorTFLOPS, r.FP16VectorTFLOPS, r.FP32TFLOPS)
}

// The kinds of Link.
const (
	LinkNVLink     = "nvlink"
	LinkXGMI       = "xgmi"
	LinkPCIeP2P    = "pcie_p2p"
	LinkHost       = "host"
	LinkInfiniBand = "infiniband"
	LinkRoCE       = "roce"
	LinkEthernet   = "ethernet"
)

// Link joins GPUs or nodes.
type Link struct {
	Kind string
	GBps float64 // attainable in one direction, through one port
	// Ports counts a GPU's xGMI links, one to each peer, or a node's network
	// ports, of which each GPU drives at most one.
	Ports int
	// ThroughHost marks a network that the GPUs reach only by way of host memory.
	ThroughHost bool
	// Indirect marks a ring through GPUs of which some pairs have no link of their own.
	Indirect bool
	// What was measured on these links; 0 and nil where nothing was.
	CopyLatencyUS float64   // by a vendor's tool
	Copies        CopyTimes // by a calibration
	AllReduce     *topology.AllReduce
}

// MIGShare is the part of a GPU that one MIG instance owns.
type MIGShare struct {
	Profile   string
	Compute   float64 // of the SMs, 0 to 1
	Bandwidth float64 // of the memory bandwidth, 0 to 1
	Instances int     // how many such slices one GPU holds
}
