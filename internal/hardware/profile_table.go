package hardware

import "slices"

// The kinds of operation that calibration times.
const (
	TimedStream    = "stream"    // a product with one token, whose weights come from memory
	TimedProduct   = "product"   // one of a batch; on a CPU its weights lie in the cache, so that only arithmetic counts
	TimedAttention = "attention" // of one token from memory, or of a prompt's tokens
	TimedPointwise = "pointwise" // norms, activations and sums
)

var timedKinds = []string{TimedStream, TimedProduct, TimedAttention, TimedPointwise}

// TimedHeadElements is the key and the value of a head in the timed attention, and
// TimedGroup is the heads that share them.
const (
	TimedHeadElements = 256
	TimedGroup        = 4
)

// OperationTime is one point of a calibration's table.
type OperationTime struct {
	Kind    string `json:"kind"`
	Format  string `json:"format,omitempty"` // of the weights, or of attention's cache
	Batch   int    `json:"batch"`
	Depth   int    `json:"depth,omitempty"`
	Threads int    `json:"threads"` // 0 on a GPU
	// NS is the device's time for one token and one weight, activation, or cached element of a head.
	NS float64 `json:"ns"`
}

// EngineFit is how the user's own build of an engine compares with a device's calibration.
type EngineFit struct {
	Engine  string `json:"engine"`
	Backend string `json:"backend"`
	Build   string `json:"build"`
	Runs    int    `json:"runs"`
	// Scatter is the root mean square of the logarithms of the runs over the fit.
	Scatter float64 `json:"scatter"`
	// Ratios replace the built-in ones, by kind of operation.
	Ratios map[string]float64 `json:"ratios"`
}

// The limits on an EngineFit.
const (
	MinRatio      = 1e-3
	MaxRatio      = 1e4
	MaxBuildBytes = 200
)

// For returns the fit if it is of that engine and back end, and otherwise nil.
func (f *EngineFit) For(engine, backend string) *EngineFit {
	if f == nil || f.Engine != engine || f.Backend != backend {
		return nil
	}
	return f
}

// EngineFit is that of the card, if it was measured with that engine and back end.
func (g *GPU) EngineFit(engine, backend string) *EngineFit {
	if g.Measured == nil {
		return nil
	}
	return g.Measured.EngineFit.For(engine, backend)
}

// EngineFit is that of the processors, if they were measured with that engine.
func (c *CPU) EngineFit(engine string) *EngineFit {
	if c.Measured == nil {
		return nil
	}
	return c.Measured.EngineFit.For(engine, "cpu")
}

func (c *checker) operations(at string, table []OperationTime, leastThreads float64) {
	const leastNS, mostNS, most = 1e-9, 1e6, 1 << 24
	c.within(at+"operations", float64(len(table)), 0, maxListRows)
	for _, row := range table {
		// A later release may time further kinds, in other units.
		if slices.Contains(timedKinds, row.Kind) {
			c.within(at+"operations.ns", row.NS, leastNS, mostNS)
			c.within(at+"operations.batch", float64(row.Batch), 1, most)
			c.within(at+"operations.depth", float64(row.Depth), 0, most)
			c.within(at+"operations.threads", float64(row.Threads), leastThreads, maxThreads)
		}
	}
}

func (c *checker) engineFit(at string, f *EngineFit) {
	const mostScatter = 2
	if f == nil {
		return
	}
	c.within(at+"engine_fit.build", float64(len(f.Build)), 0, MaxBuildBytes)
	c.within(at+"engine_fit.scatter", f.Scatter, 0, mostScatter)
	c.within(at+"engine_fit.ratios", float64(len(f.Ratios)), 1, maxListRows)
	for _, ratio := range f.Ratios {
		c.within(at+"engine_fit.ratios", ratio, MinRatio, MaxRatio)
	}
}
