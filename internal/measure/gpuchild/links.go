package gpuchild

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/tokenroof/tokenroof/gpu"
	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/kernels"
)

// Status is the outcome of one row of Links or Selftest.
type Status string

// The outcomes. Only StatusOK and StatusRefused come with rates.
const (
	StatusOK      Status = "ok"
	StatusRefused Status = "refused" // no peer access: the rates are those of copies through the host
	StatusSkipped Status = "skipped" // it could not be tried, as when memory is short
	StatusFailed  Status = "failed"  // the driver gave an error or crashed
	StatusHung    Status = "hung"
	StatusCorrupt Status = "corrupt" // the data that came out was wrong
)

// Broken reports whether the work was tried and went wrong.
func (s Status) Broken() bool { return s == StatusFailed || s == StatusHung || s == StatusCorrupt }

func outcome(err error) (Status, string) {
	var refusal *fault.Error
	switch {
	case err == nil:
		return StatusOK, ""
	case errors.Is(err, ErrHung):
		return StatusHung, err.Error()
	case errors.Is(err, kernels.ErrWrongResult):
		return StatusCorrupt, err.Error()
	case errors.As(err, &refusal):
		return StatusSkipped, err.Error()
	default:
		return StatusFailed, err.Error()
	}
}

// LinksSpec describes a measurement of links. Its zero value is valid.
type LinksSpec struct {
	Devices        []string // default: all
	CopyBytes      int64    // the size of one copy; default 64 MiB
	SmallerBytes   []int64  // further sizes to time between each pair
	kernels.Timing          // the budget is for each link; default 400 ms
}

// Links holds a row for each GPU and for each ordered pair of one vendor's GPUs.
type Links struct {
	Hosts []HostLink `json:"hosts"`
	Pairs []PeerLink `json:"pairs"`
}

// HostLink is the path between the host and a GPU, or why it has no rates.
type HostLink struct {
	gpu.HostLink
	Status Status `json:"status"`
	Error  string `json:"error"`
}

// PeerLink is the path between two GPUs, or why it has no rates.
type PeerLink struct {
	gpu.PeerLink
	Status Status `json:"status"`
	Error  string `json:"error"`
	// SmallerUS is the time of a copy of each of the spec's SmallerBytes.
	SmallerUS []float64 `json:"-"`
}

// Links measures every link. One that fails, hangs or corrupts data says so in
// its row, and the others still run.
func (r Runner) Links(ctx context.Context, spec LinksSpec) (Links, error) {
	links := Links{Hosts: []HostLink{}, Pairs: []PeerLink{}}
	copies, err := kernels.BandwidthSpec{
		WorkingSetBytes: cmp.Or(spec.CopyBytes, 64<<20),
		Timing:          kernels.Timing{Budget: cmp.Or(spec.Budget, 400*time.Millisecond)},
	}.Resolve()
	if err != nil {
		return links, err
	}
	names, err := r.names(ctx, spec.Devices)
	if err != nil {
		return links, err
	}
	pairs := pairsOf(names)
	total := len(names) + len(pairs)

	var s session
	defer s.stop()
	for _, name := range names {
		row := HostLink{HostLink: gpu.HostLink{Device: name}}
		req := request{Task: taskHostLink, Device: name, Bandwidth: copies}
		row.Status, row.Error = outcome(s.call(ctx, req, copies.Budget+r.grace(), nil, &row.HostLink))
		if ctx.Err() != nil {
			return links, ctx.Err()
		}
		links.Hosts = append(links.Hosts, row)
		report(spec.Progress, len(links.Hosts), total)
	}
	for _, pair := range pairs {
		row := r.peerLink(ctx, &s, pair, copies, spec.SmallerBytes)
		if ctx.Err() != nil {
			return links, ctx.Err()
		}
		links.Pairs = append(links.Pairs, row)
		report(spec.Progress, len(names)+len(links.Pairs), total)
	}
	return links, nil
}

func (r Runner) peerLink(ctx context.Context, s *session, pair [2]string, copies kernels.BandwidthSpec, smaller []int64) PeerLink {
	row := PeerLink{PeerLink: gpu.PeerLink{From: pair[0], To: pair[1]}}
	// Opening has a deadline of its own, so that a slow start is not taken for a hung link.
	for _, name := range pair {
		if err := s.call(ctx, request{Task: taskOpen, Device: name}, r.grace(), nil, new(bool)); err != nil {
			row.Status, row.Error = StatusSkipped, err.Error()
			return row
		}
	}
	measure := func(copies kernels.BandwidthSpec, link *gpu.PeerLink) error {
		req := request{Task: taskPeerLink, Device: row.From, Peer: row.To, Bandwidth: copies}
		return s.call(ctx, req, copies.Budget+cmp.Or(r.Grace, defaultPairGrace), nil, link)
	}
	err := measure(copies, &row.PeerLink)
	copies.Budget = max(1, copies.Budget/smallerDivisor)
	for _, copies.WorkingSetBytes = range smaller {
		if err == nil {
			var link gpu.PeerLink
			err = measure(copies, &link)
			row.SmallerUS = append(row.SmallerUS, float64(copies.WorkingSetBytes)/link.GBps/1e3)
		}
	}
	// A link that damages copies of one size is trusted with none.
	if row.Status, row.Error = outcome(err); err != nil {
		row.PeerLink, row.SmallerUS = gpu.PeerLink{From: row.From, To: row.To}, nil
	} else if row.Refusal != "" {
		row.Status = StatusRefused
	}
	return row
}

// smallerDivisor gives a smaller copy a part of a link's budget.
const smallerDivisor = 8

func pairsOf(names []string) [][2]string {
	var pairs [][2]string
	for _, from := range names {
		backend, _, _ := strings.Cut(from, ":")
		for _, to := range names {
			if from != to && strings.HasPrefix(to, backend) {
				pairs = append(pairs, [2]string{from, to})
			}
		}
	}
	return pairs
}
