package hardware

// The shapes that a GPU is timed with. The matrix is the feed-forward one of a
// 70B model: with a small one a fast card would measure its launches.
const (
	TimedGPURows      = 28672
	TimedGPUCols      = 8192 // of a pointwise pass too
	TimedGPUSequences = 8    // of attention, each with a cache of its own
	TimedGPUKVHeads   = 8
)

// StreamGBps is the fastest that the GPU was seen to read, or 0 if it was not measured.
func (m *GPUMeasurement) StreamGBps() float64 {
	if m == nil {
		return 0
	}
	gbps := m.ReadGBps
	for _, rate := range m.GEMV {
		gbps = max(gbps, rate.GBps)
	}
	return gbps
}

// TimedCopyBytes are the copies between GPUs that lie between the one that
// gives a pair's latency and the one that gives its rate.
var TimedCopyBytes = [...]int64{64 << 10, 1 << 20, 8 << 20}

// CopyTime is one copy between two GPUs, in a queue of many.
type CopyTime struct {
	Bytes int64   `json:"bytes"`
	US    float64 `json:"us"`
}
