package kernel

import "fmt"

// Shape is how a product's work is dealt out. Which is fastest depends on the card, so it is found by trial.
type Shape struct {
	Wide   bool // the kernel for several tiles of vectors
	Tiles  int  // of a block
	Slices int  // warps that share a tile
	Parts  int  // blocks that share a tile
	Span   int  // records whose activations come into shared memory at once
	Ahead  int  // records of each warp that are prefetched into the level 2 cache
}

func (s Shape) String() string {
	return fmt.Sprintf("tiles%d-slices%d-parts%d-span%d-ahead%d", s.Tiles, s.Slices, s.Parts, s.Span, s.Ahead)
}

// Kernel names the shape's kernel.
func (l Layout) Kernel(s Shape) string {
	if s.Wide {
		return "gemv_batch_" + l.Format.String()
	}
	return "gemv_" + l.Format.String()
}

// Pitch is the bytes from one vector to the next in shared memory. Lanes that
// are served together then meet different banks: two vectors' quarters on NVIDIA's
// cores, and one quarter of many vectors on AMD's.
func (l Layout) Pitch(s Shape) int {
	bytes := s.Span * l.PieceBytes()
	if l.NVIDIA() {
		return (bytes+63)/128*128 + 64
	}
	return bytes | ChunkBytes
}

// SharedBytes is what a block needs for so many vectors: one buffer for a single span, or
// else two. The wide kernel reads past the last vector, to the end of its tile. The sums reuse the room.
func (l Layout) SharedBytes(s Shape, vectors int) int {
	held := vectors
	if s.Wide {
		held = (vectors + l.tileVectors() - 1) / l.tileVectors() * l.tileVectors()
	}
	if s.Span*s.Parts < l.Records() {
		held += vectors
	}
	return max(held*l.Pitch(s), 4*s.Slices*vectors*s.Tiles*l.TileRows())
}
