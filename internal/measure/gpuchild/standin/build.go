package standin

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tokenroof/tokenroof/internal/testenv"
)

// variants are the compilations of the kernel source.
var variants = [][]string{
	{"-DVARIANT=sm61", "-DWARP=32", "-DNVIDIA=1", "-DCORES=NO_CORES"},
	{"-DVARIANT=sm90", "-DWARP=32", "-DNVIDIA=1", "-DCORES=MMA"},
	{"-DVARIANT=gfx906", "-DWARP=64", "-DNVIDIA=0", "-DCORES=NO_CORES"},
	{"-DVARIANT=gfx908", "-DWARP=64", "-DNVIDIA=0", "-DCORES=CDNA1"},
	{"-DVARIANT=gfx942", "-DWARP=64", "-DNVIDIA=0", "-DCORES=CDNA3"},
	{"-DVARIANT=gfx1100", "-DWARP=32", "-DNVIDIA=0", "-DCORES=NO_CORES"},
}

// build returns one library that has the functions of all five. It is kept in
// the user's cache under the hash of its sources, for other packages' tests.
func build(t testing.TB) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("GPUs are measured on Linux only")
	}
	compiler := testenv.Tool(t, "c++")
	if machine := run(t, compiler, "-dumpmachine"); strings.HasPrefix(machine, "x86_64") != (runtime.GOARCH == "amd64") {
		t.Skipf("c++ compiles for %s, so this test must be running in an emulator", machine)
	}
	root := filepath.Dir(run(t, testenv.Tool(t, "go"), "env", "GOMOD"))
	kernelDir := filepath.Join(root, "gpu", "internal", "kernel", "src")
	sourceDir := filepath.Join(root, "internal", "measure", "gpuchild", "standin", "library")
	sources, err := filepath.Glob(filepath.Join(sourceDir, "*"))
	check(t, err)
	kernels, err := filepath.Glob(filepath.Join(kernelDir, "*"))
	check(t, err)
	hash := sha256.New()
	for _, path := range slices.Concat(sources, kernels, []string{filepath.Join(sourceDir, "..", "build.go")}) {
		text, err := os.ReadFile(path)
		check(t, err)
		hash.Write(text)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = t.TempDir()
	}
	library := filepath.Join(cache, "tokenroof-tests", fmt.Sprintf("standin-%x.so", hash.Sum(nil)[:8]))
	if _, err := os.Stat(library); err == nil {
		return library
	}

	check(t, os.MkdirAll(filepath.Dir(library), 0o755))
	work, err := os.MkdirTemp(filepath.Dir(library), "build")
	check(t, err)
	defer os.RemoveAll(work)
	flags := []string{"-std=c++17", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing", "-I", kernelDir}
	linked := filepath.Join(work, "standin.so")
	link := append([]string{"-shared", "-o", linked}, flags...)
	for i, variant := range variants {
		object := filepath.Join(work, fmt.Sprint(i, ".o"))
		run(t, compiler, slices.Concat(flags, variant, []string{"-O1", "-c", filepath.Join(sourceDir, "kernels.cpp"), "-o", object})...)
		link = append(link, object)
	}
	for _, path := range sources {
		if filepath.Ext(path) == ".cpp" && filepath.Base(path) != "kernels.cpp" {
			link = append(link, path)
		}
	}
	run(t, compiler, link...)
	check(t, os.Rename(linked, library)) // whole or not at all, as other tests may be looking
	return library
}

func run(t testing.TB, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, stderr.String())
	}
	return strings.TrimSpace(string(out))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
