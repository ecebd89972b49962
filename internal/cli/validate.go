package cli

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox/egress/meter"
	"github.com/drydock/drydock/pkg/order"
)

func (a *app) validateCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use: "validate FILE", Short: "Check a work order, a suite, a template, a drydock.yaml, an agents.yaml or a prices.yaml, and run nothing", Args: takes(1, 1), ValidArgsFunction: orderFiles,
		Long: "Check a work order, a suite, a template, a drydock.yaml, an agents.yaml or a prices.yaml, and run nothing. With --json, print it with its defaults filled in.",
		RunE: func(_ *cobra.Command, args []string) error {
			parsed, err := validate(args[0])
			if err != nil {
				return err
			}
			if a.json {
				return a.out.json(parsed)
			}
			a.out.line("%s is valid", args[0])
			return nil
		},
	})
}

func validate(path string) (any, error) {
	name := strings.ToLower(filepath.Base(path))
	if name != order.DefaultsFile && name != agent.ConfigFile && name != meter.PricesFile {
		o, err := loadOrder(path)
		ps, _ := errors.AsType[input.Problems](err)
		if path != "-" && slices.ContainsFunc(ps, namesSuiteField) {
			return validateSuite(path)
		}
		// A template has an id, which an order never does.
		if path != "-" && slices.ContainsFunc(ps, func(p input.Problem) bool { return strings.EqualFold(p.Field, "id") }) {
			return loadTemplate(path)
		}
		return o.Redacted(), err
	}
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	switch name {
	case agent.ConfigFile:
		return agent.ParseConfig(path, data)
	case meter.PricesFile:
		return meter.ParsePrices(path, data)
	}
	return order.ParseDefaults(data)
}
