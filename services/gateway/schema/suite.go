package schema

import "github.com/danielgtaylor/huma/v2"

// OfSuite is Of for a suite's file. A case has an order's fields, but needs none of them: they may
// come from the suite's defaults, its runners or an imported task.
func OfSuite[File any]() map[string]any {
	document := Of[File]("Drydock suite")
	for _, name := range []string{"SuiteFields", "SuiteEntry"} {
		fields := document["$defs"].(map[string]*huma.Schema)[name]
		fields.Required = nil
		for _, set := range []string{"agent", "execution", "idempotencyKey"} {
			delete(fields.Properties, set)
		}
	}
	return document
}
