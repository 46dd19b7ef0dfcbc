package gpuchild

import (
	"encoding/json"
	"errors"

	"github.com/tokenroof/tokenroof/internal/chain"
	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/kernels"
)

// Requests and replies are JSON on descriptors of their own, because vendor
// libraries print to standard output.
const (
	childVariable = "TOKENROOF_GPU_CHILD"
	requestFD     = 3
	replyFD       = 4
)

type task string

const (
	taskDiscover  task = "discover"
	taskOpen      task = "open"
	taskBandwidth task = "bandwidth"
	taskGEMV      task = "gemv"
	taskHostLink  task = "host link"
	taskPeerLink  task = "peer link"

	taskNeed       task = "sizing of a step"
	taskChain      task = "step"
	taskCloseChain task = "end of a step"
)

type request struct {
	Task         task
	Device, Peer string
	Bandwidth    kernels.BandwidthSpec
	GEMV         kernels.GEMVSpec
	Chain        chain.Chain
	Timing       kernels.Timing // of the chain
}

// reply has one field set. Any number with Progress precede the last.
type reply struct {
	Progress *float64        `json:",omitempty"`
	Result   json.RawMessage `json:",omitempty"`
	Failure  *failure        `json:",omitempty"`
}

// failure carries an error across the pipe with the kinds that callers test for.
type failure struct {
	Text        string
	Fault       *fault.Error
	WrongResult bool
}

func newFailure(err error) *failure {
	f := &failure{Text: err.Error(), WrongResult: errors.Is(err, kernels.ErrWrongResult)}
	errors.As(err, &f.Fault)
	return f
}

func (f *failure) Error() string { return f.Text }

func (f *failure) Unwrap() error {
	switch {
	case f.Fault != nil:
		return f.Fault
	case f.WrongResult:
		return kernels.ErrWrongResult
	default:
		return nil
	}
}
