package estimate

import (
	"strings"
	"testing"

	"github.com/tokenroof/tokenroof/internal/engine"
	"github.com/tokenroof/tokenroof/internal/shard"
)

const (
	twoCards    = "&quant=Q4_K_M&gpu=RTX 4090&gpu_count=2"
	eightH200   = "&gpu=H200 SXM&gpu_count=8"
	vllmOnH100  = "&engine=vllm&gpu=H100 SXM"
	llamaOnAMac = "model=llama-3.1-8b&engine=mlx&quant=4bit&gpu=M3 Ultra 80-core"
)

// Each case is a request that the engine would refuse, a word of the reason, and a change that it accepts.
func TestWhatAnEngineRefusesIsAnsweredWithoutFlags(t *testing.T) {
	for _, c := range [][3]string{
		{"model=GLM-4.7-Flash" + twoCards + "&placement=tensor_parallel", "-sm tensor", "model=Qwen3-32B"},
		{"model=gemma-3-27b" + twoCards + "&engine=ik&placement=tensor_parallel", "-sm graph", "model=Qwen3-32B"},
		{"model=Qwen3-32B" + twoCards + "&placement=row_split", "-sm row", "gpu=Arc B580&model=Qwen3-8B"},
		{"model=Qwen3-8B&quant=Q4_0&cpu=EPYC 9654&sockets=2&numa=mirror", "mirror", "numa=distribute"},
		{small + "&kv_type=q6_0", "kv_type", "engine=ik"},
		{small + "&batch=257&context=64", "256", "batch=256"},
		{small + "&engine=ollama&batch=257&context=64", "256", "batch=256"},
		{"model=GLM-4.7-Flash" + twoCards + "&kv_type=q8_0/q4_0", "one type", "kv_type=q8_0"},
		{"model=Qwen3.5-27B" + twoCards + "&engine=ik&speculation=mtp&batch=2", "MTP", "batch=1"},
		{"model=Qwen3.5-27B" + twoCards + "&engine=ollama&batch=2", "one sequence", "batch=1"},

		{"model=Qwen3-14B" + vllmOnH100 + "&gpu_count=5&placement=tensor_parallel", "vocabulary", "gpu_count=4"},
		{"model=Qwen3-235B-A22B&quant=FP8" + vllmOnH100 + "&tp=8&ep=1", "expert parallelism", "ep=8"},
		{"model=MiniMax-M2&engine=sglang&gpu=H200 SXM&tp=8&ep=1", "expert parallelism", "gpu=MI300X"},
		{"model=MiniMax-M2&engine=vllm&gpu=H200 SXM&tp=8&ep=2", "ep is either", "engine=sglang"},
		{"model=Qwen3-32B&quant=FP8" + vllmOnH100 + "&tp=16&dp=1", "blocks of 128", "quant=BF16"},
		{"model=Qwen2.5-14B&quant=AWQ" + vllmOnH100 + "&tp=8&dp=1", "groups of weights", "model=Qwen2.5-72B"},
		{"model=Qwen3-8B&engine=vllm&gpu=V100 SXM2 32GB", "7.5", "gpu=T4&quant=AWQ"},
		{"model=Qwen3-0.6B&engine=vllm&gpu=RX 580", "built", "gpu=MI210"},
		{"model=DeepSeek-V3.2&quant=AWQ&engine=vllm&gpu=A100 SXM 80GB&gpu_count=8", "Hopper", "model=DeepSeek-V3.1"},
		{"model=Qwen3-8B" + vllmOnH100 + "&kv_type=q4_0", "nvfp4", "gpu=B200"},
		{"model=Qwen3-8B&engine=sglang&cpu=EPYC 9654", "AMX", "cpu=Xeon 6980P"},
		{"model=DeepSeek-R1&engine=sglang&gpu=H200 SXM&speculation=mtp&tp=4&pp=2", "pipeline", "tp=8&pp=1"},
		{"model=Qwen3-8B&quant=AWQ&engine=trtllm&gpu=RTX 5090", "AWQ", "gpu=RTX 4090"},
		{"model=Qwen3-8B&quant=FP8&engine=trtllm&gpu=RTX 5090", "each block", "model=llama-3.1-8b"},
		{"model=DeepSeek-R1&engine=trtllm&gpu=H200 SXM&tp=8&ep=8&dp=2", "dp is either", "dp=8&gpu=B300"},
		{"model=DeepSeek-R1&engine=atom&gpu=MI300X&tp=8&pp=2", "span nodes", "pp=1"},

		{llamaOnAMac + "&kv_type=q8_0&batch=4", "quantised cache", "batch=1"},
		{llamaOnAMac + "&kv_type=q8_0&model=gemma-3-12b", "sliding window", "kv_type=f16"},
		{"model=gpt-oss-20b&engine=exllamav2&quant=4bit&gpu=RTX 4090", "architecture", "engine=exllamav3"},
		{"model=Qwen3-32B&engine=mlc&quant=4bit&gpu=RTX 4090&pp=2", "pipeline", "pp=1&tp=2"},
	} {
		r := ask(t, c[0])
		if !r.Fits || r.EngineArgs != "" || r.EngineCommand != "" || !strings.Contains(warning(t, r, engine.CodeRefused), c[1]) {
			t.Errorf("%s: fits %t, flags %q, command %q, warnings %v", c[0], r.Fits, r.EngineArgs, r.EngineCommand, r.Warnings)
		}
		if r = ask(t, c[0]+"&"+c[2]); r.Refusal() != "" || r.EngineCommand == "" {
			t.Errorf("%s\nwith %s has no command: %v", c[0], c[2], r.Warnings)
		}
	}
}

func TestAutoChoosesNothingThatTheEngineObjectsTo(t *testing.T) {
	for query, flags := range map[string]string{
		"model=llama-3.1-70b" + twoCards + "&gpu=RTX 5090":                   "-sm layer",
		"model=MiniMax-M2&quant=Q4_K_M&gpu=H100 SXM&gpu_count=2":             "-sm layer",
		"model=Qwen2.5-72B&quant=Q4_K_M&gpu=RTX 5090&gpu_count=2&engine=ik":  "-sm layer",
		"model=MiniMax-M2&engine=vllm&placement=tensor_parallel" + eightH200: "--enable-expert-parallel",
		"model=GLM-4.5&quant=FP8&engine=vllm&tp=8" + eightH200:               "--tensor-parallel-size 8",
		"model=Qwen3-14B" + vllmOnH100 + "&gpu_count=5":                      "--tensor-parallel-size 4",
		"model=Qwen3-8B&quant=AWQ&engine=vllm&gpu=V100 SXM2 32GB, RTX 3060":  "--tensor-parallel-size 1",
	} {
		r := ask(t, query)
		if r.Refusal() != "" || warns(r, engine.CodeExperimental) || !strings.Contains(r.EngineCommand, flags) {
			t.Errorf("%s: %q, with %v", query, r.EngineCommand, r.Warnings)
		}
	}
	if r := ask(t, "model=GLM-4.5&quant=FP8&engine=vllm&tp=8"+eightH200); r.EP != 1 {
		t.Errorf("FP8 with a scale for each row has ep=%d", r.EP)
	}
	// An objection to every layout does not let in one that has more.
	if r := ask(t, "model=llama-3.1-70b&quant=Q4_K_M&gpu=H100 SXM&gpu_count=2&batch=300&context=64"); r.Placement == shard.TensorParallel {
		t.Errorf("auto chose %s", r.Placement)
	}
	asked := ask(t, "model=Qwen3-32B"+twoCards+"&tp=2")
	warning(t, asked, engine.CodeExperimental)
	contains(t, asked.EngineCommand, "-sm tensor")
}

func TestMoreNodesAreARemedyWhereOneHostIsTooSmall(t *testing.T) {
	const hgx = "&engine=vllm&gpu=H100 SXM&gpu_count=8"
	for query, want := range map[string]string{
		"model=kimi-k3" + hgx:                             "3",
		"model=kimi-k3&tp=8" + hgx:                        "3",
		"model=kimi-k3&nodes=2" + hgx:                     "3",
		"model=deepseek-r1" + hgx:                         "2",
		"model=llama-3.1-405b&quant=Q4_K_M&gpu=DGX Spark": "2",
		"model=llama-3.1-70b&engine=vllm&gpu=H100 SXM":    "", // a second GPU is enough
	} {
		got := ""
		for _, remedy := range ask(t, query).WouldFit {
			if remedy.Field == "nodes" {
				got = remedy.Value
			}
		}
		if got != want {
			t.Errorf("%s: nodes=%q, want %q", query, got, want)
		}
	}
}

func TestNoRemedyIsRefused(t *testing.T) {
	for _, query := range []string{
		"model=Qwen2.5-32B&engine=vllm&gpu=T4&gpu_count=4&placement=tensor_parallel",
		"model=llama-3.1-8b&engine=mlc&quant=4bit&gpu=RTX 3060 12GB&context=65536",
	} {
		r := ask(t, query)
		if r.Fits || r.EngineCommand != "" || len(r.WouldFit) == 0 {
			t.Fatalf("%s: fits %t, command %q, remedies %v", query, r.Fits, r.EngineCommand, r.WouldFit)
		}
		for _, remedy := range r.WouldFit {
			if changed := ask(t, query+"&"+remedy.Field+"="+remedy.Value); changed.Refusal() != "" {
				t.Errorf("%s=%s: %s", remedy.Field, remedy.Value, changed.Refusal())
			}
		}
	}
}
