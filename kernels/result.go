package kernels

import "github.com/tokenroof/tokenroof/internal/finding"

// Result is a measured rate. A gbps is 10^9 bytes a second; a GEMV counts its
// weights at their GGUF size.
type Result struct {
	GBps    float64 `json:"gbps"` // the median of the samples
	MinGBps float64 `json:"min_gbps"`
	MaxGBps float64 `json:"max_gbps"`
	Spread  float64 `json:"spread"` // the samples' interquartile range over their median
	Samples int     `json:"samples"`
	GFLOPS  float64 `json:"gflops,omitempty"` // GEMV only

	ISA             string `json:"isa"`               // the instruction set or GPU architecture that ran
	Variant         string `json:"variant,omitempty"` // a CPU kernel, such as avx2-woven-l2-6144, or a GPU product's launch shape
	Threads         int    `json:"threads"`           // 0 on a GPU
	WorkingSetBytes int64  `json:"working_set_bytes"`

	// Pages says where the working set really lay. It is empty on a GPU and
	// where the operating system does not tell.
	Pages []NodeShare `json:"pages"`
	// HugePageShare is the part of the working set that lay in huge pages, 0 to 1.
	HugePageShare float64 `json:"huge_page_share"`

	Warnings []Warning `json:"warnings"`
}

// NodeShare is the part of a working set that one NUMA node holds, 0 to 1.
type NodeShare struct {
	Node  int     `json:"node"`
	Share float64 `json:"share"`
}

// Warning is a reason to distrust a result. It has two strings, Code and Message.
type Warning = finding.Finding

// Codes of warnings.
const (
	WarnNoisy          = "noisy"           // the samples scatter
	WarnNotACeiling    = "not_a_ceiling"   // portable Go ran, so the hardware can do more
	WarnPagesMisplaced = "pages_misplaced" // pages are not on the nodes that were asked for
)

// Warn adds a warning.
func (r *Result) Warn(code, format string, args ...any) {
	r.Warnings = append(r.Warnings, finding.New(code, format, args...))
}
