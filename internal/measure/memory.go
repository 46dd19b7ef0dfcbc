package measure

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/tokenroof/tokenroof/gpu"
	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/internal/measure/placement"
)

const (
	mib = 1 << 20

	// The default working set is a multiple of the last-level cache, so that
	// the cache serves next to none of it. Below minCacheMultiple it serves
	// enough to flatter the rate.
	defaultCacheMultiple = 4
	minCacheMultiple     = 2
	minDefaultWorkingSet = 512 * mib

	// A measurement leaves the larger of these free, for the machine's real work.
	reserveBytes = 128 * mib
	reserveShare = 0.1
)

// room is the largest allocation that a placement may make, and what sets it.
type room struct {
	bytes int64
	free  int64
	where string
}

func spare(free int64) int64 {
	return max(0, free-max(reserveBytes, int64(reserveShare*float64(free))))
}

// room counts as free what the running measurement holds, which it will have
// given back by the time that another runs.
func (m *Measurer) room(place placement.Placement) (room, error) {
	free, err := m.host.freeMemory()
	if err != nil {
		return room{}, fmt.Errorf("find the free memory: %w", err)
	}
	held := m.allocated.Load()
	least := room{spare(free + held), free, "the host and this process's cgroup have"}
	for _, node := range place.MemoryNodes() {
		free, err := m.host.freeNodeMemory(node)
		if err != nil {
			continue // a kernel without NUMA has no such file
		}
		if bytes := int64(float64(spare(free+held)) / place.MemoryShares[node]); bytes < least.bytes {
			least = room{bytes, free, fmt.Sprintf("NUMA node %d has", node)}
		}
	}
	return least, nil
}

// fit refuses an allocation that the placement has no room for.
func (m *Measurer) fit(place placement.Placement, need int64, field string) error {
	r, err := m.room(place)
	if err != nil {
		return err
	}
	return r.take(need, field)
}

func (r room) take(need int64, field string) error {
	if need <= r.bytes {
		return nil
	}
	remedy := "free some memory"
	if most := r.bytes / mib * 9 / 10; most > 0 { // padding and repacking take some of the rest
		remedy = fmt.Sprintf("keep it within %d MiB, or free some memory", most)
	}
	return fault.Impossible(field, "the measurement needs %s, but %s %s free, of which some must stay so; %s",
		humanize.IBytes(uint64(need)), r.where, humanize.IBytes(uint64(max(r.free, 0))), remedy)
}

// defaultWorkingSet gives way to a shortage of memory for as long as the
// result still describes memory and not the cache.
func (m *Measurer) defaultWorkingSet(place placement.Placement) (int64, error) {
	r, err := m.room(place)
	wanted := max(defaultCacheMultiple*place.CacheBytes, minDefaultWorkingSet)
	least := max(minCacheMultiple*place.CacheBytes, minDefaultWorkingSet/8)
	return max(least, min(wanted, r.bytes*3/4/mib*mib)), err
}

// gpuRoom sets aside what the driver takes for a process. Beside a loaded model
// it leaves half of the rest, since an engine's buffers grow with its requests.
func (m *Measurer) gpuRoom(g gpu.Info) (room, error) {
	const mostForDriver, driverShare = 1 << 30, 8
	free := g.MemoryBytes
	if g.FreeMemoryBytes != nil {
		free = *g.FreeMemoryBytes
	}
	usable := max(0, free-min(mostForDriver, g.MemoryBytes/driverShare))
	r := room{usable - int64(reserveShare*float64(usable)), free, g.Device + " has"}
	if g.FreeMemoryBytes == nil || inUse(g) {
		r.bytes = usable / 2
	}
	if g.Integrated {
		if host, err := m.room(placement.Placement{}); err != nil || host.bytes < r.bytes {
			return host, err
		}
	}
	return r, nil
}

// gpuRoomNow asks the driver afresh, and refuses a GPU that is too full to be opened.
func (m *Measurer) gpuRoomNow(ctx context.Context, name string) (room, error) {
	inventory, err := m.discover(ctx, 0)
	if err != nil {
		return room{}, err
	}
	g, err := findGPU(inventory, "device", name)
	if err != nil {
		return room{}, err
	}
	r, err := m.gpuRoom(g)
	if err == nil && r.bytes < mib {
		err = fault.Impossible("device", "%s only %s free; stop what fills the memory", r.where, humanize.IBytes(uint64(max(r.free, 0))))
	}
	return r, err
}
