package gpu

import (
	"context"

	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/internal/fault"
)

// Chains is the device as tokenroof's decode measurement uses it. Other modules
// cannot name its types, and use POST /v1/decode.
func (d *Device) Chains() chain.Device { return chains{d} }

type chains struct{ *Device }

func (c chains) refusal() error {
	return fault.Impossible("device", "%s has no kernels for a model's step", c.name)
}

func (c chains) Need(chain.Chain) (chain.Need, error) { return chain.Need{}, c.refusal() }

func (c chains) Open(context.Context) (chain.Runner, error) { return nil, c.refusal() }
