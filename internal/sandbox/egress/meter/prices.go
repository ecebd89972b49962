package meter

import (
	"cmp"
	_ "embed"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// PricesFile is where users give their own prices, in the data directory.
const PricesFile = "prices.yaml"

// maxPrice keeps a cost finite.
const maxPrice = 1e6

// Table is the content of that file. The zero Table has the built-in prices.
type Table struct {
	Replace bool             `json:"replace,omitempty" doc:"Use none of the built-in prices. Otherwise these are added to them, and win."`
	Models  map[string]Price `json:"models" doc:"By the name that the model's API takes."`
}

// Price is in US dollars for a million tokens.
type Price struct {
	Input          *float64           `json:"input"`
	Output         *float64           `json:"output" doc:"Reasoning included."`
	CacheRead      *float64           `json:"cacheRead,omitempty" doc:"The default is input."`
	CacheWrite     *float64           `json:"cacheWrite,omitempty" doc:"The default is input."`
	CacheWriteHour *float64           `json:"cacheWriteHour,omitempty" doc:"For Anthropic's one-hour cache. The default is twice input."`
	Long           *LongPrice         `json:"long,omitempty" doc:"What a call with a long input costs."`
	Tiers          map[string]float64 `json:"tiers,omitempty" doc:"Factors for the whole call, by the service_tier or speed that its reply names. fast stands for priority too."`
}

// LongPrice is for the whole of a call whose input is long. The prices of the cache grow as that of the input does.
type LongPrice struct {
	Above  int64   `json:"above" doc:"Input tokens."`
	Input  float64 `json:"input"`
	Output float64 `json:"output"`
}

//go:embed prices.yaml
var builtInText []byte

var builtIn = sync.OnceValue(func() Table {
	t, err := ParsePrices(PricesFile, builtInText)
	if err != nil {
		panic(err) // A test reads it.
	}
	return t
})

// ParsePrices reads a prices.yaml. Its error is an input.Problems that carries name.
func ParsePrices(name string, data []byte) (Table, error) {
	var t Table
	file, err := input.Decode(name, data, &t)
	if err != nil {
		return Table{}, err
	}
	var ps input.Problems
	spellings := map[string]string{}
	for _, model := range slices.Sorted(maps.Keys(t.Models)) {
		field := "models." + input.Clip(model)
		t.Models[model].check(&ps, field)
		if other, taken := spellings[canonical(model)]; taken {
			ps.Add(field, "names the same model as %q; remove one", input.Clip(other))
		}
		spellings[canonical(model)] = model
	}
	return t, file.Locate(ps)
}

func (p Price) check(ps *input.Problems, field string) {
	if p.Input == nil || p.Output == nil {
		ps.Add(field, "needs input and output, in US dollars for a million tokens, like {input: 3, output: 15}")
	}
	figures := slices.Collect(maps.Values(p.Tiers))
	for _, figure := range []*float64{p.Input, p.Output, p.CacheRead, p.CacheWrite, p.CacheWriteHour} {
		if figure != nil {
			figures = append(figures, *figure)
		}
	}
	if p.Long != nil {
		figures = append(figures, p.Long.Input, p.Long.Output)
		if p.Long.Above <= 0 || p.Long.Input == 0 || p.Long.Output == 0 {
			ps.Add(field+".long", "needs above, input and output, like {above: 200000, input: 6, output: 22.5}")
		}
	}
	isInRange := func(figure float64) bool { return figure == 0 || figure >= 1/maxPrice && figure <= maxPrice }
	if slices.ContainsFunc(figures, func(figure float64) bool { return !isInRange(figure) }) {
		ps.Add(field, "has a figure that is out of range; write 0, or a number from 0.000001 to 1000000")
	}
}

// All returns every price that the table gives, the built-in ones included.
func (t Table) All() map[string]Price {
	all := map[string]Price{}
	if !t.Replace {
		maps.Copy(all, builtIn().Models)
	}
	maps.DeleteFunc(all, func(model string, _ Price) bool { return t.named(canonical(model)) != nil })
	maps.Copy(all, t.Models)
	return all
}

// release is what may follow a model's name without changing its price: a date, or Claude Code's [1m].
var release = lazyregexp.New(`([-@]20\d\d-?\d\d-?\d\d)?(\[\w+\])?$`)

// canonical is the same for claude-sonnet-4.5 and claude-sonnet-4-5, which gateways and makers write differently.
func canonical(model string) string { return strings.ReplaceAll(strings.ToLower(model), ".", "-") }

// Find returns a model's price, or nil. It tries the name without its date, and without each provider before a slash.
func (t Table) Find(model string) *Price {
	for name, more := canonical(model), model != ""; more; _, name, more = strings.Cut(name, "/") {
		undated := name[:len(name)-len(release().FindString(name))]
		if p := cmp.Or(t.named(name), t.named(undated)); p != nil {
			return p
		}
	}
	if t.Replace {
		return nil
	}
	return Table{Replace: true, Models: builtIn().Models}.Find(model)
}

func (t Table) named(name string) *Price {
	for model, p := range t.Models {
		if len(model) == len(name) && canonical(model) == name {
			return &p
		}
	}
	return nil
}

// of returns what a call costs.
func (p Price) of(t tokens, tier string) float64 {
	hour := min(t.cacheWriteHour, t.cacheWrite)
	in := float64(max(t.input-t.cacheRead-t.cacheWrite, 0))**p.Input +
		float64(t.cacheRead)**cmp.Or(p.CacheRead, p.Input) +
		float64(t.cacheWrite-hour)**cmp.Or(p.CacheWrite, p.Input) +
		float64(hour)**cmp.Or(p.CacheWriteHour, new(2**p.Input))
	out := float64(t.output) * *p.Output
	if long := p.Long; long != nil && t.input > long.Above {
		out = float64(t.output) * long.Output
		if *p.Input > 0 {
			in *= long.Input / *p.Input
		} else {
			in = float64(t.input) * long.Input
		}
	}
	factor, named := p.Tiers[tier]
	if !named && tier == "priority" {
		factor, named = p.Tiers["fast"]
	}
	if !named {
		factor = 1
	}
	return (in + out) * factor / 1e6
}
