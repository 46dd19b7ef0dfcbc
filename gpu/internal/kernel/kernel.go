// Package kernel holds the GPU kernels' source, their PTX, and the host's side
// of what they assume: their arguments, and how weights and activations are laid out.
package kernel

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"io"
	"strings"

	"github.com/tokenroof/tokenroof/kernels"
)

//go:generate go run ./generate

//go:embed src ptx
var files embed.FS

// Twins of constants in stream.cu.
const (
	ChunkBytes    = 16 // one load
	StreamThreads = 256
	SlabBytes     = StreamThreads * 4 * ChunkBytes // arrays are whole slabs
)

// Module is a set of kernels that is compiled by itself, so that a measurement
// waits only for what it runs: Stream, Step, or a format's name for its products.
type Module string

// The modules that belong to no format.
const (
	Stream Module = "stream" // the bandwidth kernels and the empty one
	Step   Module = "step"   // all that a model's step needs besides products
)

// Modules lists every module.
func Modules() []Module {
	all := []Module{Stream, Step}
	for _, f := range kernels.Formats() {
		all = append(all, Module(f))
	}
	return all
}

// Source is the module's text. That for AMD GPUs is compiled at run time.
func (m Module) Source(t Target) string {
	names := []string{"base.cuh", "amd.cuh", "common.cuh", "fragments.cuh"}
	if t.NVIDIA() {
		names[1] = "nvidia.cuh"
	}
	switch m {
	case Stream:
		names = append(names, "stream.cu")
	case Step:
		names = append(names, "pointwise.cu", "routing.cu", "attention.cu")
	default:
		names = append(names, "activations.cuh", "formats.cuh", "product.cu")
	}
	var source strings.Builder
	for _, name := range names {
		text, _ := files.ReadFile("src/" + name) // embedded, and compiled by the tests
		fmt.Fprintf(&source, "#line 1 %q\n%s", name, text)
	}
	return source.String()
}

// Options are the compiler's options for the module's Source.
func (m Module) Options(t Target) []string {
	nvidia := 0
	if t.NVIDIA() {
		nvidia = 1
	}
	options := []string{"-O3", "-std=c++17", fmt.Sprint("-DWARP=", t.Warp), fmt.Sprint("-DNVIDIA=", nvidia), fmt.Sprint("-DCORES=", int(t.Cores))}
	if m != Stream && m != Step {
		options = append(options, "-DFORMAT="+string(m))
	}
	return options
}

// Stamp is the first line of the module's PTX, and ties it to its source.
func (m Module) Stamp(t Target) string {
	return fmt.Sprintf("// Made by go generate from source %x.", sha256.Sum256(fmt.Append(nil, m.Source(t), m.Options(t))))
}

// PTXPath is where the module's compressed PTX lies, from this folder.
func (m Module) PTXPath(t Target) string { return fmt.Sprintf("ptx/%s.sm_%d.ptx.gz", m, t.SM) }

// PTX is the module as NVIDIA's driver takes it.
func (m Module) PTX(t Target) ([]byte, error) {
	packed, err := files.ReadFile(m.PTXPath(t))
	if err != nil {
		return nil, err
	}
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(text)
}

// Pattern is the chunk that stream_write puts at an index, as the bits of four floats.
func Pattern(chunk int64, seed uint32) [4]uint32 {
	hash := (uint32(chunk) + seed) * 0x9e3779b1
	hash = (hash ^ hash>>15) * 0x85ebca77
	const mantissa, one = 0x007ffff8, 0x3f800000
	return [4]uint32{hash<<3&mantissa | one, hash>>1&mantissa | one, hash>>5&mantissa | one, hash>>9&mantissa | one}
}
