package chain

import (
	"fmt"
	"math"

	"github.com/tokenroof/tokenroof/kernels"
)

// FloatSlack is the error that a sum in float32 may have, over the size of its terms.
const FloatSlack = 1e-3

// Within checks an output against the reference. NaN fails.
func Within(what string, got float32, want, slack float64) error {
	if math.Abs(float64(got)-want) <= slack {
		return nil
	}
	return fmt.Errorf("%w: %s is %g, not %g", kernels.ErrWrongResult, what, got, want)
}

// CheckActivation checks one output of a Norm, an Activation or a Sum. It follows from the mean of
// the token's inputs there, their root mean square, and what stands for a weight or a residual.
func (k Kind) CheckActivation(got float32, mean, rms, constant float64) error {
	want := mean + constant
	if k == Norm {
		want = mean * constant / rms
	}
	if k == Activation {
		want = mean/(1+math.Exp(-mean)) + constant
	}
	return Within("an activation", got, want, FloatSlack*(1+math.Abs(want)))
}

// CheckProduct refuses a product that cannot follow the latest routing, or whose rows are not whole blocks.
func (op Op) CheckProduct(routed Op) error {
	switch {
	case op.Cols%op.Format.BlockWeights() != 0:
		return fmt.Errorf("%d columns are not whole blocks of %s", op.Cols, op.Format)
	case op.Experts > 0 && (routed.Experts != op.Experts || routed.Used != op.Used || routed.Tokens != op.Tokens):
		return fmt.Errorf("no routing to %d experts precedes their product", op.Experts)
	case max(1, op.Held) < min(op.Experts, op.Tokens*op.Used):
		return fmt.Errorf("%d matrices cannot stand for the picks of %d tokens", op.Held, op.Tokens)
	}
	return nil
}
