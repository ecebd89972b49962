package ciconfig

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/pkg/order"
)

// clientCall matches a script that prepares a database, which some other step must then have started.
var clientCall = lazyregexp.New(`(?m)^\s*(?:(createdb|psql)|(mysql)) `)

// readTravis takes the services that Travis knows by name, and those that its scripts use.
func (f *serviceFinder) readTravis() {
	const file = ".travis.yml"
	var travis map[string]any
	if !f.load(file, &travis) {
		return
	}
	names := slices.Concat(texts(travis["services"]), slices.Sorted(maps.Keys(mapping(travis["addons"]))))
	script := strings.Join(slices.Concat(texts(travis["before_install"]), texts(travis["before_script"])), "\n")
	for _, call := range clientCall().FindAllStringSubmatch(script, order.MaxServices) {
		names = append(names, cmp.Or(call[2], order.Postgres))
	}
	variables := variablesOf(mapping(travis["env"])["global"], interpolate)
	for _, name := range names {
		if known := knownType(name); known != "" {
			f.add(file, withDatabase(order.Service{Name: known, Type: known}, databaseCreatedBy(script)), variables)
		}
	}
}
