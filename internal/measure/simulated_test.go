package measure

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tokenroof/tokenroof/cpu"
	"github.com/tokenroof/tokenroof/gpu"
	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/measure/gpuchild"
	"github.com/tokenroof/tokenroof/internal/measure/placement/placementtest"
	"github.com/tokenroof/tokenroof/internal/store"
	"github.com/tokenroof/tokenroof/internal/topology"
	"github.com/tokenroof/tokenroof/kernels"
)

// The simulated host has 2 sockets of one node, each with 2 CCDs of 4 cores,
// and obeys these limits exactly, so that tests know what must be found.
const (
	coreGBps    = 20.0
	nodeGBps    = 60.0
	remoteShare = 0.5
	coreGFLOPS  = 200.0
	gpuGBps     = 900.0
	gib         = 1 << 30
)

// conditions are what a test can change about the simulated host.
type conditions struct {
	machine  *topology.Topology
	free     int64
	nodeFree map[int]int64
	load     float64
	noisy    bool
	slowdown func(p cpu.Config, elapsed time.Duration) float64
	sensors  func() []topology.Temperature
	failure  error
	broken   map[string]error // by kernel or format: "read", "cuda:0 Q4_K", "step Q4_K"
	fastest  string           // the variant that a kernel finds when it is given none

	gpus       []gpu.Info
	failingGPU string
	brokenFrom string

	runs, linkRuns, holds, releases int
}

type simulation struct {
	mu sync.Mutex
	conditions
}

func (s *simulation) set(change func(*conditions)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.conditions)
}

func (s *simulation) now() conditions {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conditions
}

// simulate runs a test on a fake clock, on which a measurement takes no real time.
func simulate(t *testing.T, test func(*testing.T, *Measurer, *simulation)) {
	synctest.Test(t, func(t *testing.T) {
		s := &simulation{conditions: conditions{
			machine: placementtest.Machine(placementtest.Shape{Sockets: 2, Nodes: 1, Domains: 2, Cores: 4, Threads: 2}),
			free:    100 * gib,
		}}
		test(t, s.measurer(t, newConfig(t)), s)
	})
}

func newConfig(t *testing.T) Config {
	dir := t.TempDir()
	db := must(store.Open(t.Context(), dir))
	t.Cleanup(func() { _ = db.Close() })
	return Config{Store: db, LockFile: filepath.Join(dir, "lock"), Log: slog.New(slog.DiscardHandler)}
}

func (s *simulation) measurer(t *testing.T, config Config) *Measurer {
	m := New(config)
	m.host, m.gpus = s, s
	t.Cleanup(m.Close)
	return m
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// run panics unless a task was admitted and ends well.
func run[R any](task *Task[R], err error) R {
	return must(must(task, err).Run(context.Background(), nil))
}

// abandon frees a task's place, as a client that has left does.
func abandon[R any](task *Task[R]) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_, _ = task.Run(ctx, nil)
}

func refusal[R any](task *Task[R], err error) error {
	if task != nil {
		abandon(task)
	}
	return err
}

func wantFault(t *testing.T, err error, kind fault.Kind, field, words string) {
	t.Helper()
	if f, ok := errors.AsType[*fault.Error](err); !ok || f.Kind != kind || f.Field != field || !strings.Contains(f.Message, words) {
		t.Errorf("got %v, want a fault of kind %d on %q that says %q", err, kind, field, words)
	}
}

func wantCodes[R remark](t *testing.T, remarks []R, want ...string) {
	t.Helper()
	var got []string
	for _, f := range convert[finding.Finding](remarks) {
		got = append(got, f.Code)
	}
	if remarks == nil || !slices.Equal(got, want) {
		t.Errorf("got %#v, want the codes %v", remarks, want)
	}
}

func (s *simulation) topology() (*topology.Topology, error) { return s.now().machine, nil }
func (s *simulation) freeMemory() (int64, error)            { return s.now().free, nil }
func (s *simulation) watchLoad() func() float64             { return func() float64 { return s.now().load } }

func (s *simulation) freeNodeMemory(node int) (int64, error) {
	if free, ok := s.now().nodeFree[node]; ok {
		return free, nil
	}
	return placementtest.NodeBytes, nil
}

func (s *simulation) temperatures() []topology.Temperature {
	if sensors := s.now().sensors; sensors != nil {
		return sensors()
	}
	return nil
}

func (s *simulation) openCPU(config cpu.Config) (cpuDevice, error) {
	return simulatedDevice{s: s, config: config}, nil
}

// simulatedDevice is the CPU, or the GPU that it names.
type simulatedDevice struct {
	s      *simulation
	config cpu.Config
	gpu    string
}

func (d simulatedDevice) readGBps(elapsed time.Duration) (total float64) {
	now := d.s.now()
	if d.gpu != "" {
		return gpuGBps
	}
	threads := map[int]float64{}
	for _, id := range d.config.CPUs {
		threads[*now.machine.CPUs[id].NUMANode]++
	}
	for node, n := range threads {
		rate := min(n*coreGBps, nodeGBps)
		if d.config.Memory == cpu.Bind && d.config.Nodes[0] != node {
			rate *= remoteShare
		}
		total += rate
	}
	if now.slowdown != nil {
		total *= now.slowdown(d.config, elapsed)
	}
	return total
}

func (d simulatedDevice) spend(ctx context.Context, timing kernels.Timing, bytes int64, gbps float64) (kernels.Result, error) {
	d.s.set(func(c *conditions) { c.runs++ })
	for _, done := range []float64{0.5, 1} {
		if !pause(ctx, timing.Budget/2) {
			return kernels.Result{}, ctx.Err()
		}
		if timing.Progress != nil {
			timing.Progress(done)
		}
	}
	now := d.s.now()
	if d.gpu != "" && d.gpu == now.failingGPU {
		return kernels.Result{}, gpuchild.ErrHung
	}
	r := kernels.Result{GBps: gbps, ISA: "simulated", Threads: len(d.config.CPUs), WorkingSetBytes: bytes}
	if now.noisy {
		r.Warn(kernels.WarnNoisy, "the samples scatter")
	}
	return r, now.failure
}

func (d simulatedDevice) Bandwidth(ctx context.Context, spec kernels.BandwidthSpec) (kernels.Result, error) {
	r, err := d.spend(ctx, spec.Timing, spec.WorkingSetBytes, d.readGBps(0)/float64(spec.Kernel.Arrays()))
	r.Variant = d.variant(string(spec.Kernel))
	return r, cmp.Or(err, d.fault(string(spec.Kernel)))
}

func (d simulatedDevice) fault(kernel string) error {
	return d.s.now().broken[strings.TrimSpace(d.gpu+" "+kernel)]
}

func (d simulatedDevice) variant(kernel string) string {
	if given := d.config.Variants[kernel]; given != "" || d.s.now().fastest == "" {
		return given
	}
	return d.s.now().fastest + " " + kernel
}

func (d simulatedDevice) arithmeticGBps(spec kernels.GEMVSpec) float64 {
	if d.gpu != "" {
		return gpuGBps
	}
	return coreGFLOPS * float64(len(d.config.CPUs)) / spec.GFLOPS(1)
}

func (d simulatedDevice) GEMV(ctx context.Context, spec kernels.GEMVSpec) (kernels.Result, error) {
	r, err := d.spend(ctx, spec.Timing, must(d.GEMVBytes(spec)), min(d.readGBps(0), d.arithmeticGBps(spec)))
	r.Variant = d.variant(spec.Format.String())
	return r, cmp.Or(err, d.fault(spec.Format.String()))
}

func (d simulatedDevice) InCacheGEMV(ctx context.Context, format kernels.Format, batch int, timing kernels.Timing) (kernels.Result, error) {
	spec := kernels.GEMVSpec{Format: format, Batch: batch}
	r, err := d.spend(ctx, timing, mib, d.arithmeticGBps(spec))
	r.GFLOPS = spec.GFLOPS(r.GBps)
	return r, err
}

func (simulatedDevice) BandwidthBytes(spec kernels.BandwidthSpec) (int64, error) {
	return spec.WorkingSetBytes, nil
}

func (simulatedDevice) GEMVBytes(spec kernels.GEMVSpec) (int64, error) {
	return int64(spec.Matrices()) * spec.MatrixBytes(), nil
}

func (simulatedDevice) BarrierLatency(context.Context, kernels.Timing) (cpu.Latency, error) {
	return cpu.Latency{Median: 1500 * time.Nanosecond}, nil
}

func (d simulatedDevice) Soak(ctx context.Context, spec kernels.BandwidthSpec, interval time.Duration, yield func(cpu.Sample) bool) (kernels.Result, error) {
	for elapsed := interval; ; elapsed += interval {
		r, err := d.spend(ctx, kernels.Timing{Budget: interval}, spec.WorkingSetBytes, d.readGBps(elapsed))
		if err != nil || !yield(cpu.Sample{Elapsed: elapsed, GBps: r.GBps}) {
			return r, err
		}
	}
}
