package smi

import (
	"errors"
	"unsafe"

	"github.com/tokenroof/tokenroof/gpu/internal/native"
)

// Names and arguments follow amdsmi.h of ROCm 6.0.0, 6.2.2 and 7 (library 26).
// Structs change size between releases, so the two that are read get ample room.
const (
	amdInitGPUs      = 1 << 1
	amdVRAM          = 0
	amdSensorEdge    = 0
	amdSensorHotspot = 1 // all that an MI300 has
	amdCurrentValue  = 0
	amdUnknownWatts  = 0xffff // or more
)

type amdStruct [256]uint32

var amdLinkKinds = map[uint32]string{1: "pcie", 2: "xgmi"}

type amdDevice struct {
	lib    *native.Library
	handle uintptr
}

// AMDSMI reads AMD's library. Beside an error it may return the cards that did answer.
func AMDSMI() (report Report, err error) {
	lib, err := native.Open(native.ROCmPaths("libamd_smi.so", 27, 26, 25, 24, 23)...)
	if err != nil {
		return report, err
	}
	lib.Describe = lib.OutDescriber("amdsmi_status_code_to_string")
	if err := lib.Call("amdsmi_init", amdInitGPUs); err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, lib.Call("amdsmi_shut_down")) }()

	sockets, err := amdHandles(func(count *uint32, into *uintptr) error {
		return lib.Call("amdsmi_get_socket_handles", uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(into)))
	})
	var devices []amdDevice
	for _, socket := range sockets {
		handles, listErr := amdHandles(func(count *uint32, into *uintptr) error {
			return lib.Call("amdsmi_get_processor_handles", socket, uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(into)))
		})
		err = errors.Join(err, listErr)
		for _, handle := range handles {
			d := amdDevice{lib, handle}
			devices, report.Cards = append(devices, d), append(report.Cards, d.card())
		}
	}
	report.Links = linksOf(len(devices), func(from, to int) Link { return devices[from].link(devices[to]) })
	return report, err
}

// amdHandles asks for the length of a list and then for the list.
func amdHandles(list func(count *uint32, into *uintptr) error) ([]uintptr, error) {
	var count uint32
	if err := list(&count, nil); err != nil || count == 0 {
		return nil, err
	}
	handles := make([]uintptr, count)
	if err := list(&count, &handles[0]); err != nil {
		return nil, err
	}
	return handles[:min(int(count), len(handles))], nil
}

func (d amdDevice) card() Card {
	card := Card{
		PowerW:           d.watts(),
		ComputePartition: d.text("amdsmi_get_gpu_compute_partition"),
		MemoryPartition:  d.text("amdsmi_get_gpu_memory_partition"),
	}
	var id uint64 // bits 28 to 31 number the partition
	if d.lib.Call("amdsmi_get_gpu_bdf_id", d.handle, uintptr(unsafe.Pointer(&id))) == nil {
		card.PCIAddress = pciAddress(id>>32, id>>8&0xff, id>>3&0x1f, id&7)
	}
	var total, used int64
	if d.lib.Call("amdsmi_get_gpu_memory_total", d.handle, amdVRAM, uintptr(unsafe.Pointer(&total))) == nil &&
		d.lib.Call("amdsmi_get_gpu_memory_usage", d.handle, amdVRAM, uintptr(unsafe.Pointer(&used))) == nil {
		card.FreeBytes = new(max(total-used, 0))
	}
	for _, sensor := range []uintptr{amdSensorEdge, amdSensorHotspot} {
		var celsius int64
		if d.lib.Call("amdsmi_get_temp_metric", d.handle, sensor, amdCurrentValue, uintptr(unsafe.Pointer(&celsius))) == nil && celsius > 0 {
			card.TemperatureC = new(float64(celsius))
			break
		}
	}
	return card
}

func (d amdDevice) watts() *float64 {
	var version, info amdStruct
	if d.lib.Call("amdsmi_get_lib_version", uintptr(unsafe.Pointer(&version))) != nil ||
		d.lib.Call("amdsmi_get_power_info", d.handle, uintptr(unsafe.Pointer(&info))) != nil {
		return nil
	}
	return amdWatts(&version, &info)
}

// amdWatts is the current power, which MI300 gives, or else the average, which the others do.
func amdWatts(version, info *amdStruct) *float64 {
	currentThenAverage := info[:2]
	// ROCm 6.4 put a 64-bit field in front. Library 25.1 is still that of ROCm 6.3.3.
	if version[0] > 25 || version[0] == 25 && version[1] > 1 {
		currentThenAverage = info[2:4]
	}
	for _, watts := range currentThenAverage {
		if watts > 0 && watts < amdUnknownWatts {
			return new(float64(watts))
		}
	}
	return nil
}

func (d amdDevice) text(function string) string {
	var buffer [64]byte
	if d.lib.Call(function, d.handle, uintptr(unsafe.Pointer(&buffer)), uintptr(len(buffer))) != nil {
		return ""
	}
	return native.Text(buffer[:])
}

func (d amdDevice) link(to amdDevice) Link {
	var hops uint64
	var kind uint32
	if d.lib.Call("amdsmi_topo_get_link_type", d.handle, to.handle, uintptr(unsafe.Pointer(&hops)), uintptr(unsafe.Pointer(&kind))) != nil {
		return Link{}
	}
	return Link{Kind: amdLinkKinds[kind]}
}
