package gpu_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"

	"github.com/tokenroof/tokenroof/internal/cli"
	"github.com/tokenroof/tokenroof/internal/measure/gpuchild/standin"
	"github.com/tokenroof/tokenroof/internal/store"
	"github.com/tokenroof/tokenroof/internal/testenv"
)

const asTokenroof = "COMPARE_TEST_AS_TOKENROOF"

// TestMain lets the script run this binary as tokenroof.
func TestMain(m *testing.M) {
	switch {
	case os.Getenv(asTokenroof) == "":
		os.Exit(m.Run())
	case os.Args[1] == "decode":
		os.Exit(decode())
	}
	os.Exit(cli.Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// decode answers without measuring, since a stand-in takes minutes over a real model.
func decode() int {
	if slices.Contains(os.Args, "deepseek-v2-lite") {
		fmt.Fprintln(os.Stderr, "attention is wrong")
		return 1
	}
	r := store.DecodeResult{StepMS: 2, DecodeTPS: 500, Layers: 32, LayersRun: 8, Breakdown: []store.KindTime{{Kind: "matmul", MS: 1.5}}}
	r.GBps = 0.7 * (16 << 10) / float64(standin.Tick)
	if err := json.NewEncoder(os.Stdout).Encode(r); err != nil {
		return 1
	}
	return 0
}

// wantLines runs the script, which must not pass a stand-in, over one F16 matrix of 16 KiB.
func wantLines(t *testing.T, flags []string, patterns ...string) {
	t.Helper()
	t.Setenv(asTokenroof, "1")
	t.Setenv("PYTHONPATH", "testdata")
	t.Setenv("PYTHONDONTWRITEBYTECODE", "1")
	t.Setenv("TOKENROOF_LOCK_FILE", t.TempDir()+"/lock")
	args := []string{"compare.py", "--tokenroof", os.Args[0], "--rows", "16", "--cols", "512", "--size-mib", "0.015625", "--duration-s", "0.001"}
	out, err := exec.Command(testenv.Tool(t, "python3"), append(args, flags...)...).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
		t.Errorf("the script ended with %v", err)
	}
	for _, pattern := range append(patterns, "NOT passed") {
		if !regexp.MustCompile("(?m)^(. )?" + pattern).Match(out) {
			t.Errorf("no line matches %s", pattern)
		}
	}
	if t.Failed() || testing.Verbose() {
		t.Logf("%s", out)
	}
}

func TestEachRowHasItsFigureOrItsReason(t *testing.T) {
	standin.Use(t, standin.Config{CUDA: 1, Traits: []standin.Trait{standin.Corrupt.Kernel("stream_triad")}})
	t.Setenv("FAKE_TORCH_FAILS_AT", "32")
	wantLines(t, []string{"--datasheet-gbps", "0.00032768"},
		`73 of 74 kernels passed`,
		`read, over the datasheet \| 0.00016384 \| 0.00032768 \| 0.500 \| 0.90 \| 0.93 \| no GPU's figure`,
		`F16 at batch 1, over BLAS \| \S+ \| 0.00016384 \| \d`,
		`F16 at batch 8, over BLAS \| \S+ \| 8.192e-05 \| \d`,
		`F16 at batch 32, over BLAS \| \S+ \|  \|  \| 0.95 \| 1.05 \| not measured: PyTorch: RuntimeError: CUDA out of memory`,
		`a step of Llama.* \| 0.700 \| 0.60 \| 0.80`,
		`batch \| 1 \| 2 \| 4 \| 8 \| 16 \| 32 \| 64 \|`,
		`triad, corrupt`,
		`latent attention .* FAILED: attention is wrong`,
		`prompt \| 2 \| 500 \| 8 of 32 \| matmul 1.5 ms`)
}

func TestAReadAboveTheDatasheetMeetsNoTarget(t *testing.T) {
	standin.Use(t, standin.Config{CUDA: 1})
	wantLines(t, []string{"--datasheet-gbps", "0.0001", "--skip", "step", "chains", "blas"},
		`read, over the datasheet \| 0.00016384 \|  \|  \| 0.90 \| 0.93 \| not measured: the rate is above`)
}

func TestWithoutAGPUNoRowHasAFigure(t *testing.T) {
	standin.Use(t, standin.Config{})
	wantLines(t, []string{"--skip", "step", "chains", "blas"},
		`read, over the datasheet \|  \|  \|  \| 0.90 \| 0.93 \| not measured: .*no GPU was found`,
		`a step of Llama.* \|  \|  \|  \| 0.60 \| 0.80 \| not measured: skipped`)
}
