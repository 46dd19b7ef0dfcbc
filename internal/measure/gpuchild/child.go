package gpuchild

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"

	"github.com/tokenroof/tokenroof/gpu"
	"github.com/tokenroof/tokenroof/internal/chain"
)

// canReexecute guards against starting a child that would run the whole
// program, or the whole test suite, once more.
var canReexecute atomic.Bool

// Main must be the first call of main and of TestMain. In a child it does the
// GPU work and never returns. Anywhere else it returns at once.
func Main() {
	if os.Getenv(childVariable) == "" {
		canReexecute.Store(true)
		return
	}
	// Ctrl-C reaches the whole process group. Dying of it would look like a fault of the GPU.
	signal.Ignore(os.Interrupt)

	c := child{replies: json.NewEncoder(os.NewFile(replyFD, "replies")), open: map[string]*gpu.Device{}, runners: map[string]chain.Runner{}}
	requests := json.NewDecoder(os.NewFile(requestFD, "requests"))
	for {
		var req request
		if requests.Decode(&req) != nil {
			os.Exit(0) // the parent is gone; this works even while a driver call hangs
		}
		go c.answer(req)
	}
}

// child serves one request at a time: the parent waits for each answer.
type child struct {
	replies *json.Encoder
	open    map[string]*gpu.Device
	runners map[string]chain.Runner
}

func (c child) answer(req request) {
	var last reply
	result, err := c.run(context.Background(), req)
	if err == nil {
		last.Result, err = json.Marshal(result)
	}
	if err != nil {
		last.Failure = newFailure(err)
	}
	c.send(last)
}

func (c child) send(r reply) {
	if c.replies.Encode(r) != nil {
		os.Exit(1)
	}
}

func (c child) run(ctx context.Context, req request) (any, error) {
	if req.Task == taskDiscover {
		return gpu.Discover(), nil
	}
	d, err := c.device(req.Device)
	if err != nil {
		return nil, err
	}
	progress := func(done float64) { c.send(reply{Progress: &done}) }
	req.Bandwidth.Progress, req.GEMV.Progress, req.Timing.Progress = progress, progress, progress
	switch req.Task {
	case taskOpen:
		return true, nil
	case taskBandwidth:
		return d.Bandwidth(ctx, req.Bandwidth)
	case taskGEMV:
		return d.GEMV(ctx, req.GEMV)
	case taskNeed:
		return d.Chains().Need(req.Chain)
	case taskChain:
		return c.runChain(ctx, d.Chains(), req)
	case taskCloseChain:
		c.closeChain(req.Device)
		return true, nil
	case taskHostLink:
		return d.HostLink(ctx, req.Bandwidth)
	case taskPeerLink:
		peer, err := c.device(req.Peer)
		if err != nil {
			return nil, err
		}
		return d.PeerLink(ctx, peer, req.Bandwidth)
	default:
		return nil, fmt.Errorf("unknown GPU task %q", req.Task)
	}
}

// device keeps what it opens until the process ends.
func (c child) device(name string) (*gpu.Device, error) {
	if d := c.open[name]; d != nil {
		return d, nil
	}
	d, err := gpu.Open(name)
	c.open[name] = d
	return d, err
}
