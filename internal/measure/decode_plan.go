package measure

import (
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tokenroof/tokenroof/internal/decode"
	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/internal/ops"
)

const (
	// These keep a default measurement on the CPU within 10 s, and the process within 4 GiB.
	decodePass  = time.Second
	decodeBytes = 3840 * mib
	// gpuLayerBytes is what runs of a model that is too large for a GPU. More layers would tell no more.
	gpuLayerBytes = 8 << 30
)

// checkCaches refuses a request of which not even one layer's cache has room.
func (p *decodeProbe) checkCaches(room room) error {
	for _, part := range []struct {
		field string
		list  []ops.Op
	}{{"depth", p.step}, {"prompt_tokens", p.prompt}} {
		for i := range part.list {
			o := &part.list[i]
			if cache := o.Bytes * o.Sequences; cache > float64(room.bytes) {
				return fault.Impossible(part.field, "one layer's cache takes %s, but %s %s free, of which some must stay so; lower depth, batch or prompt_tokens",
					humanize.IBytes(uint64(min(cache, 1<<62))), room.where, humanize.IBytes(uint64(max(room.free, 0))))
			}
		}
	}
	return nil
}

func (p *decodeProbe) limits(room room) decode.Limits {
	t := p.target
	limits := decode.Limits{
		Layers: len(p.sized.Layers), Bytes: t.workingSet, Pass: max(decodePass, t.budget/3), Cache: max(decodeBytes, t.workingSet),
	}
	switch {
	case p.SizeMiB > 0:
	case t.cpu != nil:
		limits.Bytes = min(decodeBytes, max(t.workingSet, room.bytes*3/4))
		limits.Enough = max(decodeBytes/2, 2*t.workingSet)
	default:
		limits.Bytes, limits.Enough, limits.Cache = room.bytes, gpuLayerBytes, room.bytes/4
	}
	return limits
}

// plan fits the step and the prompt to the device.
func (p *decodeProbe) plan(room room) (err error) {
	if err := p.checkCaches(room); err != nil {
		return err
	}
	fit := func(list []ops.Op, field string) (*decode.Plan, error) {
		plan, err := decode.Fit(p.chains, list, p.limits(room))
		if err == nil && plan.Need.Bytes() > p.need {
			if p.need = plan.Need.Bytes(); plan.Need.Caches > plan.Need.Weights {
				p.field = field
			}
		}
		return plan, err
	}
	if p.stepPlan, err = fit(p.step, "depth"); err != nil {
		return err
	}
	if p.prompt != nil {
		if p.promptPlan, err = fit(p.prompt, "prompt_tokens"); err != nil {
			return err
		}
	}
	return room.take(p.need, p.field)
}
