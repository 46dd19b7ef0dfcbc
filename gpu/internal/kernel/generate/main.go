// Generate compiles the kernels to the PTX that the binary embeds. It needs clang-22.
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
)

// versions are those of CUDA 10.0, 11.4 and 12.0, the oldest that have each target's instructions.
var versions = map[kernel.Target]int{kernel.SM61: 63, kernel.SM80: 74, kernel.SM90: 80}

func main() {
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for target := range versions {
		for _, module := range kernel.Modules() {
			group.Go(func() error { return update(module, target) })
		}
	}
	if err := group.Wait(); err != nil {
		log.Fatal(err)
	}
}

// update leaves a file with the same text alone, since another release of Go may compress it differently.
func update(module kernel.Module, target kernel.Target) error {
	ptx, err := compile(module, target)
	if old, _ := module.PTX(target); err != nil || bytes.Equal(old, ptx) {
		return err
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err = writer.Write(ptx)
	return errors.Join(err, writer.Close(), os.WriteFile(module.PTXPath(target), packed.Bytes(), 0o644))
}

// Comments name the compiler's build, and with the padding are a third of the text.
var (
	comments = regexp.MustCompile(`//.*`)
	padding  = regexp.MustCompile(`[ \t]+`)
	margins  = regexp.MustCompile(`\s*\n\s*`)
)

func compile(module kernel.Module, target kernel.Target) ([]byte, error) {
	cmd := exec.Command("clang-22", append(module.Options(target),
		"-x", "cuda", "--cuda-device-only", "-nocudainc", "-nocudalib",
		"--cuda-path="+os.DevNull, // an installed toolkit would raise the PTX version
		fmt.Sprint("--cuda-gpu-arch=sm_", target.SM), fmt.Sprint("--cuda-feature=+ptx", versions[target]), "-S", "-o", "-", "-")...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(module.Source(target)), os.Stderr
	ptx, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("compiling %s for sm_%d: %w", module, target.SM, err)
	}
	ptx = padding.ReplaceAll(comments.ReplaceAll(ptx, nil), []byte(" "))
	return append([]byte(module.Stamp(target)), margins.ReplaceAll(ptx, []byte("\n"))...), nil
}
