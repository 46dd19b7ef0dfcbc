package measure

import (
	"context"

	"github.com/tokenroof/tokenroof/cpu"
	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/internal/measure/gpuchild"
	"github.com/tokenroof/tokenroof/kernels"
)

// simulatedChains sizes chains as the real CPU does, and takes a millisecond for every operation.
type simulatedChains struct {
	chain.Device
	on   simulatedDevice
	last chain.Chain
}

func (d simulatedDevice) Chains() chain.Device {
	return &simulatedChains{Device: must(cpu.Open(cpu.Config{})).Chains(), on: d}
}

// Need shares a chain among the real CPUs, which may be fewer.
func (c *simulatedChains) Need(ch chain.Chain) (chain.Need, error) {
	return c.Device.Need(chain.Chain{Ops: ch.Ops})
}

func (c *simulatedChains) Open(context.Context) (chain.Runner, error) { return c, nil }
func (c *simulatedChains) Close()                                     {}

func (c *simulatedChains) Run(ch chain.Chain, _ kernels.Timing) ([][]float64, error) {
	c.last = ch
	sample := make([]float64, len(ch.Ops))
	for _, op := range ch.Ops {
		if err := c.on.fault("step " + op.Format.String()); err != nil {
			return nil, err
		}
		sample[op.Entry] += 1e-3
	}
	return [][]float64{sample}, nil
}

func (c *simulatedChains) Describe(r *kernels.Result) {
	r.WorkingSetBytes = must(c.Need(c.last)).Bytes()
}

// heldGPU is a simulated GPU, for which no chain takes too long.
type heldGPU struct {
	simulatedDevice
	chain.Device
}

func (s *simulation) Hold(_ context.Context, name string) gpuchild.Held {
	s.set(func(c *conditions) { c.holds++ })
	d := simulatedDevice{s: s, gpu: name}
	return heldGPU{d, d.Chains()}
}

func (h heldGPU) Release() { h.s.set(func(c *conditions) { c.releases++ }) }

func (h heldGPU) Need(c chain.Chain) (chain.Need, error) {
	need, err := h.Device.Need(c)
	need.Pass = 0
	return need, err
}
