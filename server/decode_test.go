package server_test

import (
	"net/http"
	"testing"

	"github.com/tokenroof/tokenroof/api"
	"github.com/tokenroof/tokenroof/internal/servertest"
	"github.com/tokenroof/tokenroof/server"
)

func TestDecodeIsMeasuredAndListed(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	r := servertest.Decode[api.DecodeResult](s.Post("/v1/decode",
		`{"model": "qwen3-0.6b", "quant": "q4_k_m", "kv_type": "q8_0", "depth": 100, "batch": 2, "prompt_tokens": 8, `+quick+`}`).Want(http.StatusOK))
	if r.DecodeTPS <= r.DecodeTPSPerSequence || *r.PrefillTPS <= 0 || r.LayersRun != 1 || r.Quant != "Q4_K_M" {
		t.Errorf("measured %+v", r)
	}
	for query, want := range map[string]string{"": r.ID, "model=qwen3-0.6b": r.ID, "model=llama-3.1-8b": "[]", "model=deleted": "[]", "to=2001-01-01": "[]"} {
		s.Get("/v1/decode?"+query).Want(http.StatusOK, want)
	}
	s.Get("/v1/decode", "Accept", "text/csv").Want(http.StatusOK, "\nQwen/Qwen3-0.6B,Q4_K_M,,q8_0,100,2,")
	s.Get("/v1/gemv").Want(http.StatusOK, "[]")

	s.Post("/v1/decode", `{}`).Want(http.StatusBadRequest, "model")
	s.Post("/v1/decode", `{"model": "qwen3-0.6b", "quant": "Q9"}`).Want(http.StatusBadRequest, "quant")
	s.Post("/v1/decode", `{"model": "qwen3-0.6b", "device": "cuda:99"}`).Want(http.StatusUnprocessableEntity, "device")
	s.Post("/v1/decode", `{"model": "qwen3-0.6b", "depth": 16777216, "batch": 512}`, async...).Want(http.StatusUnprocessableEntity, "depth")
}

func TestADecodeJobCanBeCancelled(t *testing.T) {
	s := servertest.Start(t, server.Config{})
	job := s.Post("/v1/decode", `{"model": "qwen3-0.6b", "size_mib": 4, "threads": 1, "duration_s": 5}`, async...).Want(http.StatusAccepted).Header.Get("Location")
	until(func() bool { return servertest.Decode[api.Job](s.Get(job)).Progress > 0 })
	s.Do(http.MethodDelete, job, "").Want(http.StatusOK, `"status":"cancelled"`)
	s.Get("/v1/decode").Want(http.StatusOK, "[]")
}
