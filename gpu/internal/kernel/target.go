package kernel

// Cores is a kind of matrix cores. Twin: CORES in base.cuh.
type Cores int

// The kinds of matrix cores.
const (
	NoCores Cores = iota // dot instructions do the work
	MMA                  // NVIDIA's, from sm_80
	CDNA1
	CDNA2
	CDNA3 // and CDNA 4
)

// Target is a family of GPUs that share a compilation.
type Target struct {
	SM    int // that NVIDIA's PTX is written for; 0 for AMD
	Warp  int
	Cores Cores
}

// NVIDIA's targets. The driver translates their PTX for any later GPU.
var (
	SM61 = Target{61, 32, NoCores} // the first with dp4a
	SM80 = Target{80, 32, MMA}
	SM90 = Target{90, 32, MMA} // whose launches overlap
)

// AMD is the target of an architecture, such as gfx942.
func AMD(architecture string, warp int) Target {
	cores := map[string]Cores{"gfx908": CDNA1, "gfx90a": CDNA2, "gfx940": CDNA3, "gfx941": CDNA3, "gfx942": CDNA3, "gfx950": CDNA3}
	return Target{Warp: warp, Cores: cores[architecture]}
}

// NVIDIA reports whether the target is one of that vendor's.
func (t Target) NVIDIA() bool { return t.SM > 0 }

// Overlaps reports whether a launch may start while the one before it runs, and prefetch meanwhile.
func (t Target) Overlaps() bool { return t.SM >= SM90.SM }

// TileRows is the rows that a warp multiplies at once.
func (t Target) TileRows() int { return t.Warp / 2 }

// TileVectors is the vectors that a warp multiplies at once.
func (t Target) TileVectors() int {
	if t.Cores == NoCores {
		return 1
	}
	return t.Warp / 4
}

// lane holds a quarter of the columns of the rows in a slot.
func (t Target) lane(slot, quarter int) int {
	if t.NVIDIA() {
		return 4*slot + quarter
	}
	return quarter*t.Warp/4 + slot
}
