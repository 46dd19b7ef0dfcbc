package kernel

import "github.com/tokenroof/tokenroof/kernels"

// The structs and constants here are twins of those in src, field for field.

// Address is a place in a GPU's memory.
type Address uint64

// Threads of a block.
const (
	RoundingThreads  = 256
	PointwiseThreads = 512
	RoutingThreads   = 256
	AttentionThreads = 128
)

// Constants of the pointwise kernels.
const (
	NormEpsilon = 1e-6
	Decay       = 0.875
)

// Signal is the floats that one operation of a chain passes to the next.
type Signal struct {
	Data           Address
	Vectors, Width uint32 // the width is a multiple of 4
}

// Group is the picks of one expert: a run of the order.
type Group struct{ Expert, Shuffled, First, Count uint32 }

// Product is the argument of a format's kernels.
type Product struct {
	Y, Weights Address
	// Pieces is the rounded inputs. Without them the narrow kernel rounds Input itself.
	Pieces Address
	Input  Signal
	// Groups and Order are from the routing, for experts only.
	Groups, Order Address
	// Partials and Counters are for a shape with parts. Counters start and end as zeros.
	Partials, Counters Address

	Rows, Records   uint32
	Vectors, Inputs uint32 // an input may serve several outputs, which are a token's picks
	Experts, Held   uint32
	GroupCount      uint32
	Passes          uint32 // over a matrix, for the largest group that there can be

	Tiles, Slices, Parts, Span, Ahead uint32 // see Shape

	PassVectors uint32
	Pitch       uint32 // of vectors in shared memory
	Gain, Bias  float32
}

// tileVectors is 1 for F32, which stays off the matrix cores.
func (l Layout) tileVectors() int {
	if l.Format == kernels.F32 {
		return 1
	}
	return l.TileVectors()
}

// PassVectors is the most vectors that the narrow or the wide kernel serves in one pass over the weights.
func (l Layout) PassVectors(wide bool) int {
	if !wide {
		return l.tileVectors()
	}
	return min(8*l.tileVectors(), 64)
}

// MaxThreads is the largest block of the narrow or the wide kernel.
func (l Layout) MaxThreads(wide bool) int {
	if l.Cores == NoCores || wide && l.quantised() {
		return 256
	}
	return 512
}

// Pointwise is the argument of norm, activation and sum.
type Pointwise struct {
	Y                    Address
	Input                Signal
	Constant             Address
	Tokens, Fours, Terms uint32
}

// Scan is the argument of scan.
type Scan struct {
	Y                       Address
	Input                   Signal
	States                  Address
	Sequences, Each, Pieces uint32
}

// StateFloats is a piece of a state, which gives each token one output.
func (t Target) StateFloats() int { return 16 * t.Warp }

// Routing is the argument of route.
type Routing struct {
	Groups                            Address
	Input                             Signal
	Picks, Order, Seed, Counter       Address
	Tokens, Experts, Used, GroupCount uint32
}

// Score is how much a token wants an expert.
func Score(seed, token, expert uint32) uint32 {
	hash := (seed + (token<<16 | expert)) * 0x9e3779b1
	hash = (hash ^ hash>>15) * 0x85ebca77
	return (hash^hash>>13)*0xc2b2ae3d&0x7fff0000 | expert
}

// Attention is the argument of attention and attention_store.
type Attention struct {
	Y     Address
	Input Signal
	// Cache holds each unit's entries, a key and then a value, in halves. With Scales,
	// a half for every 32 elements, it holds signed bytes.
	Cache, Scales      Address
	Partials, Counters Address

	Tokens, KVHeads, Group uint32
	Queries                uint32 // of a unit: a group of heads for each token
	Entries, Stored        uint32 // of a unit: all, and the new ones
	// These are multiples of the warp size. Where an entry is no longer than a key, a value is its start.
	KeyDim, ValueDim, EntryDim uint32

	BlockQueries, QueryBlocks, PageEntries, Parts uint32
	ScoreScale                                    float32 // to a power of two
}

// BlockQueries is the most queries that a block of attention takes.
func (t Target) BlockQueries() int { return 4 * t.TileVectors() }

// SharedBytes is what a block needs.
func (a *Attention) SharedBytes() int {
	const rowPadding = 32
	query := 2*a.KeyDim + rowPadding + 2*a.PageEntries + rowPadding + 4*(a.PageEntries+4) + 4*(a.ValueDim+4) + 4*3
	return int(ChunkBytes + a.BlockQueries*query + a.PageEntries*(2*a.EntryDim+rowPadding))
}

// PartialBytes is the size of a block's result.
func (a *Attention) PartialBytes() int { return int(a.BlockQueries * 4 * (a.ValueDim + 4)) }
