package gpu

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/tokenroof/tokenroof/gpu/internal/driver"
	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/internal/measure/gpuchild/standin"
	"github.com/tokenroof/tokenroof/kernels"
)

// layer has every kind of operation, each an entry of its own.
func layer(sequences, each int) chain.Chain {
	tokens := sequences * each
	ops := []chain.Op{
		{Kind: chain.Norm, Cols: 300},
		{Kind: chain.Product, Format: kernels.Q4K, Rows: 70, Cols: 512},
		{Kind: chain.Activation, Cols: 130},
		{Kind: chain.Attention, Sequences: sequences, Rows: 75, Heads: 4, KVHeads: 2, KeyDim: 64, ValueDim: 64},
		{Kind: chain.Product, Format: kernels.F16, Rows: 33, Cols: 200},
		{Kind: chain.Scan, Sequences: sequences, Cols: 1500},
		{Kind: chain.Route, Experts: 70, Used: 2},
		{Kind: chain.Product, Format: kernels.MXFP4, Rows: 20, Cols: 96, Experts: 70, Used: 2, Held: 70},
		{Kind: chain.Product, Format: kernels.BF16, Rows: 20, Cols: 20, Experts: 70, Used: 2, Held: min(70, 2*tokens+1)},
		{Kind: chain.Sum, Cols: 20, Used: 2},
		{Kind: chain.Product, Format: kernels.F32, Rows: 5, Cols: 70},
	}
	for i := range ops {
		ops[i].Entry, ops[i].Tokens = i, tokens
	}
	return chain.Chain{Ops: ops}
}

func runChain(t *testing.T, d *Device, ch chain.Chain) ([][]float64, error) {
	t.Helper()
	r, err := d.Chains().Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	return r.Run(ch, kernels.Timing{Budget: time.Nanosecond})
}

// checkChain is what Run does before it times anything.
func checkChain(t *testing.T, d *Device, ops ...chain.Op) {
	t.Helper()
	r := d.newRunner(t.Context())
	defer r.Close()
	err := r.load(chain.Chain{Ops: ops})
	if err == nil {
		err = r.checkEach()
	}
	if err == nil && realGPU != "" { // a stand-in's launches never overlap
		err = r.checkWhole(func(q *driver.Queue) { q.Launch(slices.Concat(r.launches...)...) })
	}
	if err != nil {
		t.Fatalf("%+v: %v", ops, err)
	}
}

func TestAReplayThatDoesNothingFailsItsCheck(t *testing.T) {
	if !inStandIn(t, standin.Config{CUDA: 1}) {
		return
	}
	r := open(t, "cuda:0").newRunner(t.Context())
	defer r.Close()
	if err := r.load(layer(1, 1)); err != nil {
		t.Fatal(err)
	}
	if err := r.checkWhole(func(*driver.Queue) {}); !errors.Is(err, kernels.ErrWrongResult) {
		t.Error(err)
	}
}

func TestAChainIsCheckedAndTimedByEntry(t *testing.T) {
	eachVariant(t, func(t *testing.T, d *Device) {
		samples, err := runChain(t, d, layer(1, 1))
		if err != nil || len(samples) == 0 || len(samples[0]) != len(layer(1, 1).Ops) || slices.Min(samples[0]) <= 0 {
			t.Fatalf("%v: %v", samples, err)
		}
		// A stand-in's launch takes one tick, and one token needs no launches besides the operations' own.
		if d.gpu.API.StandIn && slices.ContainsFunc(samples[0], func(s float64) bool { return (time.Duration(s*1e9) - standin.Tick).Abs() > time.Microsecond }) {
			t.Errorf("the entries took %v", samples[0])
		}
		for _, ch := range []chain.Chain{layer(2, 1), layer(5, 1), layer(2, 9)} {
			checkChain(t, d, ch.Ops...)
		}
	})
}

func TestLargeOperationsMatchTheReference(t *testing.T) {
	eachVariant(t, func(t *testing.T, d *Device) {
		checkChain(t, d, chain.Op{Kind: chain.Norm, Tokens: 2, Cols: 9000})
		checkChain(t, d, chain.Op{Kind: chain.Product, Format: kernels.Q6K, Tokens: 150, Rows: 40, Cols: 256})
		checkChain(t, d, chain.Op{Kind: chain.Route, Tokens: 100, Experts: 3, Used: 2},
			chain.Op{Kind: chain.Product, Format: kernels.Q8_0, Tokens: 100, Rows: 20, Cols: 64, Experts: 3, Used: 2, Held: 3})
	})
}

func TestEverySplitOfAttentionMatchesTheReference(t *testing.T) {
	eachVariant(t, func(t *testing.T, d *Device) {
		for _, op := range []chain.Op{
			{Tokens: 1, Sequences: 1, Rows: 1, Heads: 2, KVHeads: 2, KeyDim: 80, ValueDim: 80},
			{Tokens: 1, Sequences: 1, Rows: 700, Heads: 4, KVHeads: 1, KeyDim: 64, ValueDim: 32},
			{Tokens: 2, Sequences: 2, Rows: 131, Heads: 7, KVHeads: 1, KeyDim: 128, ValueDim: 128, Quantised: true},
			{Tokens: 1, Sequences: 1, Rows: 40, Heads: 6, KVHeads: 1, KeyDim: 576, ValueDim: 512, Latent: true},
			{Tokens: 1, Sequences: 1, Rows: 35, Heads: 8, KVHeads: 1, KeyDim: 512, ValueDim: 512},                 // in 64 KiB, only the smallest page
			{Tokens: 23, Sequences: 1, Rows: 35, Heads: 3, KVHeads: 1, KeyDim: 32, ValueDim: 32, Quantised: true}, // a prompt
		} {
			op.Kind = chain.Attention
			p, err := d.planChain(chain.Chain{Ops: []chain.Op{op}})
			if err != nil {
				t.Fatal(err)
			}
			for i, c := range p.steps[0].(*attention).splits {
				if d.splits[op] = c; realGPU != "" || i%3 == 0 {
					checkChain(t, d, op)
				}
			}
		}
	})
}

func TestAWrongKernelFailsItsChain(t *testing.T) {
	for _, name := range []string{"norm", "activation", "sum", "scan", "route", "attention", "attention_store", "round_Q4_K", "gemv_MXFP4", "gemv_batch_F16"} {
		for _, wrong := range []standin.Fault{standin.Skip, standin.Corrupt} {
			if wrong == standin.Corrupt && (name == "attention_store" || name == "round_Q4_K") {
				continue // what the stand-in spoils is not theirs
			}
			t.Run(string(wrong)+"-"+name, func(t *testing.T) {
				if inStandIn(t, standin.Config{CUDA: 1, Traits: []standin.Trait{wrong.Kernel(name)}}) {
					if samples, err := runChain(t, open(t, "cuda:0"), layer(1, 17)); !errors.Is(err, kernels.ErrWrongResult) || samples != nil {
						t.Errorf("%v: %v", samples, err)
					}
				}
			})
		}
	}
}

func TestAChainThatCannotRunIsRefused(t *testing.T) {
	if !inStandIn(t, standin.Config{HIP: 1, MemoryMiB: 1}) {
		return
	}
	d := open(t, "hip:0")
	for field, op := range map[string]chain.Op{
		"model":    {Kind: chain.Attention, Tokens: 1, Sequences: 1, Rows: 1, Heads: 1, KVHeads: 1, KeyDim: 2048, ValueDim: 2048},
		"size_mib": {Kind: chain.Product, Format: kernels.F16, Tokens: 1, Rows: 1024, Cols: 1024},
	} {
		var refusal *fault.Error
		if _, err := runChain(t, d, chain.Chain{Ops: []chain.Op{op}}); !errors.As(err, &refusal) || refusal.Field != field {
			t.Errorf("%+v: %v", op, err)
		}
	}
}
