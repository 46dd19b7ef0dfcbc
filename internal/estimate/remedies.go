package estimate

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"

	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/replica"
	"github.com/tokenroof/tokenroof/internal/shard"
)

// smallerQuants are tried from the largest down, as each engine spells them.
var smallerQuants = []string{"8bit", "6bit", "5bit", "4bit", "3bit", "2bit"}

func newRemedy(field, value, message string) Remedy {
	return Remedy{Field: field, Value: value, Message: message}
}

// remedies lists changes of one field that make the request fit. Each is tried.
func (q *query) remedies(r *replica.Replica) []Remedy {
	found := []Remedy{}
	for _, find := range [...]func(*query, *replica.Replica) (Remedy, bool){
		(*query).smallerBatch, (*query).shorterContext, (*query).smallerCache, (*query).smallerQuant, (*query).noDrafter,
		(*query).otherPlacement, (*query).moreGPUs, (*query).moreStages, (*query).moreHostMemory,
	} {
		if remedy, ok := find(q, r); ok {
			found = append(found, remedy)
		}
	}
	if !slices.ContainsFunc(found, q.growsWithinAHost) {
		if remedy, ok := q.moreNodes(r); ok {
			found = append(found, remedy)
		}
	}
	return found
}

// growsWithinAHost reports whether a remedy adds hardware in a way that leaves no call for more nodes.
func (q *query) growsWithinAHost(remedy Remedy) bool {
	if remedy.Field == "gpu_count" {
		count, _ := strconv.Atoi(remedy.Value)
		return count <= q.Machine.GPUs[0].Host.GPUs
	}
	return remedy.Field == "pp" || remedy.Field == "memory_gib"
}

// placeChanged places a changed request anew, and returns nil unless it fits.
func (q *query) placeChanged(change func(*Request)) *replica.Replica {
	req := q.req
	change(&req)
	other, err := resolve(req, q.Model.Model, q.saved)
	if err != nil {
		return nil
	}
	return other.placeIfItFits()
}

func (q *query) placeIfItFits() *replica.Replica {
	if r, err := q.Choose(q.want); err == nil && r.Fits() && r.Objections()&^q.req.excused == 0 {
		return r
	}
	return nil
}

// holdsWorkload reports whether a replica's layout holds a changed workload.
func (q query) holdsWorkload(r *replica.Replica, change func(*Request)) bool {
	change(&q.req)
	if q.resolveWorkload() != nil || q.resolveLoad() != nil {
		return false
	}
	q.want.Placement, q.want.Degrees = r.Plan.Placement, r.Plan.Degrees
	if r.Devices != nil {
		q.want.Devices = r.Devices
	}
	return q.placeIfItFits() != nil
}

func (q *query) smallerBatch(r *replica.Replica) (Remedy, bool) {
	most := int(min(r.MostSequences(), float64(q.Batch)))
	return newRemedy("batch", strconv.Itoa(most), fmt.Sprintf("%d concurrent sequences fit at this context.", most)), most > 0
}

func (q *query) shorterContext(r *replica.Replica) (Remedy, bool) {
	const stride = 256
	field, change := "context", func(r *Request, tokens int) { r.Context = tokens }
	least := max(leastContext, orZero(q.req.Depth), q.PrefillDepth+q.Prompt+q.Output)
	if q.req.Context == 0 {
		field, change, least = "depth", func(r *Request, tokens int) { r.Depth = &tokens }, 0
	}
	fits := func(strides int) bool {
		return q.holdsWorkload(r, func(req *Request) { change(req, least+strides*stride) })
	}
	if least >= q.Context || !fits(0) {
		return Remedy{}, false
	}
	tokens := least + stride*sort.Search((q.Context-least)/stride, func(strides int) bool { return !fits(strides + 1) })
	return newRemedy(field, strconv.Itoa(tokens), fmt.Sprintf("%d tokens a sequence fit.", tokens)), true
}

func (q *query) smallerCache(r *replica.Replica) (Remedy, bool) {
	kv := "fp8"
	if !q.Engine.Server {
		kv = "q8_0"
	}
	return newRemedy("kv_type", kv, "It fits with an 8-bit cache."), q.holdsWorkload(r, func(req *Request) { req.KVType = kv })
}

func (q *query) smallerQuant(*replica.Replica) (Remedy, bool) {
	if q.req.SizeGiB > 0 {
		return Remedy{}, false
	}
	for _, name := range smallerQuants {
		other := *q
		other.req.Quant = name
		if other.resolveModel(q.Model.Model) != nil || other.Model.LoadedBytes >= q.Model.LoadedBytes ||
			other.resolveWorkload() != nil || other.resolveLoad() != nil || other.resolveSpeculation() != nil {
			continue
		}
		if m := other.Model; other.placeIfItFits() != nil {
			return newRemedy("quant", m.Quant, fmt.Sprintf("It fits in %s, at %.1f GiB.", m.Quant, m.WeightBytes/hardware.GiB)), true
		}
	}
	return Remedy{}, false
}

func (q *query) noDrafter(*replica.Replica) (Remedy, bool) {
	return newRemedy("speculation", noSpeculation, "It fits without the drafter."),
		q.Drafter != nil && q.placeChanged(func(req *Request) { req.Speculation = noSpeculation }) != nil
}

func (q *query) otherPlacement(*replica.Replica) (Remedy, bool) {
	other := *q
	switch placement := q.want.Placement; {
	case placement == shard.Partial && q.req.GPULayers != nil:
		other.want.GPULayers = nil
		if r := other.placeIfItFits(); r != nil {
			layers := len(q.Model.Layers) - r.Plan.HostLayers
			return newRemedy("gpu_layers", strconv.Itoa(layers), fmt.Sprintf("%d layers fit on the GPU.", layers)), true
		}
	case placement == shard.CPUMoE && q.req.CPUMoELayers != nil:
		other.want.CPUMoELayers = nil
		if r := other.placeIfItFits(); r != nil {
			r.FillGPUs()
			layers := r.Plan.HostExpertLayers
			return newRemedy("cpu_moe_layers", strconv.Itoa(layers), fmt.Sprintf("It fits with the experts of %d layers on the CPU.", layers)), true
		}
	case placement != "":
		if other.req.Placement = PlacementAuto; other.resolvePlacement() != nil {
			break
		}
		if r := other.placeIfItFits(); r != nil {
			return newRemedy("placement", PlacementAuto, fmt.Sprintf("It fits with placement=%s, which auto then picks.", r.Plan.Placement)), true
		}
	}
	return Remedy{}, false
}

// growsOnGPUs reports whether the request could name more of the GPUs that are short.
func (q *query) growsOnGPUs(r *replica.Replica) bool {
	short, _ := r.Shortage()
	return short > 0 && q.saved == nil && q.req.Devices == "" && q.want.Placement != shard.GPU
}

func (q *query) moreGPUs(r *replica.Replica) (Remedy, bool) {
	const mostInANode = 16
	if !q.growsOnGPUs(r) || q.Machine.GPUs[0].Unified || q.req.TP+q.req.PP > 0 {
		return Remedy{}, false
	}
	short, _ := r.Shortage()
	each := float64(q.Machine.GPUs[0].MemoryBytes) * float64(q.Machine.Nodes)
	for count := len(r.Devices) + int(min(math.Ceil(short/each), mostInANode)); count <= mostInANode; count++ {
		if q.placeChanged(func(req *Request) { req.GPUCount = count }) != nil {
			return newRemedy("gpu_count", strconv.Itoa(count), fmt.Sprintf("It fits on %d such GPUs.", count)), true
		}
	}
	return Remedy{}, false
}

// moreStages is for a request whose degrees say how many GPUs there are.
func (q *query) moreStages(r *replica.Replica) (Remedy, bool) {
	const mostTried = 4
	if !q.growsOnGPUs(r) || q.req.TP+q.req.PP == 0 {
		return Remedy{}, false
	}
	short, _ := r.Shortage()
	least := r.Plan.PP + int(min(math.Ceil(short/float64(q.Machine.GPUs[0].MemoryBytes)/float64(r.Plan.TP)), float64(len(q.Model.Layers))))
	for stages := least; stages < least+mostTried; stages++ {
		if q.placeChanged(func(req *Request) { req.PP = stages }) != nil {
			return newRemedy("pp", strconv.Itoa(stages), fmt.Sprintf("It fits in %d stages, on %d such GPUs.", stages, stages*r.Plan.TP)), true
		}
	}
	return Remedy{}, false
}

func (q *query) moreNodes(r *replica.Replica) (Remedy, bool) {
	const mostTried = 8
	gpus, hosts := r.Shortage()
	var each float64
	for i := range q.Machine.GPUs {
		each += float64(q.Machine.GPUs[i].MemoryBytes)
	}
	if hosts > 0 {
		each += float64(q.Machine.CPU.MemoryBytes)
	}
	if gpus+hosts == 0 || each == 0 || q.want.Placement == shard.GPU {
		return Remedy{}, false
	}
	least := q.Machine.Nodes + int(min(math.Ceil((gpus+hosts)/each), hardware.MaxNodes))
	for nodes := least; nodes < least+mostTried; nodes++ {
		if q.placeChanged(func(req *Request) { req.Nodes = nodes }) != nil {
			return newRemedy("nodes", strconv.Itoa(nodes), fmt.Sprintf("It fits on %d such nodes.", nodes)), true
		}
	}
	return Remedy{}, false
}

func (q *query) moreHostMemory(r *replica.Replica) (Remedy, bool) {
	gpus, hosts := r.Shortage()
	if r.Devices != nil && q.Machine.GPUs[r.Devices[0]].Unified {
		gpus, hosts = 0, gpus
	}
	if gpus > 0 || hosts == 0 {
		return Remedy{}, false
	}
	installed := float64(q.Machine.CPU.MemoryBytes)
	perByte := installed / max(r.HostPool().Capacity, 1)
	gib := math.Ceil((installed + 1.01*perByte*hosts/float64(r.Nodes)) / hardware.GiB)
	sizes := q.Machine.SoldMemoryGiB()
	if sizes == nil {
		sizes = []float64{gib}
	}
	for _, size := range sizes {
		if size*hardware.GiB > installed && q.placeChanged(func(req *Request) { req.MemoryGiB = size }) != nil {
			return newRemedy("memory_gib", strconv.FormatFloat(size, 'f', 0, 64), fmt.Sprintf("It fits in %.0f GiB of memory.", size)), true
		}
	}
	return Remedy{}, false
}
