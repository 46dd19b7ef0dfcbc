package web_test

import (
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tokenroof/tokenroof/api"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/servertest"
	"github.com/tokenroof/tokenroof/internal/store"
	"github.com/tokenroof/tokenroof/internal/topology"
	"github.com/tokenroof/tokenroof/internal/topology/topologytest"
	"github.com/tokenroof/tokenroof/server"
)

const twoGPUs = "\tGPU0\tGPU1\tCPU Affinity\tNUMA Affinity\nGPU0\t X \tNV4\t0-15\t0\nGPU1\tNV4\t X \t0-15\t0\n"

func TestTopologyPicture(t *testing.T) {
	service := servertest.Start(t, server.Config{Sysroot: topologytest.QuadMI50(t)})
	service.Post("/v1/machines?name=rig", twoGPUs).Want(http.StatusOK)
	wiring := servertest.Decode[topology.Topology](service.Get("/v1/topology"))
	p := openTab(t, service.URL, "/#machine")

	p.see(".socket:nth-child(1) .node", "NUMA node 0", "GPU 0", "GPU 1", "peer group 1")
	p.see(".socket:nth-child(2) .node", "NUMA node 1", "GPU 2", "GPU 3", "peer group 2", "PCIe 3 x8")
	p.see(".summary .findings", wiring.Findings[0].Message)
	p.see(".matrix", "SYS")
	if cores, domains := p.count(".cores .core"), p.count(".domain"); cores != wiring.Cores || domains != len(wiring.L3Domains) {
		t.Errorf("%d cores in %d L3 domains, want %d in %d", cores, domains, wiring.Cores, len(wiring.L3Domains))
	}

	p.focus("machine", 0)
	p.keys(kb.ArrowDown)
	p.see(".matrix", "NVLink")
	p.do(chromedp.Reload())
	p.see(".summary h2", "rig")
	if p.count(".device.gpu") != 2 || p.count("#start-calibration") != 0 {
		t.Error("a saved machine should show its two GPUs, and offer no calibration")
	}
	if p.sent("POST") != 0 {
		t.Error("opening a link sent a POST")
	}
}

func TestNICsHangFromTheirNode(t *testing.T) {
	p := openTab(t, servertest.Start(t, server.Config{Sysroot: topologytest.InfiniBandNode(t)}).URL, "/#machine")
	p.see(".socket:nth-child(1) .nic", "mlx5_0")
	p.see(".socket:nth-child(2) .nic", "mlx5_1")
}

func TestThePictureOfAPastedMatrix(t *testing.T) {
	const matrix = "\tGPU0\tGPU1\tGPU2\tCPU Affinity\tNUMA Affinity\n" +
		"GPU0\t X \tNV12\tSYS\t0-15\t0\nGPU1\tNV12\t X \tSYS\t0-15\t0\nGPU2\tSYS\tSYS\t X \t16-31\t3\n"
	service := servertest.Start(t, server.Config{})
	service.Post("/v1/machines?name=rig", matrix).Want(http.StatusOK)
	p := openTab(t, service.URL, "/#machine?machine=rig")
	p.see(".node:nth-child(1)", "NUMA node 0", "GPU 0", "GPU 1")
	p.see(".node:nth-child(2)", "NUMA node 3", "GPU 2")
	p.see(".path", "NVLink × 12")
	if cards := p.count(".device.gpu"); cards != 3 {
		t.Errorf("%d cards are drawn, want 3", cards)
	}
}

func TestAProfileOfOtherHardwareIsNotCurrent(t *testing.T) {
	needLinux(t)
	config := server.Config{DataDir: t.TempDir()}
	data, err := store.Open(t.Context(), config.DataDir)
	must(t, err)
	_, err = data.SaveMachine(t.Context(), "local", &hardware.Profile{
		FormatVersion: hardware.FormatVersion, Fingerprint: "another", MeasuredAt: time.Now(), CPU: &hardware.CPUMeasurement{ReadGBps: 400},
	})
	must(t, errors.Join(err, data.Close()))
	service := servertest.Start(t, config)
	service.Get("/v1/estimate?model=llama-3.1-8b").Want(http.StatusConflict, "other hardware")
	service.Get("/v1/machines/local").Want(http.StatusOK, `"other_hardware":true`)

	p := openTab(t, service.URL, "/#machine")
	p.see(".findings", "measured on other hardware")
	p.lacks("Measured on", "CPU memory bandwidth", "Estimate a model on this machine")
	p.press("Calibrate this host")
	p.see("h2", "CPU memory bandwidth")
	p.lacks("other hardware")
}

func TestDecodeIsMeasuredBesideItsEstimate(t *testing.T) {
	needLinux(t)
	service := servertest.Start(t, server.Config{})
	p := openTab(t, service.URL, "/#machine?model=qwen3-0.6b&quant=q4_k_m&depth=64&size_mib=4&duration_s=0.005")
	p.see("#decode-rates", "once this host is calibrated")
	p.press("Measure this model")
	p.see("#decode-rates li", "Measured")
	p.press("Calibrate this host")
	p.see("#decode-rates", "of the estimate")
	estimate := servertest.Decode[api.Estimate](service.Get("/v1/estimate?model=qwen3-0.6b&quant=Q4_K_M&depth=64&placement=cpu"))
	measured := servertest.Decode[[]api.DecodeResult](service.Get("/v1/decode"))[0]
	for bar, rate := range []float64{*estimate.DecodeTPS, measured.DecodeTPS} {
		p.see(fmt.Sprintf("#decode-rates .bars li:nth-child(%d)", bar+1), eval[string](p, `import('./assets/format.js').then(({ number }) => number(%v))`, rate))
	}

	onGPU := openTab(t, service.URL, "/#machine?model=qwen3-0.6b&quant=q4_k_m&depth=64&device=cuda:99")
	onGPU.see("#decode-rates", "once cuda:99 is calibrated")
	if eval[bool](onGPU, `document.querySelector('#decode-rates li') !== null`) {
		t.Error("the CPU's rates are shown for a GPU")
	}

	p.focus("depth", 0)
	p.keys("128", kb.Enter)
	p.see("#decode-rates", "This step has not been measured")
	p.see(".reproduce", "depth=128")
	p.focus("quant", 0)
	p.keys("Q9", kb.Enter)
	p.seeRefusal("quant", 0, "Q9")
}

// lacks fails the test if the view holds one of the texts.
func (p *tab) lacks(texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		if strings.Contains(p.text("main"), text) {
			p.t.Errorf("the page says %q", text)
		}
	}
}

func needLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux measures")
	}
}
