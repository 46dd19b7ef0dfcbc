package gpu

import (
	"sync"

	"github.com/tokenroof/tokenroof/gpu/internal/driver"
	"github.com/tokenroof/tokenroof/gpu/internal/smi"
)

// backend is one vendor's libraries.
type backend struct {
	name      string
	install   string // what provides the libraries
	variables string // that hide devices; the libraries apply them
	api       func() (*driver.API, error)
	manager   func() (smi.Report, error)
}

var backends = []*backend{
	{"cuda", "NVIDIA's driver, release 470 or later", "CUDA_VISIBLE_DEVICES", sync.OnceValues(driver.CUDA), smi.NVML},
	{"hip", "ROCm's HIP runtime with hipRTC, release 5.7 or later", "HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES", sync.OnceValues(driver.HIP), smi.AMDSMI},
}
