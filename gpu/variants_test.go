package gpu

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
	"github.com/tokenroof/tokenroof/internal/measure/gpuchild/standin"
)

// realGPU names a device for the kernels' tests, such as cuda:0. Without it they use the stand-ins.
var realGPU = os.Getenv("TOKENROOF_TEST_GPU")

// inStandIn reports whether this process has the stand-ins. If not, it runs the test
// again in one that does, since the dynamic linker reads its path only at the start.
func inStandIn(t *testing.T, config standin.Config) bool {
	t.Helper()
	if os.Getenv("TOKENROOF_STAND_IN") != "" {
		return true
	}
	standin.Use(t, config)
	out, err := exec.Command(os.Args[0], "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "PASS: "+t.Name()) {
		t.Fatalf("%v\n%.1000s", err, out)
	}
	return false
}

func open(t testing.TB, name string) *Device {
	t.Helper()
	d, err := Open(name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	})
	return d
}

// eachVariant runs a test on every compilation of the kernels. A real NVIDIA GPU also runs those for older ones.
func eachVariant(t *testing.T, test func(*testing.T, *Device)) {
	if realGPU != "" {
		own := open(t, realGPU).gpu.Target
		for _, target := range []kernel.Target{own, kernel.SM80, kernel.SM61} {
			if target == own || target.SM < own.SM {
				t.Run(fmt.Sprint(target), func(t *testing.T) {
					d := open(t, realGPU)
					d.gpu.Target = target
					test(t, d)
				})
			}
		}
		return
	}
	for _, v := range []struct {
		architecture, device string
		trait                standin.Trait
	}{
		{"sm_61", "cuda:0", standin.SM61}, {"sm_90", "cuda:0", ""},
		{"gfx906", "hip:0", ""}, {"gfx908", "hip:0", standin.CDNA1}, {"gfx942", "hip:0", standin.CDNA3}, {"gfx1100", "hip:0", standin.RDNA},
	} {
		t.Run(v.architecture, func(t *testing.T) {
			if inStandIn(t, standin.Config{CUDA: 1, HIP: 1, Traits: []standin.Trait{v.trait}}) {
				d := open(t, v.device)
				if d.gpu.Architecture != v.architecture {
					t.Fatalf("the stand-in is %s", d.gpu.Architecture)
				}
				test(t, d)
			}
		})
	}
}
