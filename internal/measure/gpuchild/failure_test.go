package gpuchild

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tokenroof/tokenroof/internal/measure/gpuchild/standin"
	"github.com/tokenroof/tokenroof/kernels"
)

var smallRead = kernels.BandwidthSpec{WorkingSetBytes: 1 << 16, Timing: brief}

// impatient is for tests that wait out a hang. All else takes milliseconds.
var impatient = Runner{Grace: 2 * time.Second}

func TestRefusalsNameTheFieldAndTheRemedy(t *testing.T) {
	both := func(traits ...standin.Trait) standin.Config { return standin.Config{CUDA: 1, HIP: 1, Traits: traits} }
	for _, c := range []struct {
		host        standin.Config
		device      string
		bytes       int64
		field, text string
	}{
		{both(), "cuda:1", 0, "device", "CUDA_VISIBLE_DEVICES"},
		{standin.Config{}, "hip:0", 0, "device", "shows 0 devices"},
		{both(standin.BrokenDriver), "cuda:0", 0, "device", "cuInit: error 803"},
		{both(standin.SM60), "cuda:0", 0, "device", "need sm_61"},
		{standin.Config{HIP: 1, Without: []string{standin.HIPRTC}}, "hip:0", 0, "device", "libhiprtc.so.7 is not installed"},
		{both(), "cuda:0", 1 << 30, "size_mib", "needs 1.0 GiB on cuda:0, which has 64 MiB free"},
		{both(), "hip:0", 1 << 40, "size_mib", "64 MiB free"},
		{both(standin.OutOfMemory), "cuda:0", 1 << 20, "size_mib", "ran out of memory"},
		{both(standin.OutOfMemory), "hip:0", 1 << 20, "size_mib", "ran out of memory"},
		{both(), "cuda:0", -1, "size_mib", "out of range"},
	} {
		standin.Use(t, c.host)
		_, err := open(t, Runner{}, c.device).Bandwidth(t.Context(), kernels.BandwidthSpec{WorkingSetBytes: c.bytes})
		wantFault(t, err, c.field, c.text)
	}
	_, err := open(t, Runner{}, "cuda:0").GEMV(t.Context(), kernels.GEMVSpec{Format: kernels.F32, Rows: kernels.MaxRows, Cols: kernels.MaxCols})
	wantFault(t, err, "rows", "needs 512 GiB")
}

func TestDriverErrorsKeepTheirWords(t *testing.T) {
	for trait, want := range map[standin.Trait]string{
		standin.BrokenCompiler:              "the stand-in's compiler log",
		standin.Fail.Kernel("stream_read"):  ": error 700 from the stand-in",
		standin.Crash.Kernel("stream_read"): "(signal: killed): the stand-in crashes",
	} {
		standin.Use(t, standin.Config{CUDA: 1, HIP: 1, Traits: []standin.Trait{trait}})
		for _, name := range []string{"cuda:0", "hip:0"} {
			_, err := open(t, Runner{}, name).Bandwidth(t.Context(), smallRead)
			if status, text := outcome(err); status != StatusFailed || !strings.Contains(text, want) || !strings.Contains(text, name) {
				t.Errorf("%s with %s: %s: %s", name, trait, status, text)
			}
		}
	}
}

func TestProgressCrossesThePipe(t *testing.T) {
	standin.Use(t, standin.Config{CUDA: 1})
	spec, last := smallRead, 0.0
	spec.Progress = func(done float64) { last = done }
	if _, err := open(t, Runner{}, " CUDA:0").Bandwidth(t.Context(), spec); err != nil || last != 1 {
		t.Errorf("progress ended at %v: %v", last, err)
	}
}

func TestSelftestOutlivesItsKernels(t *testing.T) {
	host := standin.Use(t, standin.Config{CUDA: 1, Traits: []standin.Trait{
		standin.Crash.Kernel("stream_copy"), standin.Corrupt.Kernel("gemv_F16"), standin.Hang.Kernel("gemv_IQ4_XS"),
	}})
	rows, err := impatient.Selftest(t.Context(), SelftestSpec{Rows: 32, Cols: 256, Batches: []int{1}, WorkingSetBytes: 1 << 15, Timing: brief})
	if err != nil || len(rows) != 14 {
		t.Fatalf("%d rows: %v", len(rows), err)
	}
	unusual := map[string]Status{"copy": StatusFailed, "gemvF16": StatusCorrupt, "gemvIQ4_XS": StatusHung, "gemvMXFP4": StatusSkipped}
	for _, row := range rows {
		want, isUnusual := unusual[row.Kernel+row.Format]
		if isUnusual && (row.Status != want || row.Error == "" || row.GBps != 0) || !isUnusual && row.Status != StatusOK {
			t.Errorf("%+v", row)
		}
	}
	if alive(host.HungProcess()) {
		t.Error("the hung child is still there")
	}
}

func TestCancellingEndsAHungChild(t *testing.T) {
	host := standin.Use(t, standin.Config{CUDA: 1, Traits: []standin.Trait{standin.Hang.Kernel("stream_read")}})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		eventually(func() bool { return host.HungProcess() != 0 })
		cancel()
	}()
	if _, err := open(t, Runner{}, "cuda:0").Bandwidth(ctx, smallRead); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if pid := host.HungProcess(); pid == 0 || alive(pid) {
		t.Errorf("child %d never hung, or is still there", pid)
	}
}

func TestAHungChildDiesWithItsParent(t *testing.T) {
	const role = "TOKENROOF_TEST_PARENT"
	if os.Getenv(role) != "" {
		_, err := open(t, Runner{}, "cuda:0").Bandwidth(t.Context(), smallRead)
		t.Fatalf("the kernel should have hung: %v", err)
	}
	host := standin.Use(t, standin.Config{CUDA: 1, Traits: []standin.Trait{standin.Hang.Kernel("stream_read")}})
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), role+"=1")
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	hung := eventually(func() bool { return host.HungProcess() != 0 }) && alive(host.HungProcess())
	_, _ = parent.Process.Kill(), parent.Wait()
	if !hung || !eventually(func() bool { return !alive(host.HungProcess()) }) {
		t.Errorf("child %d never hung, or outlived its parent", host.HungProcess())
	}
}

func alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func eventually(condition func() bool) bool {
	for range 3000 {
		if condition() {
			return true
		}
		time.Sleep(10 * time.Millisecond)
	}
	return false
}
