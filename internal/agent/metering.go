package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/hostport"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox/egress/meter"
	"github.com/drydock/drydock/pkg/order"
)

// LoadPrices reads a prices.yaml, which need not exist.
func LoadPrices(file string) (meter.Table, error) {
	data, err := input.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return meter.Table{}, nil
	} else if err != nil {
		return meter.Table{}, input.Refuse("", "read the prices: %v", err)
	}
	return meter.ParsePrices(file, data)
}

// NoPrice says why a cost limit is refused, and what to do about it.
func NoPrice(model string) string {
	return fmt.Sprintf("the model %q has no price, so the limit could not hold; add it to %s in the data directory, "+
		"like models: {NAME: {input: 3, output: 15}}, or use limits.tokens", input.Clip(model), meter.PricesFile)
}

// prepareMeter settles where the agent's calls are counted, and refuses a limit that could not hold.
func (p *Plan) prepareMeter(pricesFile string, o order.Order) (err error) {
	if p.Prices, err = LoadPrices(pricesFile); err != nil {
		return err
	}
	model := o.Agent.Model
	name, _, _ := strings.Cut(model, "[")
	if o.Limits.Cost > 0 && model != "" && !slices.Contains(p.agent.aliases, strings.ToLower(name)) && p.Prices.Find(model) == nil {
		return input.Refuse("limits.cost", "%s", NoPrice(model))
	}
	if o.Limits.Cost == 0 && o.Limits.Tokens == 0 { // A count alone is no reason to end a tunnel, which some clients need.
		return nil
	}
	p.Models = slices.Concat(meter.MakersHosts, gatewaysOf(o))
	for i, entry := range o.Network.Passthrough {
		if slices.ContainsFunc(p.Models, func(host string) bool { return overlap(entry, host) }) {
			return input.Refuse(input.Index("network.passthrough", i),
				"%s serves models, and what is passed through cannot be counted for limits.tokens or limits.cost; move it to network.allow", entry)
		}
	}
	return nil
}

// gatewaysOf returns the hosts that an order's variables name as a model's base URL.
func gatewaysOf(o order.Order) (hosts []string) {
	names := []string{"OPENAI_API_BASE"} // As OpenAI's older libraries call it.
	for _, a := range builtins {
		for _, c := range a.Credentials {
			names = append(names, c.URLName)
		}
	}
	for _, name := range names {
		if u, err := parseBaseURL(o.Overrides.Env[name]); err == nil && !slices.Contains(hosts, u.Host) {
			hosts = append(hosts, u.Host)
		}
	}
	return hosts
}

// overlap reports whether one of two entries of a list of hosts covers the other.
func overlap(a, b string) bool {
	covers := func(wide, narrow string) bool {
		pattern, _ := hostport.ParsePattern(wide) // The zero pattern matches nothing.
		e, err := hostport.Parse(strings.Replace(narrow, "*", "any", 1), 443)
		return err == nil && pattern.Matches(e)
	}
	return covers(a, b) || covers(b, a)
}
