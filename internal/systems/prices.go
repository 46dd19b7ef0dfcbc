package systems

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/tokenroof/tokenroof/internal/hardware"
)

// The kinds of price, from the firmest to none at all.
const (
	PriceYours   = "yours"
	PriceList    = "list"
	PriceRough   = "rough"
	PriceAssumed = "assumed"
	PriceNone    = "none"
)

// The names of a buyer's prices that are neither GPUs nor CPUs. A host's is followed by the GPUs that it holds.
const (
	Host    = "host"
	Memory  = "memory"
	Network = "network"
)

// MaxHostGPUs is the most that any node holds.
const MaxHostGPUs = 8

// Price is that of one part, with what it rests on.
type Price struct {
	Amount             float64
	Kind, Date, Source string
	// HostGPUs is how many GPUs the buyer says that a host holds, and 0 for a host of any size.
	HostGPUs int
}

// NoPrice marks a part whose price is unknown.
var NoPrice = Price{Kind: PriceNone, Source: "no price is known"}

func assumed(usd float64) Price {
	return Price{Amount: usd, Kind: PriceAssumed, Source: "assumed: a round figure, not a published price"}
}

func published(usd float64, kind, date, note, source string) Price {
	if kind == PriceRough {
		note = "rough: " + note
	}
	return Price{Amount: usd, Kind: kind, Date: date, Source: fmt.Sprintf("%s, %s, %s", note, cmp.Or(date, "undated"), source)}
}

type priceRecord struct {
	Name string  `csv:"name"`
	USD  float64 `csv:"usd,omitempty"`
	Kind string  `csv:"kind"`
	Date string  `csv:"date"`
	// Offered marks a GPU that is searched without being asked for. It may have no price.
	Offered bool   `csv:"offered"`
	Note    string `csv:"note"`
	Source  string `csv:"source"`
}

var priceRecords = table[priceRecord]("prices")

const listNote = "maker's list price"

// builtInPrices are in US dollars. A rack's GPU is listed at the price of the whole rack, and a
// unified-memory part at the price of the whole machine.
var builtInPrices = sync.OnceValue(func() map[string]Price {
	prices := map[string]Price{}
	add := func(name string, list hardware.ListPrice, source string) {
		if list.ListPriceUSD != nil {
			prices[name] = published(*list.ListPriceUSD, PriceList, list.PriceDate, listNote, source)
		}
	}
	for _, row := range hardware.GPUs() {
		add(row.Name, row.ListPrice, row.Source)
	}
	for name, row := range cpusByName() {
		add(name, row.ListPrice, row.Source)
	}
	for _, r := range priceRecords() {
		if r.Kind == PriceAssumed {
			prices[r.Name] = assumed(r.USD)
		} else if r.USD > 0 {
			prices[r.Name] = published(r.USD, r.Kind, r.Date, r.Note, r.Source)
		}
	}
	return prices
})

// OfferedGPUs names the GPUs that a plan tries by default. A card launched before Ada is no longer
// sold at its list price.
var OfferedGPUs = sync.OnceValue(func() (names []string) {
	const oldestLaunch = "2022-09"
	for _, r := range priceRecords() {
		if r.Offered {
			names = append(names, r.Name)
		}
	}
	for _, row := range hardware.GPUs() {
		if row.ListPriceUSD != nil && row.PriceDate >= oldestLaunch && !slices.Contains(names, row.Name) {
			names = append(names, row.Name)
		}
	}
	return names
})

// The CPUs that hold experts beside a card when the buyer names none.
const (
	DesktopCPU = "Intel Core Ultra 5 225F"
	ServerCPU  = "AMD EPYC 9355"
)

// OfferedCPUs names one desktop CPU, and the priced CPUs of the newest server generations.
var OfferedCPUs = sync.OnceValue(func() []string {
	names := []string{DesktopCPU}
	for _, row := range hardware.CPUs() {
		if row.ListPriceUSD != nil && (row.Platform == "turin" || row.Platform == "granite_rapids") {
			names = append(names, row.Name)
		}
	}
	return names
})

// Book prices parts in one currency. The buyer's own prices always win.
type Book struct {
	Own map[string]Price
	// PerDollar converts built-in prices. At 0 there are none, since two currencies are never added.
	PerDollar float64
	// OwnMainParts leaves a GPU, or a CPU that does the work, without a price unless the buyer gives one.
	OwnMainParts bool
}

func cents(amount float64) float64 { return math.Round(amount*100) / 100 }

func (b *Book) convert(p Price) Price {
	if b.PerDollar == 0 || p.Kind == "" {
		return NoPrice
	}
	if b.PerDollar != 1 {
		p.Source += fmt.Sprintf("; %g US dollars at the exchange rate given", p.Amount)
		p.Amount = cents(p.Amount * b.PerDollar)
	}
	return p
}

func (b *Book) price(name string, main bool) Price {
	if own, known := b.Own[name]; known {
		return own
	}
	if main && b.OwnMainParts {
		return NoPrice
	}
	return b.convert(builtInPrices()[name])
}

// PricesMainPart reports whether a GPU, or a CPU that does the work, has a price.
func (b *Book) PricesMainPart(name string) bool { return b.price(name, true).Kind != PriceNone }

var hostNames = func() (names [MaxHostGPUs + 1]string) {
	for gpus := range names {
		names[gpus] = fmt.Sprint(Host, " ", gpus)
	}
	return names
}()

// ownHost returns the cheapest host in the buyer's prices that holds this many GPUs.
func (b *Book) ownHost(gpus int) (cheapest Price, known bool) {
	for _, name := range hostNames[min(gpus, MaxHostGPUs):] {
		if p, priced := b.Own[name]; priced && (!known || p.Amount < cheapest.Amount) {
			cheapest, known = p, true
		}
	}
	return cheapest, known
}

// Housed moves an order's cards into the platform that the buyer's price for
// its hosts stands for, where that has more slots than the order's own.
func (b *Book) Housed(o Order) Order {
	if o.GPU == nil || o.CPU != nil || o.Platform.BuiltIn() {
		return o
	}
	if host, _ := b.ownHost((o.GPUs + o.Nodes - 1) / o.Nodes); host.HostGPUs > o.Platform.Slots {
		o.Platform = nearestPlatform(o.GPU, host.HostGPUs)
	}
	return o
}

func (b *Book) ownNetwork(kind string) (Price, bool) {
	if p, known := b.Own[strings.ToLower(kind)]; known {
		return p, true
	}
	p, known := b.Own[Network]
	return p, known
}
