package driver

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/tokenroof/tokenroof/gpu/internal/kernel"
	"github.com/tokenroof/tokenroof/gpu/internal/native"
)

// hipRTCBeside is the path of the compiler of the runtime's own release.
func hipRTCBeside(runtime string) string {
	return strings.Replace(runtime, "libamdhip64", "libhiprtc", 1)
}

// compile makes a code object with the hipRTC library at path. The calls follow
// hiprtc.h of ROCm 6.2.2 and 7, where the runtime no longer has them.
func compile(path string, m kernel.Module, target string, family kernel.Target) (code []byte, err error) {
	lib, err := native.Open(path)
	if err != nil {
		return nil, err
	}
	lib.Describe = lib.Describer("hiprtcGetErrorString")

	var program uintptr
	err = lib.Call("hiprtcCreateProgram", uintptr(unsafe.Pointer(&program)),
		uintptr(unsafe.Pointer(native.CString(m.Source(family)))), uintptr(unsafe.Pointer(native.CString(string(m)+".cu"))), 0, 0, 0)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, lib.Call("hiprtcDestroyProgram", uintptr(unsafe.Pointer(&program)))) }()

	var options []*byte
	for _, option := range append(m.Options(family), "--offload-arch="+target) {
		options = append(options, native.CString(option))
	}
	err = lib.Call("hiprtcCompileProgram", program, uintptr(len(options)), uintptr(unsafe.Pointer(&options[0])))
	if err != nil {
		log, logErr := fetch(lib, program, "hiprtcGetProgramLogSize", "hiprtcGetProgramLog")
		return nil, errors.Join(fmt.Errorf("compiling %s for %s: %w: %.1000s", m, target, err, native.Text(log)), logErr)
	}
	return fetch(lib, program, "hiprtcGetCodeSize", "hiprtcGetCode")
}

func fetch(lib *native.Library, program uintptr, getSize, get string) ([]byte, error) {
	var size uintptr
	if err := lib.Call(getSize, program, uintptr(unsafe.Pointer(&size))); err != nil {
		return nil, err
	}
	buffer := make([]byte, size+1)
	return buffer, lib.Call(get, program, uintptr(unsafe.Pointer(&buffer[0])))
}
