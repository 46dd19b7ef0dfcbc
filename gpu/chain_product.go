package gpu

import (
	"fmt"

	"github.com/tokenroof/tokenroof/gpu/internal/driver"
	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/kernels"
)

const (
	// selfRoundedTokens is the most tokens whose inputs a product rounds in each of its blocks.
	selfRoundedTokens = 2
	// A product shrinks its input a little and adds a little, so that no run of them overflows or dies out.
	productGain, productBias = 0.9, 0.125
)

// productStep multiplies by a matrix or by experts.
type productStep struct {
	chain.Op
	link
	product product
	inputs  int
	weights place
	routing *routing // nil for one matrix
}

func (p *chainPlan) addProduct(op chain.Op) (step, error) {
	if err := op.CheckProduct(p.routed.Op); err != nil {
		return nil, err
	}
	op.Held = max(1, op.Held)
	s := &productStep{Op: op, link: p.link(op.Tokens*max(1, op.Used), op.Rows), inputs: op.Tokens}
	layout := kernel.Layout{Target: p.gpu.Target, Format: op.Format, Cols: op.Cols}
	s.product = product{p.Device, productKey{layout: layout, rows: s.out.width, vectors: s.out.vectors, groups: 1, largestGroup: op.Tokens}}
	if op.Experts > 0 {
		s.routing, s.product.groups = p.routed, p.routed.groupCount()
		if s.in.vectors > op.Tokens {
			s.inputs = s.out.vectors
		}
	}
	if s.product.roundsItself = op.Tokens <= selfRoundedTokens && !s.product.wide(); !s.product.roundsItself {
		p.reserve(pieces, int64(s.inputs)*int64(layout.Records()*layout.PieceBytes()))
	}
	partialBytes, counterBytes := s.product.scratch()
	p.reserve(partials, partialBytes)
	p.reserve(counters, counterBytes)
	s.weights = p.take(int64(op.Held) * s.product.matrixBytes())
	p.need.Weights += s.weights.bytes
	p.count(int64(s.product.groups)*s.product.matrixBytes(), float64(op.Rows)*float64(op.Cols)*float64(s.out.vectors))
	return s, nil
}

func (s *productStep) fill(r *runner, q *driver.Queue) {
	q.Tile(r.at(s.weights), r.pattern(s.product.layout).laidOut, s.weights.bytes)
}

func (s *productStep) argument(r *runner) kernel.Product {
	arg := kernel.Product{
		Y: r.buffers[s.out.buffer], Weights: r.at(s.weights), Input: r.signal(s.in), Partials: r.buffers[partials], Counters: r.buffers[counters],
		Records: uint32(s.product.layout.Records()), Inputs: uint32(s.inputs), Experts: uint32(s.Experts), Held: uint32(s.Held),
		Gain: float32(productGain / r.pattern(s.product.layout).rowNorm), Bias: productBias,
	}
	if !s.product.roundsItself {
		arg.Pieces = r.buffers[pieces]
	}
	if s.routing != nil {
		arg.Groups, arg.Order = r.at(s.routing.groups), r.at(s.routing.order)
	}
	return arg
}

func (s *productStep) launches(r *runner) (launches []driver.Launch, err error) {
	arg := s.argument(r)
	if !s.product.roundsItself {
		function, err := r.gpu.Function(kernel.Module(s.Format), "round_"+s.Format.String())
		if err != nil {
			return nil, err
		}
		const pieceThreads = 32
		blocks := ceilDiv(s.inputs*s.product.layout.Records()*pieceThreads, kernel.RoundingThreads)
		launches = append(launches, driver.NewStepLaunch(function, blocks, kernel.RoundingThreads, 0, arg))
	}
	shapes, known := r.shapes[s.product.productKey]
	if !known {
		if shapes, err = s.tune(r, launches); err != nil {
			return nil, err
		}
	}
	launch, err := s.product.launch(shapes[0], arg)
	return append(launches, launch), err
}

// tune runs what the trials depend on first. They all use this step's routing.
func (s *productStep) tune(r *runner, rounding []driver.Launch) ([]kernel.Shape, error) {
	if err := s.route(r); err != nil {
		return nil, err
	}
	if err := r.gpu.Run(func(q *driver.Queue) { q.Launch(rounding...) }); err != nil {
		return nil, err
	}
	var args []kernel.Product
	for _, like := range likeSteps(r.plan, func(o *productStep) bool { return o.product.productKey == s.product.productKey && o.Held == s.Held }) {
		arg := s.argument(r)
		arg.Weights = r.at(like.weights)
		args = append(args, arg)
	}
	return s.product.tune(r.ctx, args)
}

// route checks the groups too, since wrong ones would send the product outside its memory.
func (s *productStep) route(r *runner) error {
	if s.routing == nil {
		return nil
	}
	launches, err := s.routing.launches(r)
	if err == nil {
		err = r.gpu.Run(func(q *driver.Queue) { q.Launch(launches...) })
	}
	if err == nil {
		_, _, err = s.routing.download(r)
	}
	return err
}

// matrices gives the one that each vector met.
func (s *productStep) matrices(r *runner) ([]int, error) {
	matrices := make([]int, s.out.vectors)
	if s.routing == nil {
		return matrices, nil
	}
	groups, order, err := s.routing.download(r)
	for _, g := range groups {
		if s.Held < s.Experts {
			g.Expert = g.Shuffled % uint32(s.Held)
		}
		for _, vector := range order[g.First:][:g.Count] {
			matrices[vector] = int(g.Expert)
		}
	}
	return matrices, err
}

func (s *productStep) check(r *runner, in values, run func() (values, error)) error {
	if err := s.route(r); err != nil {
		return err
	}
	out, err := run()
	if err != nil {
		return err
	}
	matrices, err := s.matrices(r)
	if err != nil {
		return err
	}
	weights, gain := r.pattern(s.product.layout), s.argument(r).Gain
	for _, vector := range someOf(out.vectors) {
		reference := kernels.ReferenceGEMV(s.Format, weights.gguf, s.Cols, in.read(vector*s.inputs/out.vectors, s.inputs, 0, s.Cols))
		firstRow := matrices[vector] * s.product.tiles() * s.product.layout.TileRows()
		for row, y := range out.read(vector, out.vectors, 0, out.width) {
			if err := reference.Check((firstRow+row)%weights.rows, 0, (y-productBias)/gain); err != nil {
				return fmt.Errorf("%s: %w", s.Format, err)
			}
		}
	}
	return nil
}
