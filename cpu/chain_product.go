package cpu

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tokenroof/tokenroof/cpu/internal/simd"
	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/kernels"
)

const (
	// chainBatch is the most vectors that meet a matrix at once. Their rounded
	// values then stay in a core's own cache.
	chainBatch = 32
	sumFloats  = 4096 // the output of one call
	// claimBytes is the weights of one call, and so about how long a worker waits for its neighbour.
	claimBytes = 64 << 10
)

// product multiplies by a matrix or by experts. Every matrix's tiles are dealt
// out to all workers, so that they share the work whichever experts are picked.
// A worker that is done helps its neighbour.
type product struct {
	chain.Op
	use     gemvUse
	shape   matrixShape
	kernel  simd.GEMV
	in, out signal // an expert's vector for each pick of each token
	threads int
	tiles   int // of a matrix
	places  []place
	shares  []*simd.Tiles
	pattern *matrixPattern

	tileBytes, vectorBytes int
}

func (p *chainPlan) addProduct(op chain.Op) (step, error) {
	if err := op.CheckProduct(p.routed); err != nil {
		return nil, err
	}
	op.Held = max(1, op.Held)
	use := useOf(op)
	variant := p.variant(use)
	k := variant.GEMV(op.Format)
	s := &product{
		Op: op, use: use, shape: matrixShape{variant.Variant(), op.Format, op.Cols},
		kernel: k, threads: p.threads, tiles: ceilDiv(op.Rows, k.Lanes()), shares: make([]*simd.Tiles, p.threads),
		tileBytes: k.TileBytes(op.Cols), vectorBytes: k.ActivationBytes(op.Cols, 1),
	}
	s.in, s.out = p.link(op.Tokens*max(1, op.Used), op.Rows)
	for worker := range p.threads {
		bytes := 0
		if tiles := s.before(worker, op.Held); tiles > 0 {
			bytes = k.TilesBytes(op.Cols, tiles)
		}
		s.places = append(s.places, p.take(worker, bytes, &p.need.Weights))
		p.weights[use] += int64(bytes)
	}
	p.staging, p.widest = max(p.staging, s.out.vectors*s.vectorBytes), max(p.widest, op.Cols)
	p.patterns[s.shape] = 2 * patternTiles * s.tileBytes // repacked and not
	rate, met := slowIntegerRate, min(op.Held, s.out.vectors)
	if op.Format.BlockWeights() == 1 {
		rate = slowFloatRate
	}
	p.count(met*op.Rows*op.Cols, ceilDiv(s.out.vectors, met), rate)
	return s, nil
}

// before counts a worker's tiles in the matrices before one.
func (s *product) before(worker, matrix int) int {
	return ceilDiv(matrix*s.tiles-worker, s.threads)
}

// part is a worker's tiles of a matrix. Those that are left over go to each worker in turn.
func (s *product) part(worker, matrix int) (first, count int) {
	turn := (worker + s.threads - matrix*s.tiles%s.threads) % s.threads
	first = turn*(s.tiles/s.threads) + min(turn, s.tiles%s.threads)
	return first, s.before(worker, matrix+1) - s.before(worker, matrix)
}

type matrixShape struct {
	variant string
	format  kernels.Format
	cols    int
}

// matrixPattern is the random tiles that all matrices of a shape repeat.
type matrixPattern struct {
	tiles   *simd.Tiles
	rows    [][]byte // as in GGUF
	rowNorm float64
}

func (s *product) prepare(r *runner) {
	if s.pattern = r.matrices[s.shape]; s.pattern != nil {
		return
	}
	p := &matrixPattern{tiles: s.kernel.NewTiles(make([]byte, s.kernel.TilesBytes(s.Cols, patternTiles)), s.Cols, patternTiles)}
	for nth := range patternTiles * s.kernel.Lanes() {
		row := make([]byte, s.Format.RowBytes(s.Cols))
		s.Format.Randomize(row, uint64(nth))
		p.tiles.SetRow(nth, row)
		p.rows = append(p.rows, row)
	}
	weights := make([]float32, s.Cols)
	s.Format.Dequantize(weights, p.rows[0])
	p.rowNorm = math.Sqrt(float64(r.kernels.Squares(weights)))
	s.pattern, r.matrices[s.shape] = p, p
}

func (s *product) fill(h *hand, fresh bool) {
	if s.places[h.nth].bytes == 0 {
		return
	}
	share := s.kernel.NewTiles(h.runner.memory(s.places[h.nth]), s.Cols, s.before(h.nth, s.Held))
	s.shares[h.nth] = share
	for matrix := 0; fresh && matrix < s.Held; matrix++ {
		first, count := s.part(h.nth, matrix)
		for i := 0; i < count && !h.cancelled(); i++ {
			share.Copy(s.before(h.nth, matrix)+i, s.pattern.tiles, (matrix+first+i)%patternTiles)
		}
	}
}

// batches is a product's vectors, sorted by the matrix that they meet. Each worker works it out for itself.
type batches struct {
	order []int
	list  []batch
	ends  []int  // of each expert in order
	taken []bool // of the matrices held
}

// batch is a run of the order.
type batch struct{ matrix, from, to int }

func (b *batches) add(matrix, from, to int) {
	parts := ceilDiv(to-from, chainBatch)
	for i := range parts {
		b.list = append(b.list, batch{matrix, from + i*(to-from)/parts, from + (i+1)*(to-from)/parts})
	}
}

func (s *product) sort(h *hand) {
	b, vectors := &h.batches, s.out.vectors
	b.list, b.order = b.list[:0], slices.Grow(b.order[:0], vectors)[:vectors]
	if s.Experts == 0 {
		for i := range b.order {
			b.order[i] = i
		}
		b.add(0, 0, vectors)
		return
	}
	b.ends = append(b.ends[:0], make([]int, s.Experts)...)
	picks := h.runner.picks[:vectors]
	for _, expert := range picks {
		b.ends[expert]++
	}
	b.taken = append(b.taken[:0], make([]bool, s.Held)...)
	from := 0
	for expert, count := range b.ends {
		b.ends[expert] = from
		if count == 0 {
			continue
		}
		// Where few matrices stand for all experts, two picks must still not share one.
		matrix := expert % s.Held
		for b.taken[matrix] {
			matrix = (matrix + 1) % s.Held
		}
		b.taken[matrix] = true
		b.add(matrix, from, from+count)
		from += count
	}
	for i, expert := range picks {
		b.order[b.ends[expert]] = i
		b.ends[expert]++
	}
}

func (s *product) rounded(h *hand, b batch) simd.Activations {
	return s.kernel.NewActivations(h.runner.staging[b.from*s.vectorBytes:], s.Cols, b.to-b.from)
}

// input returns a vector with the gain that keeps the output near 1, as trained weights would.
func (s *product) input(h *hand, nth int) (x []float32, gain float32) {
	x = h.read(s.in, nth, s.out.vectors, 0, s.Cols)
	return x, float32(1 / (rms(h, x) * s.pattern.rowNorm))
}

func (s *product) run(h *hand) {
	s.sort(h)
	h.claimed.Store(0)
	from, to := h.share(s.out.vectors)
	for _, b := range h.list {
		for at := max(from, b.from); at < min(to, b.to); at++ {
			x, gain := s.input(h, h.order[at])
			s.kernel.Round(h.runner.kernels, s.rounded(h, b), at-b.from, x, gain)
		}
	}
	if !h.meet() {
		return
	}
	s.multiply(h, h)
	s.multiply(h, h.neighbour)
}

// multiply takes calls from an owner's share until none is left.
func (s *product) multiply(h, owner *hand) {
	lanes, most := s.kernel.Lanes(), ceilDiv(s.tiles, s.threads)
	callTiles := max(1, min(claimBytes/s.tileBytes, sumFloats/lanes/min(chainBatch, s.out.vectors)))
	calls := ceilDiv(most, callTiles) // of a batch
	for !h.cancelled() {
		call := int(owner.claimed.Add(1)) - 1
		if call >= calls*len(h.list) {
			return
		}
		b, done := h.list[call/calls], call%calls*callTiles
		first, count := s.part(owner.nth, b.matrix)
		if done >= count {
			continue
		}
		tiles, sums := min(callTiles, count-done), h.sums[:]
		s.shares[owner.nth].Multiply(s.before(owner.nth, b.matrix)+done, tiles, s.rounded(h, b), sums)
		for tile := first + done; tile < first+done+tiles; tile++ {
			for _, v := range h.order[b.from:b.to] {
				copy(h.vector(s.out, v)[tile*lanes:], sums[:lanes])
				sums = sums[lanes:]
			}
		}
	}
}

func (s *product) check(h *hand) error {
	const vectors, rows = 2, 4
	s.sort(h)
	rng, seen := rand.New(rand.NewPCG(uint64(h.nth), uint64(h.pass))), make([]float32, s.Cols)
	for range vectors {
		b := h.list[rng.IntN(len(h.list))]
		at := b.from + rng.IntN(b.to-b.from)
		s.kernel.Vector(s.rounded(h, b), at-b.from, seen)
		x, gain := s.input(h, h.order[at])
		halfLevel := float64(gain*max(slices.Max(x), -slices.Min(x))) / 128
		var err error
		for i, v := range x {
			err = cmp.Or(err, chain.Within("a rounded activation", seen[i], float64(gain*v), halfLevel))
		}
		lanes, y := s.kernel.Lanes(), h.vector(s.out, h.order[at])
		for i, row := 0, s.Rows-1; i < rows; i, row = i+1, rng.IntN(s.Rows) {
			weights := s.pattern.rows[(b.matrix+row/lanes)%patternTiles*lanes+row%lanes]
			err = cmp.Or(err, kernels.ReferenceGEMV(s.Format, weights, s.Cols, seen).Check(0, 0, y[row]))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.Format, err)
		}
	}
	return nil
}
