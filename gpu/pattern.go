package gpu

import (
	"math"

	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
)

// patternTiles of random weights repeat through every matrix, which keeps the
// reference cheap while every output is checked. No cache can tell, and a prime
// makes a kernel that reads the wrong tile fail.
const patternTiles = 13

// pattern is those tiles.
type pattern struct {
	rows          int
	gguf, laidOut []byte
	rowNorm       float64 // a row's usual length
}

func (d *Device) pattern(l kernel.Layout) *pattern {
	if p := d.patterns[l]; p != nil {
		return p
	}
	p := &pattern{rows: patternTiles * l.TileRows()}
	p.gguf = make([]byte, p.rows*l.Format.RowBytes(l.Cols))
	l.Format.Randomize(p.gguf, 1)
	p.laidOut = l.Weights(p.gguf)
	weights := make([]float32, l.TileRows()*l.Cols)
	l.Format.Dequantize(weights, p.gguf)
	p.rowNorm = rms(weights) * math.Sqrt(float64(l.Cols))
	d.patterns[l] = p
	return p
}

func rms(x []float32) float64 {
	var squares float64
	for _, v := range x {
		squares += float64(v) * float64(v)
	}
	return math.Sqrt(squares/float64(len(x)) + kernel.NormEpsilon)
}
