package gpuchild

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/internal/measure/gpuchild/standin"
	"github.com/tokenroof/tokenroof/kernels"
)

var smallChain = chain.Chain{Ops: []chain.Op{
	{Kind: chain.Norm, Tokens: 1, Cols: 256},
	{Kind: chain.Product, Entry: 1, Tokens: 1, Rows: 64, Cols: 256, Format: kernels.Q8_0},
}}

func hold(ctx context.Context, t *testing.T, r Runner) (Held, chain.Runner) {
	t.Helper()
	h := r.Hold(ctx, "cuda:0")
	t.Cleanup(h.Release)
	runner, err := h.Open(ctx)
	if err != nil {
		t.Fatal(err)
	}
	return h, runner
}

func TestAChainCrossesThePipe(t *testing.T) {
	standin.Use(t, standin.Config{CUDA: 1})
	h, runner := hold(t.Context(), t, Runner{})
	need, err := h.Need(smallChain)
	if err != nil || need.Weights < 64*256 {
		t.Fatalf("%+v, %v", need, err)
	}
	timing, done := brief, 0.0
	timing.Progress = func(share float64) { done = share }
	samples, err := runner.Run(smallChain, timing)
	if err != nil || len(samples) == 0 || len(samples[0]) != 2 || samples[0][1] <= 0 || done != 1 {
		t.Fatalf("%v with progress %g: %v", samples, done, err)
	}
	var result kernels.Result
	if runner.Describe(&result); !IsStandIn(result) || result.ISA == "" || result.WorkingSetBytes != need.Weights {
		t.Errorf("%+v", result)
	}
	runner.Close()
	if _, err := h.Bandwidth(t.Context(), smallRead); err != nil {
		t.Errorf("after the chain: %v", err)
	}
}

func TestARunnerOutlivesAHungChain(t *testing.T) {
	standin.Use(t, standin.Config{CUDA: 1, Traits: []standin.Trait{standin.Hang.Kernel("norm")}})
	_, runner := hold(t.Context(), t, impatient)
	if _, err := runner.Run(smallChain, brief); !errors.Is(err, ErrHung) {
		t.Errorf("got %v", err)
	}
	if _, err := runner.Run(chain.Chain{Ops: smallChain.Ops[1:]}, brief); err != nil {
		t.Errorf("without the kernel that hangs: %v", err)
	}
}

func TestAChainEndsWithItsContext(t *testing.T) {
	standin.Use(t, standin.Config{CUDA: 1})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, runner := hold(ctx, t, Runner{})
	if _, err := runner.Run(smallChain, kernels.Timing{Budget: time.Minute, Progress: func(float64) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
