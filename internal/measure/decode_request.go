package measure

import (
	"cmp"
	"math"

	"github.com/tokenroof/tokenroof/internal/decode"
	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/model"
	"github.com/tokenroof/tokenroof/internal/model/quant"
	"github.com/tokenroof/tokenroof/internal/ops"
)

// DecodeRequest asks for a model's step. Its size_mib is the most memory to take.
type DecodeRequest struct {
	Model          string `json:"model"`
	Quant          string `json:"quant,omitempty"`
	QuantOverrides string `json:"quant_overrides,omitempty"`
	KVType         string `json:"kv_type,omitempty"`
	Depth          int    `json:"depth,omitempty"`
	Batch          int    `json:"batch,omitempty"`         // default 1
	PromptTokens   int    `json:"prompt_tokens,omitempty"` // default: no prompt
	Setup
}

const (
	maxDecodeBatch = 512
	maxTokens      = 1 << 24
)

// workload is a request's model with the operations of its passes.
type workload struct {
	DecodeRequest
	sized    *model.Sized
	kv       quant.KV
	step     []ops.Op
	prompt   []ops.Op // one of the prompt's passes, at their mean depth
	passes   float64
	warnings []finding.Finding
}

func (req DecodeRequest) validate() error {
	for _, f := range []struct {
		name        string
		value, most int
	}{{"batch", req.Batch, maxDecodeBatch}, {"depth", req.Depth, maxTokens}, {"prompt_tokens", req.PromptTokens, maxTokens}} {
		if f.value < 0 || f.value > f.most {
			return fault.Invalid(f.name, "%d is out of range; use at most %d", f.value, f.most)
		}
	}
	return nil
}

func newWorkload(req DecodeRequest, m *model.Model) (w workload, err error) {
	if err := req.validate(); err != nil {
		return w, err
	}
	w.DecodeRequest = req
	w.Batch = cmp.Or(req.Batch, 1)
	if w.sized, err = m.Size(model.Spec{Quant: req.Quant, Overrides: req.QuantOverrides}); err != nil {
		return w, err
	}
	if w.kv, err = quant.ParseKV(req.KVType); err != nil {
		return w, err
	}
	w.warnings = append(w.warnings, w.sized.Warnings...)
	nearest := "f16"
	if w.kv.Quantised() {
		nearest = "q8_0"
	}
	if w.kv.Name != nearest {
		w.warnings = append(w.warnings, finding.New(decode.WarnNearestKernel, "attention has no kernel for a %s cache, and ran on a %s one", w.kv.Name, nearest))
	}
	w.step = w.list(ops.Step{Sequences: float64(w.Batch), TokensEach: 1, Depth: float64(w.Depth)})
	if prompt := float64(req.PromptTokens); prompt > 0 {
		w.passes = math.Ceil(prompt / model.DefaultMicroBatch)
		w.prompt = w.list(ops.Step{Chunk: math.Ceil(prompt / w.passes), ChunkDepth: float64(w.Depth) + prompt/2})
	}
	return w, nil
}

// list ends with the output head.
func (w *workload) list(step ops.Step) []ops.Op {
	step.Cache.Type = w.kv
	return append(ops.Layers(nil, w.sized, ops.Span{To: len(w.sized.Layers)}, &step), ops.Head(w.sized, &step))
}
