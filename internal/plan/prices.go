package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenroof/tokenroof/internal/fault"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/money"
	"github.com/tokenroof/tokenroof/internal/pricesheet"
	"github.com/tokenroof/tokenroof/internal/systems"
)

const (
	dollars = "USD"
	// fromRequest is the source of the buyer's own prices.
	fromRequest = "the request"
)

func ownPrice(amount float64) systems.Price {
	return systems.Price{Amount: amount, Kind: systems.PriceYours, Source: fromRequest}
}

func (p *planner) readPrices() error {
	sheet, err := pricesheet.Read(p.Input)
	if err != nil {
		return err
	}
	p.out.PriceRows, p.out.Warnings = sheet.Rows, append(p.out.Warnings, sheet.Warnings...)
	p.book.Own = map[string]systems.Price{}
	var unknown []string
	for i, price := range p.Prices {
		known, err := p.addPrice(fmt.Sprintf("prices[%d]", i), price)
		if err != nil {
			return err
		}
		if !known {
			unknown = append(unknown, fmt.Sprintf("%q", price.Name))
		}
	}
	if unknown != nil {
		p.warn("unknown_price", "These prices match no single GPU or CPU of the catalog, nor host, memory or network, and are not used: %s.", firstOf(unknown))
	}
	for _, row := range sheet.Used() {
		// A price in the list wins over the sheet's.
		if _, given := p.book.Own[row.Part]; !given {
			price := ownPrice(*row.UnitPrice)
			price.HostGPUs = pricesheet.StatedHostGPUs(row.Part, row.Text)
			price.Source = strings.TrimSuffix("your sheet, "+row.Cell+", "+row.Supplier, ", ")
			p.book.Own[row.Part] = price
		}
	}
	hasOwn := len(sheet.Rows)+len(p.Prices) > 0
	p.book.OwnMainParts = !*cmp.Or(p.ListPrices, new(!hasOwn))
	return p.chooseCurrency(sheet.Currency, hasOwn)
}

// chooseCurrency settles whether the built-in prices, which are in dollars, may be used.
func (p *planner) chooseCurrency(ofSheet string, hasOwn bool) error {
	asked, known := money.Currency(p.Currency)
	if !known {
		return fault.Invalid("currency", "%.20q is not known; give a code such as USD or EUR", p.Currency)
	}
	currency, same := money.Common(asked, ofSheet)
	if !same {
		return fault.Invalid("currency", "is %s, but the sheet is in %s; leave it out, or convert the sheet", asked, ofSheet)
	}
	if p.Currency = currency; currency == "" || currency == "$" {
		p.Currency = dollars
	}
	perDollar := p.ExchangeRate
	switch {
	case p.Currency == dollars && perDollar != 0 && perDollar != 1:
		return fault.Invalid("exchange_rate", "it converts US dollars to another currency; name that in currency")
	case p.Currency == dollars:
		perDollar = 1
	case perDollar == 0:
		p.warn("list_prices_unused", "The plan is in %s and the built-in prices are in US dollars, so it uses none of them: no parts, "+
			"no rentals and no hosting. Give exchange_rate, in %[1]s for one dollar, to fill the gaps.", p.Currency)
	}
	if p.ListPrices == nil || *p.ListPrices {
		p.book.PerDollar = perDollar
	}
	if currency == "" && hasOwn && p.book.PerDollar > 0 {
		p.warn("currency_assumed", "Your prices name no currency, so they are taken as US dollars and built-in prices fill in the lesser parts. Set currency if they are not.")
	}
	p.ElectricityPerKWh = cmp.Or(p.ElectricityPerKWh, new(defaultElectricityPerKWh*cmp.Or(perDollar, 1)))
	p.HostingPerKWMonth = cmp.Or(p.HostingPerKWMonth, new(defaultHostingUSD*perDollar))
	return nil
}

// addPrice files a price under its canonical name, and reports whether it has one.
func (p *planner) addPrice(field string, price Price) (known bool, err error) {
	if len(price.Name) > maxLabelBytes {
		return false, fault.Invalid(field, "the name is longer than %d bytes; give just the part's name", maxLabelBytes)
	}
	if err := checkBounds(bound{field, price.Price, 1e-4, maxMoney}); err != nil {
		return false, err
	}
	name := pricesheet.GenericPart(price.Name)
	if name == "" {
		// A part priced at 0 is probably an empty cell. A host priced at 0 is one that the buyer already owns.
		if name, err = partName(field, price.Name); name == "" || price.Price == 0 {
			return name != "", err
		}
	}
	if old, twice := p.book.Own[name]; twice && old.Amount != price.Price {
		return false, fault.Invalid(field, "%s has two prices, %g and %g; keep one", name, old.Amount, price.Price)
	}
	own := ownPrice(price.Price)
	own.HostGPUs = pricesheet.StatedHostGPUs(name, price.Name)
	p.book.Own[name] = own
	return true, nil
}

func partName(field, written string) (string, error) {
	if d, err := systems.Describe(written); err == nil && d.TotalGPUs > 1 {
		return "", nil // a whole system is a candidate, and its price is not that of one GPU
	}
	switch gpus, cpus := hardware.Matches(written); {
	case len(gpus) == 1:
		return gpus[0], nil
	case len(cpus) == 1:
		return cpus[0], nil
	case len(gpus)+len(cpus) > 0:
		return "", fault.Invalid(field, "%q is ambiguous; write one of: %s", written, strings.Join(slices.Concat(gpus, cpus), ", "))
	}
	return "", nil
}
