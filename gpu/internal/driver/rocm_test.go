package driver

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
	"github.com/tokenroof/tokenroof/gpu/internal/native"
)

var loadOnce = sync.OnceValues(HIP)

// realHIP loads AMD's own runtime, which needs no GPU to start or to compile.
func realHIP(t *testing.T) *API {
	t.Helper()
	root := os.Getenv("TOKENROOF_TEST_ROCM")
	if root == "" {
		if os.Getenv("TOKENROOF_REQUIRE_TOOLS") != "" {
			t.Fatal("TOKENROOF_TEST_ROCM is unset")
		}
		t.Skip("TOKENROOF_TEST_ROCM does not name a ROCm installation")
	}
	t.Setenv("ROCM_PATH", root)
	api, err := loadOnce()
	if err != nil {
		t.Fatal(err)
	}
	return api
}

func TestRealHIPHasEveryFunction(t *testing.T) {
	api := realHIP(t)
	names := []string{"hipRuntimeGetVersion", "hipGetDeviceProperties", "hipModuleLoadData"}
	for _, table := range []any{hipFunctions, hipGraphs} {
		for _, name := range reflect.ValueOf(table).Fields() {
			names = append(names, name.String())
		}
	}
	for _, name := range names {
		if !api.lib.Has(name) {
			t.Errorf("%s has no %s", api.lib.Path, name)
		}
	}
	if version, err := api.vendor.version(); api.StandIn || err != nil || strings.HasPrefix(version, "HIP 0") {
		t.Errorf("version %q, stand-in %v: %v", version, api.StandIn, err)
	}
	_, err := api.Properties(api.Devices)
	var status *native.Error
	if !errors.As(err, &status) || status.Text == "" {
		t.Errorf("a device past the last gave %v", err)
	}
}

func TestRealHIPRTCCompilesEveryModule(t *testing.T) {
	path := hipRTCBeside(realHIP(t).lib.Path)
	targets := []struct {
		name string
		warp int
	}{{"gfx906:sramecc+:xnack-", 64}, {"gfx908:sramecc+:xnack-", 64}, {"gfx90a:sramecc+:xnack-", 64}, {"gfx942:sramecc+:xnack-", 64},
		{"gfx1010:xnack-", 32}, {"gfx1030", 32}, {"gfx1100", 32}, {"gfx1201", 32}}
	// Targets take the modules in turn. The kernel package compiles all for each.
	for i, m := range kernel.Modules() {
		target := targets[(i+3)%len(targets)]
		code, err := compile(path, m, target.name, kernel.AMD(strings.Split(target.name, ":")[0], target.warp))
		if err != nil {
			t.Fatal(err)
		}
		object, err := elf.NewFile(bytes.NewReader(code))
		if err != nil {
			t.Fatal(err)
		}
		want := cmp.Or(map[kernel.Module]string{kernel.Stream: "stream_triad", kernel.Step: "attention"}[m], "gemv_batch_"+string(m))
		symbols, err := object.DynamicSymbols()
		if err != nil || !slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == want }) {
			t.Errorf("the code for %s lacks %s (%v)", target.name, want, err)
		}
		if !bytes.Contains(code, []byte("amdhsa--"+target.name)) {
			t.Errorf("%s was not compiled for %s", m, target.name)
		}
	}
	if _, err := compile(path, "NoSuchFormat", "gfx906", kernel.AMD("gfx906", 64)); err == nil || !strings.Contains(err.Error(), "error: ") {
		t.Errorf("want the compiler's log, got %v", err)
	}
}
