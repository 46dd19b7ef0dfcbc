package gpu

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/tokenroof/tokenroof/gpu/internal/driver"
	"github.com/tokenroof/tokenroof/internal/chain"
)

// values is a signal's contents on the host.
type values struct {
	signal
	data []float32
}

// read returns n elements, from an offset on, of the nth of count vectors that the signal stands for.
func (v values) read(nth, count, offset, n int) []float32 {
	vector, x := v.data[nth*v.vectors/count*v.width:], make([]float32, n)
	for i := range x {
		x[i] = vector[(offset+i)%v.width]
	}
	return x
}

// exactValues lose nothing when rounded to any format's activations, from whichever column a record starts.
func exactValues(s signal, rng *rand.Rand) values {
	v := values{s, make([]float32, s.vectors*s.width)}
	for i := range v.data {
		level := 1 + rng.IntN(127)
		if i%s.width%32 == 0 {
			level = 127
		}
		v.data[i] = float32(level*(1-2*rng.IntN(2))) / float32(int(64)<<(i/s.width%2))
	}
	return v
}

// someOf picks the first of so many items, the last, and one between.
func someOf(count int) []int { return slices.Compact([]int{0, count * 5 / 8, count - 1}) }

// checkEach goes through the chain, and checks the first of each operation on an input of its own.
func (r *runner) checkEach() error {
	rng, checked := rand.New(rand.NewPCG(1, 2)), map[chain.Op]bool{}
	for i, s := range r.plan.steps {
		if checked[r.plan.ops[i]] {
			continue
		}
		checked[r.plan.ops[i]] = true
		in, out := exactValues(s.signals().in, rng), s.signals().out
		err := s.check(r, in, func() (values, error) {
			got := values{out, make([]float32, out.vectors*out.width)}
			return got, r.gpu.Run(func(q *driver.Queue) {
				if out != in.signal {
					q.Fill(r.buffers[out.buffer], 0xff, 4*int64(len(got.data)))
				}
				q.Upload(r.buffers[in.buffer], bytesOf(in.data))
				q.Launch(r.launches[i]...)
				q.Download(bytesOf(got.data), r.buffers[out.buffer])
			})
		})
		if err = cmp.Or(err, r.ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// checkWhole compares a replay, whose launches may overlap, with the same launches one at a time.
func (r *runner) checkWhole(whole driver.Work) error {
	oneAtATime := func(q *driver.Queue) {
		for _, l := range slices.Concat(r.launches...) {
			l.Overlaps = false
			q.Launch(l)
		}
	}
	out, scans := r.plan.latest, likeSteps(r.plan, func(*scan) bool { return true })
	var outputs [2][]float32
	for i, work := range []driver.Work{oneAtATime, whole} {
		outputs[i] = make([]float32, out.vectors*out.width)
		if err := r.gpu.Run(func(q *driver.Queue) {
			// The first run's answer must not stand for the second's.
			q.Fill(r.buffers[out.buffer], 0xff, r.plan.bytes[out.buffer])
			q.Fill(r.at(r.plan.seed), 1, r.plan.seed.bytes)
			for _, s := range scans {
				s.fill(r, q)
			}
			work(q)
			q.Download(bytesOf(outputs[i]), r.buffers[out.buffer])
		}); err != nil {
			return err
		}
	}
	for i, want := range outputs[0] {
		if err := chain.Within("an output of the whole step", outputs[1][i], float64(want), 0); err != nil {
			return err
		}
	}
	return nil
}
