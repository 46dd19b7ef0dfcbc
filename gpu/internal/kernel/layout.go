package kernel

import (
	"encoding/binary"
	"math"

	"github.com/x448/float16"

	"github.com/tokenroof/tokenroof/kernels"
)

const (
	floatRecordBytes = 256 // of one row
	quantisedWeights = 256
	steps            = 8 // of a record
	stepWords        = 8
)

// packing is how a quantised format's bytes divide.
type packing struct {
	bits int // of a code
	// The scales of a GGUF block are so many bytes at an offset.
	headerAt, headerBytes int
	signed                bool // codes are stored in two's complement
	tabled                bool
}

var packings = map[kernels.Format]packing{
	kernels.Q8_0:  {bits: 8, headerBytes: 2, signed: true},
	kernels.Q4_0:  {bits: 4, headerBytes: 2, signed: true},
	kernels.Q4K:   {bits: 4, headerBytes: 16},
	kernels.Q5K:   {bits: 5, headerBytes: 16},
	kernels.Q6K:   {bits: 6, headerAt: 192, headerBytes: 18, signed: true},
	kernels.IQ4XS: {bits: 4, headerBytes: 8, tabled: true},
	kernels.MXFP4: {bits: 4, headerBytes: 1, tabled: true},
}

// Layout is a matrix as the product kernels read it.
//
// A tile's rows are cut into records of 256 quantised weights or 256 bytes of floats,
// the last padded with zeros. A record takes as many bytes as in GGUF. First come its
// codes, 16 bytes for each lane in turn, in the order of fragments.cuh's operands. Then
// come the rows' scales, unchanged.
type Layout struct {
	Target
	Format kernels.Format
	Cols   int
}

func (l Layout) quantised() bool { return l.Format.BlockWeights() > 1 }

// RecordWeights is the columns of a record.
func (l Layout) RecordWeights() int {
	if l.quantised() {
		return quantisedWeights
	}
	return floatRecordBytes / l.Format.BlockBytes()
}

// RecordBytes is the size of a record of a tile.
func (l Layout) RecordBytes() int { return l.Format.RowBytes(l.RecordWeights()) * l.TileRows() }

// Records is the number of records in a tile.
func (l Layout) Records() int { return (l.Cols + l.RecordWeights() - 1) / l.RecordWeights() }

// TileBytes is the size of a tile.
func (l Layout) TileBytes() int { return l.Records() * l.RecordBytes() }

// Weights rearranges GGUF rows, a whole number of tiles of them.
func (l Layout) Weights(gguf []byte) []byte {
	rowBytes, share := l.Format.RowBytes(l.Cols), make([]byte, l.Format.RowBytes(l.RecordWeights()))
	rows := len(gguf) / rowBytes
	tiles := make([]byte, rows/l.TileRows()*l.TileBytes())
	for row := range rows {
		for nth := range l.Records() {
			clear(share)
			copy(share, gguf[row*rowBytes:][nth*len(share):rowBytes])
			r := recordRow{l, tiles[row/l.TileRows()*l.TileBytes()+nth*l.RecordBytes():], row % (l.Warp / 4), row % l.TileRows() / (l.Warp / 4)}
			if l.quantised() {
				r.putBlocks(share)
				continue
			}
			for word := range steps * stepWords {
				copy(r.word(word/stepWords, word%stepWords), share[4*word:])
			}
		}
	}
	return tiles
}

// recordRow is one row's place in a record.
type recordRow struct {
	Layout
	record      []byte
	slot, strip int
}

// word is where one of a step's words goes, in the nth chunk of its lane.
func (r recordRow) word(chunk, word int) []byte {
	return r.record[(chunk*r.Warp+r.lane(r.slot, word%4))*ChunkBytes+(word/4*2+r.strip)*4:][:4]
}

func (r recordRow) putBlocks(blocks []byte) {
	p, blockBytes := packings[r.Format], r.Format.BlockBytes()
	var codes [quantisedWeights]uint8
	header := make([]byte, 0, 2*ChunkBytes)
	for i := range len(blocks) / blockBytes {
		block := blocks[i*blockBytes:]
		r.Format.Codes(codes[i*r.Format.BlockWeights():], block)
		header = append(header, block[p.headerAt:][:p.headerBytes]...)
	}
	for word := range steps * stepWords {
		r.putCodes(p, word/stepWords, word%stepWords, codes[4*word:][:4])
	}
	headers, slots := r.record[p.bits*r.Warp*ChunkBytes:], r.Warp/4
	if len(header) < ChunkBytes {
		copy(headers[r.slot*ChunkBytes+r.strip*len(header):], header)
		return
	}
	copy(headers[(r.strip*slots+r.slot)*ChunkBytes:], header[:ChunkBytes])
	rest := header[ChunkBytes:]
	copy(headers[2*slots*ChunkBytes+(2*r.slot+r.strip)*len(rest):], rest)
}

// putCodes gives two steps' low nibbles a chunk, and the bits above them the chunks after those.
func (r recordRow) putCodes(p packing, step, word int, codes []uint8) {
	for i, code := range codes {
		if p.signed {
			code ^= 1 << (p.bits - 1)
		}
		switch {
		case p.bits == 8:
			r.word(step, word)[i] = code
		case p.tabled && r.NVIDIA():
			r.word(step/2, word)[step%2*2+i/2] |= code << (i % 2 * 4)
		default:
			r.word(step/2, word)[i] |= code & 15 << (step % 2 * 4)
			if above := p.bits - 4; above > 0 {
				r.word(4+step*above/8, word)[i] |= code >> 4 << (step * above % 8)
			}
		}
	}
}

// PieceBytes is the size of a vector's share of a record.
func (l Layout) PieceBytes() int {
	if l.quantised() {
		return quantisedWeights + 2*ChunkBytes
	}
	return floatRecordBytes
}

// Activations lays out the vectors that follow each other in x, as activations.cuh says.
func (l Layout) Activations(x []float32) []byte {
	var out []byte
	share := make([]float32, l.RecordWeights())
	for ; len(x) > 0; x = x[l.Cols:] {
		for start := 0; start < l.Cols; start += len(share) {
			clear(share)
			copy(share, x[start:l.Cols])
			plain := l.round(share)
			for at := range steps * stepWords {
				step, quarter, i := at/16*2+at/2%2, at/4%4, at%2
				out = append(out, plain[4*(stepWords*step+4*i+quarter):][:4]...)
			}
			out = append(out, plain[4*steps*stepWords:]...)
		}
	}
	return out
}

// round returns a piece with its words in the plain order.
func (l Layout) round(values []float32) (piece []byte) {
	if l.quantised() {
		return roundToBytes(values)
	}
	for _, v := range values {
		switch l.Format {
		case kernels.F16:
			piece = binary.LittleEndian.AppendUint16(piece, float16.Fromfloat32(v).Bits())
		case kernels.BF16:
			piece = binary.LittleEndian.AppendUint16(piece, uint16((math.Float32bits(v)+0x8000)>>16))
		default:
			piece = binary.LittleEndian.AppendUint32(piece, math.Float32bits(v))
		}
	}
	return piece
}

func roundToBytes(values []float32) (piece []byte) {
	scale := float32(math.SmallestNonzeroFloat32)
	for _, v := range values {
		scale = max(scale, max(v, -v)/127)
	}
	var sums [steps]int
	for i, v := range values {
		code := int8(math.Round(float64(v / scale)))
		piece = append(piece, byte(code))
		sums[i*steps/len(values)] += int(code)
	}
	for _, sum := range sums {
		piece = append(piece, byte(sum&127))
	}
	for _, sum := range sums {
		piece = append(piece, byte(sum>>7))
	}
	for range 4 {
		piece = binary.LittleEndian.AppendUint32(piece, math.Float32bits(scale))
	}
	return piece
}
