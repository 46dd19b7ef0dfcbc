package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/systems"
)

func buyOrRent() Request {
	req := question()
	server := hardware.Spec{GPU: "H100 SXM", GPUCount: 8}
	req.Candidates = []Candidate{{Label: "buy", Spec: server, Price: 240000, PowerW: 10000}, {Label: "rent", Spec: server, PricePerHour: 10, Count: 2}}
	req.ElectricityPerKWh, req.PUE, req.IdlePowerShare, req.HostingPerKWMonth, req.SupportShare = new(0.2), 1.5, new(0.3), new(100.0), new(0.1)
	req.AmortisationYears, req.Utilisation = 4, 0.8
	return req
}

func TestTotalCostByHand(t *testing.T) {
	result := run(t, buyOrRent())
	buy, rent := result.Options[0], result.Rentals[0]
	const hours = 4 * 8766
	wantNear(t, "electricity", *buy.ElectricityCost, 10*(0.8+0.2*0.3)*1.5*hours*0.2)
	wantNear(t, "hosting", *buy.HostingCost, 10*100*48)
	wantNear(t, "support", *buy.SupportCost, 24000*4)
	wantNear(t, "the total", *buy.TotalCost, 240000+*buy.ElectricityCost+48000+96000)
	wantNear(t, "48 months", *buy.Cost+48**buy.MonthlyCost, *buy.TotalCost)
	wantNear(t, "the rent", *rent.TotalCost, 2*10*hours*0.8)
	wantNear(t, "a million tokens", *buy.CostPerMillionTokens, (240000/(hours*0.8)+10*0.2)/(20**buy.DecodeTPSPerSequence*3600)*1e6)
	if len(result.Options) != 1 || len(result.Rentals) != 1 || rent.Cost != nil || rent.Instances != 2 || *rent.PricePerHour != 10 || rent.TotalGPUs != 16 {
		t.Errorf("%d rentals, the first of %d GPUs", len(result.Rentals), rent.TotalGPUs)
	}
	month := float64(*result.PaybackMonth)
	if saved := *rent.MonthlyCost - *buy.MonthlyCost; month*saved < 240000 || (month-1)*saved >= 240000 {
		t.Errorf("buying saves %g a month, and has paid for itself in month %g", saved, month)
	}
}

func TestAtTheBreakEvenBuyingAndRentingCostTheSame(t *testing.T) {
	req := buyOrRent()
	req.Utilisation = *run(t, req).BreakEvenUtilisation
	even := run(t, req)
	wantNear(t, "buying", *even.Options[0].TotalCost, *even.Rentals[0].TotalCost)

	req.Candidates[1].PricePerHour = 1
	if cheap := run(t, req); cheap.BreakEvenUtilisation != nil || cheap.PaybackMonth != nil || !strings.HasPrefix(cheap.Recommendation, "Renting costs less") {
		t.Error(cheap.Summary)
	}
}

func TestEveryAssumptionOfCostCanBeChanged(t *testing.T) {
	var given []string
	for _, a := range run(t, buyOrRent()).Assumptions {
		if a.Given {
			given = append(given, a.Field+"="+a.Value)
		}
	}
	wantPhrases(t, strings.Join(given, " "), "amortisation_years=4", "utilisation=0.8", "electricity_per_kwh=0.2", "idle_power_share=0.3",
		"pue=1.5", "hosting_per_kw_month=100", "support_share=0.1")
}

func kindsOf(o Option) (kinds []string) {
	for _, part := range o.Parts {
		kinds = appendNew(kinds, part.PriceKind)
	}
	return kinds
}

func TestTheBuyersPricesWinAndCurrenciesStayApart(t *testing.T) {
	req := question()
	req.GPU, req.PricesCSV, req.ListPrices = "H200 SXM,B200", "name;price\nH200 SXM;20000,00 €", new(true)
	euros := run(t, req)
	o := euros.Options[0]
	if euros.Currency != "EUR" || *o.Cost != 8*20000 || o.Verdict != verdictIncomplete || *o.HostingCost != 0 || len(euros.Rentals) > 0 || euros.Options[1].Cost != nil {
		t.Errorf("dollars are in it: %s", euros.Summary)
	}
	wantPhrases(t, euros.Recommendation, "No system has a whole price", "160,000 EUR", "leaves out: host")

	req.ExchangeRate, req.ListPrices = 0.5, nil
	converted := run(t, req)
	req.PricesCSV, req.ExchangeRate, req.Prices = "", 0, []Price{{"H200 SXM", 40000}, {"DGX H200", 300000}}
	dollars := run(t, req)
	wantNear(t, "the total in euros", *converted.Options[0].TotalCost, *dollars.Options[0].TotalCost/2)
	if o := dollars.Options[0]; *o.Parts[0].UnitPrice != 40000 || !slices.Contains(kindsOf(o), systems.PriceAssumed) || dollars.Options[1].Cost != nil ||
		!finding.Has(dollars.Warnings, "currency_assumed") || !finding.Has(dollars.Warnings, "unknown_price") {
		t.Errorf("%v: %s", o.Parts, dollars.Summary)
	}
}

func TestHostPricesSettleTheSizeOfNodes(t *testing.T) {
	for bigHost, wantBig := range map[float64]bool{2000: true, 90000: false} {
		req := question()
		req.GPU, req.Users = "L40S", 100
		req.Prices = []Price{{"L40S", 7000}, {"host 2", 3000}, {"8-GPU server", bigHost}, {"network", 500}}
		o := best(t, req)
		wantNear(t, o.Label, *o.Cost, float64(o.TotalGPUs)*7000+float64(o.TotalNodes)*(min(3000, bigHost)+500))
		if (o.GPUsPerNode > 2) != wantBig || !slices.Equal(kindsOf(o), []string{systems.PriceYours}) {
			t.Errorf("big hosts at %g: %s", bigHost, o.Label)
		}
	}
}

func TestAHostsPriceBuysThatKindOfHost(t *testing.T) {
	const card = "RTX 6000 Ada"
	for host, inARack := range map[string]bool{"host 8": true, "8-GPU server": true, "host": false} {
		req := question()
		req.GPU, req.Users, req.Prices = card, 1, []Price{{card, 7000}, {host, 9000}}
		o := best(t, req)
		if strings.Contains(o.Label, "4U GPU server") != inARack || (*o.HostingCost > 0) != inARack || *o.Cost != float64(o.TotalGPUs)*7000+9000 {
			t.Errorf("with a price for %q: %s at %g, and hosting at %g", host, o.Label, *o.Cost, *o.HostingCost)
		}
	}
}

func TestWhatHasNoPriceIsNeverRecommended(t *testing.T) {
	req := question()
	req.GPU, req.Budget = "H200 NVL,H200 SXM", 100000
	result := run(t, req)
	if !strings.HasPrefix(result.Recommendation, "Nothing with a price") || result.Options[0].Verdict != verdictNoPrice || result.NearMisses[0].Verdict != verdictOverBudget {
		t.Error(result.Summary)
	}
}

func TestTheReportAddsUp(t *testing.T) {
	req := question()
	req.GPU, req.CSVLayout = "L40S", layoutReport
	result := run(t, req)
	sums, total := map[string]float64{}, "Total cost over 3 years"
	for _, line := range result.Table().([]Line) {
		if sums[line.Section] += 0; line.Amount != nil && line.Item != "Total" {
			sums[line.Section] += *line.Amount
		}
	}
	o := result.Options[0]
	wantNear(t, "the parts", sums["What is bought"], *o.Cost)
	if off := sums[total] - *o.TotalCost; off*off > 0.02*0.02 {
		t.Errorf("the lines of the total are off by %g", off)
	}
	for _, section := range []string{"Question", "Answer", "Rent over 3 years", "Assumptions", "Warnings"} {
		if _, there := sums[section]; !there {
			t.Errorf("there is no %s", section)
		}
	}
}
