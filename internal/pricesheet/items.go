package pricesheet

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tokenroof/tokenroof/internal/hardware"
)

// The parts that are not in the catalog. A host is "host N", for up to N GPUs.
const (
	Host    = "host"
	Memory  = "memory"  // one GiB
	Network = "network" // of one node
)

const maxHostGPUs = 8

// An item is what a row's text offers.
type item struct {
	part    string
	units   float64 // the parts or GiB that the text counts; 0 for one
	fault   string  // why there is no part
	choices []string

	catalogued, ambiguous bool
	generic               bool // named by a bare word, such as memory
	perModule, oldMemory  bool
}

func (i item) perGiB() bool { return i.part == Memory && !i.perModule }

var (
	hostName     = regexp.MustCompile(`^(?:(?:host|node|server|chassis)(?:for|with)?(?:(\d)x?(?:gpus?)?)?|(\d)x?gpu(?:host|node|server|chassis))$`)
	notAWord     = regexp.MustCompile(`[^a-z0-9]`)
	genericNames = map[string]string{
		"memory": Memory, "memorypergib": Memory, "memorygib": Memory, "ram": Memory, "rampergb": Memory,
		"network": Network, "networkpernode": Network,
		"infiniband": hardware.LinkInfiniBand, "roce": hardware.LinkRoCE, "ethernet": hardware.LinkEthernet,
	}
)

// GenericPart returns the part that a name such as "8-GPU server" or "RAM" stands for, or "".
func GenericPart(name string) string {
	word := notAWord.ReplaceAllString(strings.ToLower(name), "")
	if match := hostName.FindStringSubmatch(word); match != nil {
		return Host + " " + cmp.Or(match[1], match[2], strconv.Itoa(maxHostGPUs))
	}
	return genericNames[word]
}

// StatedHostGPUs returns how many GPUs a part such as "host 8" holds. It is 0
// for other parts, and where a bare word such as "host" was written.
func StatedHostGPUs(part, written string) int {
	count, isHost := strings.CutPrefix(part, Host+" ")
	if !isHost || GenericPart(written) == part && !strings.ContainsAny(written, "0123456789") {
		return 0
	}
	gpus, _ := strconv.Atoi(count)
	return gpus
}

var (
	leadingCount  = regexp.MustCompile(`^(?:(?:bundle|kit|set|lot|nvidia|amd|intel):? )?(\d{1,3}) ?(?:[x×*] ?|pcs?\.? |units? (?:of )?)`)
	laterCount    = regexp.MustCompile(`(?:[ (][x×] ?(\d{1,3})\)?$|\((\d{1,3}) ?[x×]\)|\b(\d{1,3})[ -]?(?:pack|pcs|pieces|units|cards)\b|\b(?:pack|set|bundle|lot|box|kit|tray) of (\d{1,3})\b|\bqty:? ?(\d{1,3})\b)`)
	pcieLanes     = regexp.MustCompile(`(pci-?e|pci express|gen ?\d)[ \d.]*(gen ?\d )?x ?\d+`)
	pairWord      = regexp.MustCompile(`^(pair of|two) `)
	purpose       = regexp.MustCompile(`\b(for|für|fits|supports?|compatible|up to|ready for)\b `)
	afterTheHead  = regexp.MustCompile(`,| with | w/| incl| inkl| mit | \+ |\(`)
	editionWords  = regexp.MustCompile(`(server|workstation|desktop) (edition|gpu|graphics|card|processor|cpu|memory|ram|adapter|nic)|(blackwell|max-q) (server|workstation)|system memory`)
	memoryWords   = anyWord(`ddr\d|[a-z]{0,2}dimms?|ram|memory|arbeitsspeicher`)
	memorySize    = regexp.MustCompile(`(?:\b(\d{1,2}) ?[x×] ?|\b)(\d{1,4}(?:\.\d)?) ?([gt])i?b\b`)
	perGiBWords   = regexp.MustCompile(`(per |/ ?)gi?b\b`)
	oldMemory     = regexp.MustCompile(`ddr[234]`)
	nicWords      = anyWord(`nics?|supernic|hca|connectx\S*|bluefield\S*|(network|ethernet|infiniband|\d+ ?gbe) (interface )?(card|adapter)|netzwerkkarte`)
	ethernetWords = regexp.MustCompile(`ethernet|gbe\b`)
	gpuBays       = regexp.MustCompile(`\b(\d{1,2}) ?[-x×]? ?(?:(?:double|dual)[- ](?:wid\w+|slot) |pcie |dw )?gpus?\b`)
	systemWords   = anyWord(`servers?|superserver|chassis|barebones?|workstation|node|host|system|pc|desktop|blade|dgx|hgx|nvl72|poweredge|proliant|thinksystem|thinkstation|precision|sys-\w+|\d{1,2}u`)
	// A server's description goes on to list its supplies and disks.
	fittedServer = regexp.MustCompile(`gpu (server|system|barebone|chassis).*\b\d+ ?x .*(psu|power supply|ssd|nvme|hdd).?$`)
	extraWords   = anyWord(`warranty|support|service|subscription|licen[cs]es?|software|install\w*|training|shipping|freight|delivery|discount|vat|tax|deposit|garantie|versand|` +
		`rent|rental|lease|hourly|monthly|per (hour|month)|cloud|instance|cables?|kabel|dac|transceivers?|bridge|riser|bracket|rails?|(water ?)?block|waterblock|backplate|cooler|heatsink|shroud|` +
		`psu|power (supply|adapter|cord)|pdu|ups|ssd|nvme|hdd|flash|switch|motherboard|mainboard|enclosure|(fan|upgrade|enablement|mounting) kit`)
)

// identify reads a supplier's wording. It gives no part where a wrong one could
// set a wrong price: for a system with its GPUs, or a cable that names its card.
func identify(text string) item {
	if part := GenericPart(text); part != "" {
		return item{part: part, generic: true}
	}
	text = pcieLanes.ReplaceAllString(strings.ToLower(text), "pcie")
	uncounted, count := cutCount(text)
	if part := GenericPart(uncounted); part != "" && part != Memory && !strings.HasPrefix(text[len(text)-len(uncounted):], "gpu") {
		return item{part: part, units: count}
	}
	subject := uncounted
	if at := purpose.FindStringIndex(subject); at != nil && at[0] > 0 {
		subject = subject[:at[0]]
	}
	head := afterTheHead.Split(editionWords.ReplaceAllString(subject, " "), 2)[0]
	isSystem, extra := systemWords.MatchString(head), extraWords.FindStringIndex(head)
	found := findInCatalog(subject)
	switch {
	case extra != nil && !fittedServer.MatchString(head[:extra[1]]) && !found.wholeMachine(head[:extra[0]]):
		return item{fault: "it is an accessory or a service, which a plan does not price", units: count, choices: found.parts}
	case isSystem && !found.unified || found.several:
		return identifySystem(text, found)
	case len(found.parts) == 1:
		return item{part: found.parts[0], units: count, catalogued: true}
	case len(found.parts) > 1:
		return item{fault: "it is ambiguous; choose one of: " + strings.Join(found.parts, ", "), units: count, choices: found.parts, ambiguous: true}
	case nicWords.MatchString(subject):
		return item{part: networkKind(subject), units: count}
	case memoryWords.MatchString(subject):
		return identifyMemory(text, count)
	}
	return item{fault: "it matches no GPU or CPU of the catalog, nor a host, memory or a network card", units: count}
}

// cutCount takes the 8 off "8x H200" and "H200 (pack of 8)". It is 0 where the text has none.
func cutCount(text string) (rest string, count float64) {
	if rest = pairWord.ReplaceAllString(text, ""); rest != text {
		return rest, 2
	}
	if cpu, isDual := strings.CutPrefix(text, "dual "); isDual && cpuBrand.MatchString(cpu) {
		return cpu, 2
	}
	for _, pattern := range []*regexp.Regexp{leadingCount, laterCount} {
		if match := pattern.FindStringSubmatch(text); match != nil {
			count, _ = strconv.ParseFloat(cmp.Or(match[1:]...), 64)
			return strings.TrimSpace(strings.Replace(text, match[0], " ", 1)), count
		}
	}
	return text, 0
}

func identifySystem(text string, found catalogMatch) item {
	bays := gpuBays.FindStringSubmatch(text)
	switch {
	case found.hasGPU && bays != nil && strings.Contains(text, "baseboard") && len(found.parts) == 1:
		count, _ := strconv.ParseFloat(bays[1], 64)
		return item{part: found.parts[0], units: count, catalogued: true}
	case found.hasGPU && !emptyBays.MatchString(text), found.several && bays == nil:
		return item{fault: "it is a whole system or several parts at one price; give a system as a candidate"}
	case bays == nil:
		return item{fault: `it is a host that does not say how many GPUs it holds; call it "host 4" for four`, choices: []string{"host 1", "host 2", "host 4", "host 8"}}
	}
	gpus, _ := strconv.Atoi(bays[1])
	host := item{part: fmt.Sprintf("%s %d", Host, min(gpus, maxHostGPUs))}
	if at := leadingCount.FindStringIndex(text); at != nil && at[1] <= strings.Index(text, bays[0]) {
		_, host.units = cutCount(text)
	}
	return host
}

var emptyBays = anyWord(`barebones?|(no|without|excl\w*\.?) gpus?|gpus? not included`)

// identifyMemory prices a module or a kit by the GiB.
func identifyMemory(text string, count float64) item {
	found := item{part: Memory, oldMemory: oldMemory.MatchString(text)}
	if perGiBWords.MatchString(text) {
		return found
	}
	// "128GB (2x64GB)" gives its size twice.
	for _, size := range memorySize.FindAllStringSubmatch(text, -1) {
		gib, _ := strconv.ParseFloat(size[2], 64)
		modules, err := strconv.ParseFloat(size[1], 64)
		if err != nil {
			modules = 1
		}
		if size[3] == "t" {
			gib *= 1024
		}
		if found.units == 0 && size[1] == "" {
			modules = max(1, count)
		}
		found.units, found.perModule = max(found.units, modules*gib), true
	}
	if found.units == 0 {
		return item{fault: `it is memory of no stated size; call it "64GB DDR5", or "memory" for one GiB`}
	}
	return found
}

func networkKind(text string) string {
	switch infiniBand, ethernet := strings.Contains(text, "infiniband"), ethernetWords.MatchString(text); {
	case infiniBand && !ethernet:
		return hardware.LinkInfiniBand
	case ethernet && !infiniBand && !strings.Contains(text, "connectx") && !strings.Contains(text, "roce"):
		return hardware.LinkEthernet
	}
	return Network
}
