package gpu

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tokenroof/tokenroof/gpu/internal/driver"
	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
)

const (
	mostParts = 8
	mostGrids = 40 // that are tried
	// mostPartialBytes bounds the memory for parts. A product that needs more has blocks enough without them.
	mostPartialBytes = 32 << 20
	// spanBytes is about the activations that a block brings in at once.
	spanBytes = 16 << 10
	// usualAhead is the prefetch at which grids are compared.
	usualAhead, deepestAhead = 2, 8
)

// productKey is all that decides which shape is fastest.
type productKey struct {
	layout kernel.Layout
	rows   int
	// The vectors fall into at most so many groups, each for one matrix.
	vectors, groups, largestGroup int
	roundsItself                  bool
}

// product turns a matrix product into launches.
type product struct {
	*Device
	productKey
}

func (p product) tiles() int { return ceilDiv(p.rows, p.layout.TileRows()) }

// matrixBytes is the GGUF size, plus padding where the shape is not whole tiles and records.
func (p product) matrixBytes() int64 { return int64(p.tiles()) * int64(p.layout.TileBytes()) }

// wide chooses the kernel. The narrow one takes more passes for the few experts that many tokens pick.
func (p product) wide() bool {
	return min(p.largestGroup, 2*p.vectors/p.groups) > p.layout.PassVectors(false)
}

// passes is how often a matrix is read for the largest group.
func (p product) passes() int { return ceilDiv(p.largestGroup, p.layout.PassVectors(p.wide())) }

func (p product) passVectors() int { return min(p.largestGroup, p.layout.PassVectors(p.wide())) }

func (p product) blocks(s kernel.Shape) int {
	return p.groups * p.passes() * ceilDiv(p.tiles(), s.Tiles) * s.Parts
}

func (p product) partialBytes(s kernel.Shape) int64 {
	return int64(p.blocks(s)) * int64(4*p.passVectors()*s.Tiles*p.layout.TileRows())
}

// scratch is the bytes of partial sums and of counters that the shapes may use.
func (p product) scratch() (partials, counters int64) {
	finest := kernel.Shape{Tiles: 1, Parts: min(mostParts, p.layout.Records())}
	return min(p.partialBytes(finest), mostPartialBytes), 4 * int64(p.blocks(finest)/finest.Parts)
}

// launch completes an argument that has its addresses.
func (p product) launch(s kernel.Shape, arg kernel.Product) (driver.Launch, error) {
	function, err := p.gpu.Function(kernel.Module(p.layout.Format), p.layout.Kernel(s))
	arg.Rows, arg.Records, arg.Vectors = uint32(p.rows), uint32(p.layout.Records()), uint32(p.vectors)
	arg.GroupCount, arg.Passes, arg.PassVectors, arg.Pitch = uint32(p.groups), uint32(p.passes()), uint32(p.passVectors()), uint32(p.layout.Pitch(s))
	arg.Tiles, arg.Slices, arg.Parts, arg.Span, arg.Ahead = uint32(s.Tiles), uint32(s.Slices), uint32(s.Parts), uint32(s.Span), uint32(s.Ahead)
	return driver.NewStepLaunch(function, p.blocks(s), s.Tiles*s.Slices*p.layout.Warp, p.layout.SharedBytes(s, p.passVectors()), arg), err
}

func (p product) launches(s kernel.Shape, args []kernel.Product) (launches []driver.Launch, err error) {
	launches = make([]driver.Launch, len(args))
	for i := 0; i < len(args) && err == nil; i++ {
		launches[i], err = p.launch(s, args[i])
	}
	return launches, err
}

// tune finds the fastest shape on some of the matrices that it is for: first the grid,
// and then the span and the prefetch. After it come a few that may win among other launches.
func (p product) tune(ctx context.Context, args []kernel.Product) ([]kernel.Shape, error) {
	if shapes, known := p.shapes[p.productKey]; known {
		return shapes, nil
	}
	args = args[:p.trialSize(len(args), int64(p.groups)*p.matrixBytes())]
	try := func(s kernel.Shape) (time.Duration, error) {
		launches, err := p.launches(s, args)
		if err != nil {
			return 0, err
		}
		return p.gpu.Try(launches)
	}
	grids, err := p.grids()
	if err == nil {
		grids, err = race(ctx, grids[:min(mostGrids, len(grids))], try)
	}
	if err != nil {
		return nil, err
	}
	best, err := fastest(ctx, p.refinements(grids[0]), try)
	if err != nil {
		return nil, err
	}
	p.shapes[p.productKey] = rivals(best, grids)
	return p.shapes[p.productKey], nil
}

// rivals is the best shape, the same with the deepest prefetch and with none, and the fastest grids with other sizes of block.
func rivals(best kernel.Shape, ranked []kernel.Shape) []kernel.Shape {
	const most = 7
	shapes := []kernel.Shape{best}
	for _, ahead := range []int{deepestAhead, 0} {
		if s := best; s.Ahead != ahead {
			s.Ahead = ahead
			shapes = append(shapes, s)
		}
	}
	for _, s := range ranked {
		if !slices.ContainsFunc(shapes, func(o kernel.Shape) bool { return o.Tiles*o.Slices == s.Tiles*s.Slices }) {
			shapes = append(shapes, s)
		}
	}
	return shapes[:min(most, len(shapes))]
}

func (p product) fits(s kernel.Shape) bool {
	partials, _ := p.scratch()
	return p.layout.SharedBytes(s, p.passVectors()) <= p.gpu.SharedBytes && (s.Parts == 1 || p.partialBytes(s) <= partials)
}

// withSpan gives a shape so many bytes of activations, in whole turns of its slices.
func (p product) withSpan(s kernel.Shape, bytes int) kernel.Shape {
	turns := max(1, bytes/(s.Slices*p.passVectors()*p.layout.PieceBytes()))
	s.Span = min(turns*s.Slices, ceilDiv(p.layout.Records(), s.Parts))
	return s
}

// grids lists the ways to deal the work out, the likeliest first.
func (p product) grids() ([]kernel.Shape, error) {
	base := kernel.Shape{Wide: p.wide()}
	if p.layout.Overlaps() {
		base.Ahead = usualAhead
	}
	function, err := p.gpu.Function(kernel.Module(p.layout.Format), p.layout.Kernel(base))
	if err != nil {
		return nil, err
	}
	var grids []kernel.Shape
	waits := map[kernel.Shape]float64{}
	warps, records := p.layout.MaxThreads(base.Wide)/p.layout.Warp, p.layout.Records()
	for base.Parts = 1; base.Parts <= min(mostParts, records); base.Parts *= 2 {
		for base.Slices = 1; base.Slices <= min(warps, records/base.Parts); base.Slices *= 2 {
			for base.Tiles = 1; base.Tiles <= min(warps/base.Slices, p.tiles()); base.Tiles++ {
				s := p.withSpan(base, spanBytes)
				if !p.fits(s) {
					continue
				}
				resident, err := p.gpu.ResidentBlocks(function, s.Tiles*s.Slices*p.layout.Warp, p.layout.SharedBytes(s, p.passVectors()))
				if err != nil {
					return nil, err
				}
				grids, waits[s] = append(grids, s), p.waits(s, resident)
			}
		}
	}
	if len(grids) == 0 {
		return nil, fmt.Errorf("no launch shape of %s fits in %d bytes of shared memory", p.layout.Kernel(base), p.gpu.SharedBytes)
	}
	slices.SortStableFunc(grids, func(a, b kernel.Shape) int { return cmp.Compare(waits[a], waits[b]) })
	return grids, nil
}

// waits guesses a shape's time, in waits for memory. It only orders the trials.
func (p product) waits(s kernel.Shape, resident int) float64 {
	const bytesInAWait = 20 << 10 // that a multiprocessor takes in
	records, blocks := ceilDiv(p.layout.Records(), s.Parts), p.blocks(s)
	fixed := 2 * min(s.Parts, 2)
	inTurn := float64(ceilDiv(blocks, resident) * (ceilDiv(records, s.Slices) + fixed))
	blockBytes := records * (s.Tiles*p.layout.RecordBytes() + p.passVectors()*p.layout.PieceBytes())
	onTheBusiest := float64(ceilDiv(blocks, p.gpu.Multiprocessors)*blockBytes) / bytesInAWait
	return inTurn + onTheBusiest
}

func (p product) refinements(grid kernel.Shape) []kernel.Shape {
	shapes, aheads := []kernel.Shape{grid}, []int{0}
	if p.layout.Overlaps() {
		aheads = []int{usualAhead, 0, 1, 4, deepestAhead}
	}
	for _, bytes := range []int{spanBytes, 3 * spanBytes} {
		for _, grid.Ahead = range aheads {
			if s := p.withSpan(grid, bytes); p.fits(s) && !slices.Contains(shapes, s) {
				shapes = append(shapes, s)
			}
		}
	}
	return shapes
}
