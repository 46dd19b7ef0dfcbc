package gpuchild

import (
	"context"

	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/kernels"
)

// Held is a GPU whose calls share one child, so that the driver starts and each
// kernel compiles once. A call that fails ends the child, and the next starts another.
type Held interface {
	kernels.Device
	chain.Device
	// Release ends the child.
	Release()
}

// Hold takes a name as Discover spells it, and starts nothing. The context is
// that of Need, which has none of its own.
func (r Runner) Hold(ctx context.Context, name string) Held {
	return held{device{name: name, grace: r.grace(), shared: new(session)}, ctx}
}

type held struct {
	device
	ctx context.Context
}

func (h held) Release() { h.shared.stop() }

func (h held) Need(c chain.Chain) (need chain.Need, err error) {
	err = h.shared.call(h.ctx, request{Task: taskNeed, Device: h.name, Chain: c}, h.grace, nil, &need)
	return need, err
}

// Open leaves it to Run to open the child's runner, which a failure takes with it.
func (h held) Open(ctx context.Context) (chain.Runner, error) {
	return &chainRunner{held: held{h.device, ctx}}, nil
}

type chainRunner struct {
	held
	described kernels.Result
}

// chainRun is the answer to taskChain.
type chainRun struct {
	Samples   [][]float64
	Described kernels.Result
}

func (r *chainRunner) Run(c chain.Chain, timing kernels.Timing) ([][]float64, error) {
	var run chainRun
	req := request{Task: taskChain, Device: r.name, Chain: c, Timing: timing}
	err := r.shared.call(r.ctx, req, timing.Budget+r.grace, timing.Progress, &run)
	r.described = run.Described
	return run.Samples, err
}

func (r *chainRunner) Describe(result *kernels.Result) {
	result.ISA, result.Variant, result.WorkingSetBytes = r.described.ISA, r.described.Variant, r.described.WorkingSetBytes
	result.Warnings = append(result.Warnings, r.described.Warnings...)
}

func (r *chainRunner) Close() {
	if r.shared.cmd != nil && r.shared.call(r.ctx, request{Task: taskCloseChain, Device: r.name}, r.grace, nil, new(bool)) != nil {
		r.Release()
	}
}

func (c child) runChain(ctx context.Context, device chain.Device, req request) (run chainRun, err error) {
	runner := c.runners[req.Device]
	if runner == nil {
		if runner, err = device.Open(ctx); err != nil {
			return run, err
		}
		c.runners[req.Device] = runner
	}
	if run.Samples, err = runner.Run(req.Chain, req.Timing); err == nil {
		runner.Describe(&run.Described)
	}
	return run, err
}

func (c child) closeChain(device string) {
	if runner := c.runners[device]; runner != nil {
		runner.Close()
		delete(c.runners, device)
	}
}
