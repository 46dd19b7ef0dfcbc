package kernel

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tokenroof/tokenroof/internal/testenv"
	"github.com/tokenroof/tokenroof/kernels"
)

func run(t *testing.T, input, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(testenv.Tool(t, program), args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%.2000s", cmd, err, out)
	}
	return string(out)
}

// allPTX is a target's modules as one.
func allPTX(t *testing.T, target Target) (all string) {
	t.Helper()
	for _, m := range Modules() {
		text, err := m.PTX(target)
		if err != nil {
			t.Fatal(err)
		}
		// The stand-ins run the source and NVIDIA's GPUs the PTX, so the two must not part.
		if !strings.HasPrefix(string(text), m.Stamp(target)) {
			t.Fatalf("%s is stale; run go generate", m.PTXPath(target))
		}
		if all != "" {
			text = regexp.MustCompile(`(?m)^\.(version|target|address_size) .*`).ReplaceAll(text, nil)
		}
		all += string(text)
	}
	return all
}

// bodies maps each kernel's name to the text from its heading up to the next.
func bodies(text, heading string) map[string]string {
	found := map[string]string{}
	pattern := regexp.MustCompile(heading)
	after := pattern.Split(text, -1)[1:]
	for i, match := range pattern.FindAllStringSubmatch(text, -1) {
		found[match[1]] = after[i]
	}
	return found
}

func count(text, pattern string) int { return len(regexp.MustCompile(pattern).FindAllString(text, -1)) }

// spelling is a vendor's patterns for a streaming load of 16 bytes, a dot instruction and a matrix instruction.
type spelling struct{ load, dot, matrix string }

// checkInstructions wants weights in whole chunks, loaded once ahead of the loop and once in it, and multiplied on the right unit.
func checkInstructions(t *testing.T, target Target, functions map[string]string, s spelling) {
	t.Helper()
	loads := map[string]int{"stream_read": 4, "stream_copy": 4, "stream_triad": 8}
	for _, f := range kernels.Formats() {
		l := Layout{Target: target, Format: f}
		p, chunks := packings[f], steps
		if l.quantised() {
			chunks = p.bits + 2*p.headerBytes*quantisedWeights/f.BlockWeights()/ChunkBytes
		}
		for _, wide := range []bool{false, true} {
			name := l.Kernel(Shape{Wide: wide})
			loads[name] = 2 * chunks
			onCores, leastDots := l.tileVectors() > 1, 4*steps*l.PassVectors(wide)
			if matrix := count(functions[name], s.matrix); matrix > 0 != onCores {
				t.Errorf("%s has %d matrix instructions", name, matrix)
			}
			if dots := count(functions[name], s.dot); !onCores && l.quantised() && s.dot != "" && dots < leastDots {
				t.Errorf("%s has %d dot instructions, want %d", name, dots, leastDots)
			}
		}
	}
	for name, want := range loads {
		if got := count(functions[name], s.load); got < want || got%(want/2) != 0 {
			t.Errorf("%s has %d wide loads, want %d", name, got, want)
		}
	}
	if onCores := count(functions["attention"], s.matrix) > 0; onCores != (target.Cores != NoCores) {
		t.Errorf("attention uses matrix cores: %v", onCores)
	}
}

func TestPTXHasItsInstructions(t *testing.T) {
	for _, target := range []Target{SM61, SM80, SM90} {
		functions := bodies(allPTX(t, target), `\.entry (\w+)\(`)
		checkInstructions(t, target, functions, spelling{`ld\.global\.(cs\.)?nc\S*\.v4\.`, `dp4a\.`, `mma\.sync`})
		for name, body := range functions {
			if admits, waits := strings.Contains(body, "launch_dependents"), strings.Contains(body, "griddepcontrol.wait"); admits != waits ||
				!strings.HasPrefix(name, "stream_") && waits != target.Overlaps() {
				t.Errorf("%s for sm_%d admits later launches: %v, and awaits earlier ones: %v", name, target.SM, admits, waits)
			}
		}
	}
}

func TestPTXAssemblesWithoutSpills(t *testing.T) {
	for arch, target := range map[string]Target{
		"sm_61": SM61, "sm_70": SM61, "sm_75": SM61, "sm_80": SM80, "sm_86": SM80, "sm_89": SM80, "sm_90": SM90, "sm_100": SM90, "sm_120": SM90,
	} {
		t.Run(arch, func(t *testing.T) {
			t.Parallel()
			ptx := allPTX(t, target)
			log := run(t, ptx, "ptxas", "-v", "-arch="+arch, "-o", filepath.Join(t.TempDir(), "cubin"), "-")
			reports := bodies(log, `Function properties for (\w+)`)
			for name := range bodies(ptx, `\.entry (\w+)\(`) {
				if count(reports[name], `^\s*0 bytes stack frame, 0 bytes spill stores`) != 1 {
					t.Errorf("%s spills:%.100s", name, reports[name])
				}
			}
		})
	}
}

// allSource is a target's modules as one.
func allSource(target Target) string {
	const start = `#line 1 "fragments.cuh"`
	source := Stream.Source(target)
	for _, m := range []Module{Step, Module(kernels.F16)} {
		_, rest, _ := strings.Cut(m.Source(target), start)
		_, own, _ := strings.Cut(rest, "#line")
		source += "#line" + own
	}
	for _, f := range kernels.Formats() {
		source += fmt.Sprintf("namespace tokenroof { PRODUCT_KERNELS(%s) }\n", f)
	}
	return source
}

func TestAMDAssembly(t *testing.T) {
	for arch, warp := range map[string]int{
		"gfx906": 64, "gfx908": 64, "gfx90a": 64, "gfx942": 64, "gfx950": 64, "gfx1010": 32, "gfx1030": 32, "gfx1100": 32, "gfx1201": 32,
	} {
		t.Run(arch, func(t *testing.T) {
			t.Parallel()
			target := AMD(arch, warp)
			assembly := run(t, allSource(target), "clang-22", append(Stream.Options(target), "-Werror", "-x", "hip", "--offload-device-only",
				"-nogpuinc", "-nogpulib", "--offload-arch="+arch, "-S", "-o", "-", "-")...)
			functions := bodies(assembly, `(?m)^(\w+): +; @`)
			s := spelling{`global_load_(dwordx4|b128) .*(slc|nt|_NT)`, `v_dot4`, `v_mfma`}
			if arch == "gfx1010" {
				s.dot = ""
			}
			checkInstructions(t, target, functions, s)
			for name, body := range bodies(assembly, `\.name: +(\w+)\n`) {
				if count(body, `(vgpr_spill_count|\.private_segment_fixed_size): +[1-9]`) > 0 || count(functions[name], `flat_(load|store)`) > 0 {
					t.Errorf("%s spills, or does not know where a pointer leads", name)
				}
				if count(body, fmt.Sprintf(`\.wavefront_size: %d\b`, warp)) != 1 {
					t.Errorf("%s lacks warps of %d", name, warp)
				}
			}
		})
	}
}
