package gpu

import "github.com/tokenroof/tokenroof/kernels"

// Inventory is what the installed drivers say of the GPUs that this process may use.
type Inventory struct {
	GPUs  []Info `json:"gpus"`
	Peers []Peer `json:"peers"` // every ordered pair of one vendor's GPUs
	// Warnings name a driver that is installed but fails, and GPUs that are hidden.
	Warnings []kernels.Warning `json:"warnings"`
}

// Info describes one GPU, MIG instance or AMD partition. What a driver does not
// tell is empty, zero or nil.
type Info struct {
	Device          string `json:"device"` // cuda:N or hip:N
	Name            string `json:"name"`
	Architecture    string `json:"architecture"` // sm_90, gfx906
	UUID            string `json:"uuid"`
	PCIAddress      string `json:"pci_address"` // as in sysfs: 0000:3b:00.0
	DriverVersion   string `json:"driver_version"`
	MemoryBytes     int64  `json:"memory_bytes"`
	FreeMemoryBytes *int64 `json:"free_memory_bytes"`
	CacheBytes      int64  `json:"cache_bytes"` // the last level; on AMD, the largest of its architecture
	Multiprocessors int    `json:"multiprocessors"`
	MatrixCores     bool   `json:"matrix_cores"` // these kernels use its tensor or matrix cores
	Integrated      bool   `json:"integrated"`   // it shares the host's memory

	PCIeGeneration int `json:"pcie_generation"` // the highest that card and slot allow; an idle link drops below it
	PCIeWidth      int `json:"pcie_width"`      // lanes in use
	NVLinks        int `json:"nvlinks"`         // active ones

	TemperatureC *float64 `json:"temperature_c"`
	PowerW       *float64 `json:"power_w"`
	PowerLimitW  *float64 `json:"power_limit_w"`

	MIGProfile       string        `json:"mig_profile"`       // set when this device is a MIG instance: 3g.40gb
	MIGInstances     []MIGInstance `json:"mig_instances"`     // all on its card, visible or not
	ComputePartition string        `json:"compute_partition"` // SPX, DPX, QPX, CPX
	MemoryPartition  string        `json:"memory_partition"`  // NPS1, NPS4

	// StandIn marks a test library in the driver's place. There is no such GPU.
	StandIn bool `json:"stand_in"`
}

// MIGInstance is a compute instance. Those of one GPU instance share its memory.
type MIGInstance struct {
	UUID            string `json:"uuid"`
	Profile         string `json:"profile"`
	GPUInstance     int    `json:"gpu_instance"`
	ComputeInstance int    `json:"compute_instance"`
	Multiprocessors int    `json:"multiprocessors"`
	MemoryBytes     int64  `json:"memory_bytes"`
}

// Peer is what the driver claims of a pair. Device.PeerLink puts it to the test.
type Peer struct {
	From   string `json:"from"`
	To     string `json:"to"`
	Access bool   `json:"access"` // From may address the memory of To
	Link   string `json:"link"`   // nvlink, xgmi or pcie; empty when unknown
	// Path and Status are NVIDIA's, spelled as nvidia-smi topo spells them.
	Path   string `json:"path"`   // NV18, PIX, PXB, PHB, NODE, SYS
	Status string `json:"status"` // OK, CNS, GNS, TNS, DR, NS, U
}

// HostLink is the measured path between the host and a GPU.
type HostLink struct {
	Device           string  `json:"device"`
	HostToDeviceGBps float64 `json:"host_to_device_gbps"` // from pinned memory
	DeviceToHostGBps float64 `json:"device_to_host_gbps"`
	LaunchUS         float64 `json:"launch_us"`     // an empty kernel in a queue of many
	RoundTripUS      float64 `json:"round_trip_us"` // an empty kernel and the wait for it
	StandIn          bool    `json:"stand_in"`
}

// PeerLink is the measured path from one GPU's memory to another's.
type PeerLink struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Refusal says why the driver denied peer access, in which case it stages
	// the copies in host memory. It is empty for a direct link.
	Refusal   string  `json:"refusal"`
	GBps      float64 `json:"gbps"`
	LatencyUS float64 `json:"latency_us"` // a 16-byte copy in a queue of many
	StandIn   bool    `json:"stand_in"`
}

// Codes of the warnings that this package adds to results and inventories.
const (
	WarnStandIn    = "stand_in"    // a test library ran, so the rate is not a GPU's and must not be kept
	WarnCached     = "cached"      // the working set is too small to defeat the caches
	WarnDriver     = "gpu_driver"  // a vendor library is installed but fails
	WarnHiddenGPUs = "gpus_hidden" // the management library sees GPUs that cannot be used
)
