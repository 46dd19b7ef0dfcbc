// Package standin gives tests imitations of the vendors' libraries, which the
// real loading code finds in a child process. They run the real kernel source
// on the CPU, so keep working sets near a MiB. Every result from them is marked
// as a stand-in's. Only tests may import this package.
package standin

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Tick is how long every launch and copy takes by a stand-in's clock.
const Tick = 100 * time.Millisecond

// The libraries, under the names that the loading code tries first.
const (
	CUDA   = "libcuda.so.1"
	NVML   = "libnvidia-ml.so.1"
	HIP    = "libamdhip64.so.7"
	HIPRTC = "libhiprtc.so.7"
	AMDSMI = "libamd_smi.so.27"
)

// Config describes the imaginary host.
type Config struct {
	CUDA, HIP int      // the number of devices: sm_90 and gfx906
	MemoryMiB int      // of each; default 64
	Traits    []Trait  // for both vendors
	Without   []string // libraries to leave out; one that the host really has then shows through
}

// Trait is a property or a fault of the host.
type Trait string

// Traits of the whole host.
const (
	RDNA           Trait = "rdna"            // AMD devices are gfx1100, with warps of 32
	CDNA1          Trait = "cdna1"           // AMD devices are gfx908
	CDNA3          Trait = "cdna3"           // AMD devices are gfx942
	SM61           Trait = "sm_61"           // NVIDIA devices lack matrix cores
	SM86           Trait = "sm_86"           // NVIDIA devices have them, but their launches do not overlap
	SM60           Trait = "sm_60"           // NVIDIA devices lack dp4a
	MIG            Trait = "mig"             // an NVIDIA device is the second of two instances on its card
	NVSwitch       Trait = "nvswitch"        // otherwise only cards 0 and 1 have NVLinks
	Partitioned    Trait = "partitioned"     // AMD devices are partitions of one card
	OldAMDSMI      Trait = "old-amdsmi"      // the structs of ROCm 6.2
	BrokenDriver   Trait = "broken-driver"   // initialisation fails
	BrokenCompiler Trait = "broken-compiler" // no module loads
	OutOfMemory    Trait = "fail-alloc"      // allocation fails though memory seems free
	CorruptUploads Trait = "corrupt=upload"
	NoContext      Trait = "no-context" // creating a context aborts the process
)

// Fault is a way for a pair or a kernel to go wrong.
type Fault string

// The faults.
const (
	Hang    Fault = "hang"
	Fail    Fault = "fail" // with an error code
	Corrupt Fault = "corrupt"
	Refuse  Fault = "refuse"  // pairs only: no peer access either way
	Decline Fault = "decline" // pairs only: peer access is claimed, but cannot be enabled
	Crash   Fault = "crash"   // kernels only
	Skip    Fault = "skip"    // kernels only: it reports success and does nothing
)

// Pair puts the fault on copies from one device to another.
func (f Fault) Pair(from, to int) Trait { return Trait(fmt.Sprintf("%s=%d>%d", f, from, to)) }

// Kernel puts the fault on a kernel, such as stream_read, gemv_Q4_K or gemv_batch_F16.
func (f Fault) Kernel(name string) Trait { return Trait(string(f) + "=" + name) }

// Host is the stand-ins in use.
type Host struct{ pidFile string }

// HungProcess returns the id of the last process to hang, or 0.
func (h Host) HungProcess() int {
	text, _ := os.ReadFile(h.pidFile) // absent until one has
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid
}

// Use sets the environment so that processes started from now on, until the
// test ends, see this host. It skips the test where there is no C++ compiler.
func Use(t testing.TB, config Config) Host {
	t.Helper()
	library, dir := build(t), t.TempDir()
	for _, name := range []string{CUDA, NVML, HIP, HIPRTC, AMDSMI} {
		if slices.Contains(config.Without, name) {
			continue
		}
		if err := os.Symlink(library, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	words := fmt.Sprintf("cuda=%d hip=%d mib=%d", config.CUDA, config.HIP, cmp.Or(config.MemoryMiB, 64))
	for _, trait := range config.Traits {
		words += " " + string(trait)
	}
	host := Host{filepath.Join(dir, "hung")}
	t.Setenv("LD_LIBRARY_PATH", dir)
	t.Setenv("TOKENROOF_STAND_IN", words)
	t.Setenv("TOKENROOF_STAND_IN_PID_FILE", host.pidFile)
	for _, variable := range []string{"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"} {
		t.Setenv(variable, "") // has the old value put back afterwards
		if err := os.Unsetenv(variable); err != nil {
			t.Fatal(err)
		}
	}
	return host
}
