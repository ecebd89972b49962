package cli

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/node"
	"github.com/drydock/drydock/internal/sandbox/egress/meter"
	"github.com/drydock/drydock/pkg/run"
)

func (a *app) pricesCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use: "prices", Short: "List the models' prices, from which this machine estimates cost", Args: takes(0, 0),
		Long: "List the models' prices, in US dollars for a million tokens. Add your own in prices.yaml, in the data directory. With --json, print the whole table in that file's form.",
		RunE: func(*cobra.Command, []string) error {
			config, err := node.LoadConfig()
			if err != nil {
				return err
			}
			table, err := agent.LoadPrices(filepath.Join(config.Home, meter.PricesFile))
			if err != nil {
				return err
			}
			all := table.All()
			if a.json {
				return a.out.json(meter.Table{Replace: true, Models: all})
			}
			var rows [][]string
			for _, model := range slices.Sorted(maps.Keys(all)) {
				p, from := all[model], "built in"
				if _, isOwn := table.Models[model]; isOwn {
					from = meter.PricesFile
				}
				rows = append(rows, []string{model, fmt.Sprint(*p.Input), fmt.Sprint(*cmp.Or(p.CacheRead, p.Input)), fmt.Sprint(*p.Output), from})
			}
			return a.out.table("MODEL INPUT CACHED OUTPUT FROM", rows)
		},
	})
}

// dollars returns a usage's cost, and says if that is an estimate.
func dollars(u run.Usage) string {
	if u.CostEstimated {
		return fmt.Sprintf("$%.4f (estimated)", u.Cost())
	}
	return fmt.Sprintf("$%.4f", u.Cost())
}
