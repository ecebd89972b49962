// Package schema writes the JSON Schema of Drydock's types, for the API's description and for schemas/.
package schema

import (
	"path"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/trigger"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// NewRegistry returns a registry that describes Drydock's types, and refers to them below prefix.
func NewRegistry(prefix string) huma.Registry {
	r := huma.NewMapRegistry(prefix, schemaName)
	r.RegisterTypeAlias(reflect.TypeFor[order.Command](), reflect.TypeFor[commandSchema]())
	r.RegisterTypeAlias(reflect.TypeFor[order.Cores](), reflect.TypeFor[amountSchema]())
	r.RegisterTypeAlias(reflect.TypeFor[order.Size](), reflect.TypeFor[amountSchema]())
	r.RegisterTypeAlias(reflect.TypeFor[order.Mode](), reflect.TypeFor[amountSchema]())
	r.RegisterTypeAlias(reflect.TypeFor[order.Forbid](), reflect.TypeFor[forbidSchema]())
	r.RegisterTypeAlias(reflect.TypeFor[order.Service](), reflect.TypeFor[serviceSchema]())
	r.RegisterTypeAlias(reflect.TypeFor[order.KnownFailures](), reflect.TypeFor[namesSchema]())
	r.RegisterTypeAlias(reflect.TypeFor[run.Status](), reflect.TypeFor[statusSchema]())
	r.RegisterTypeAlias(reflect.TypeFor[forge.Integration](), reflect.TypeFor[integrationSchema]())
	r.RegisterTypeAlias(reflect.TypeFor[trigger.Trigger](), reflect.TypeFor[triggerSchema]())
	r.RegisterTypeAlias(reflect.TypeFor[order.Agent](), reflect.TypeFor[agentSchema]())
	return r
}

// published are the names that do not follow from a type's package. Generated clients depend on them.
var published = map[reflect.Type]string{
	reflect.TypeFor[digest.Ref](): "BlobRef", reflect.TypeFor[run.NetworkDecision](): "EgressDecision",
	reflect.TypeFor[integrationSchema](): "ForgeIntegration", reflect.TypeFor[triggerSchema](): "Trigger", reflect.TypeFor[agentSchema](): "OrderAgent",
}

// schemaName puts the package's name first, since order.Check and run.Check are different things.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if name := published[t]; name != "" {
		return name
	}
	name, pkg := huma.DefaultSchemaNamer(t, hint), path.Base(t.PkgPath())
	if pkg == "api" || pkg == "." || strings.HasPrefix(strings.ToLower(name), pkg) {
		return name
	}
	return strings.ToUpper(pkg[:1]) + pkg[1:] + name
}

// Of returns a JSON Schema document for T.
func Of[T any](title string) map[string]any {
	r := NewRegistry("#/$defs/")
	root := r.Schema(reflect.TypeFor[T](), true, "")
	return map[string]any{
		"$schema": "https://json-schema.org/draft/2020-12/schema", "title": title, "$ref": root.Ref, "$defs": r.Map(),
	}
}

type (
	commandSchema struct{}
	amountSchema  struct{}
	forbidSchema  struct{}
	namesSchema   struct{}
	serviceSchema struct{}
	statusSchema  struct{}
)

func texts() *huma.Schema {
	return &huma.Schema{Type: huma.TypeArray, Items: &huma.Schema{Type: huma.TypeString}}
}

func (commandSchema) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeBoolean}, texts()}}
}

func (amountSchema) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeNumber}}}
}

func (forbidSchema) Schema(r huma.Registry) *huma.Schema {
	type fields order.Forbid
	return &huma.Schema{OneOf: []*huma.Schema{texts(), huma.SchemaFromType(r, reflect.TypeFor[fields]())}}
}

func (serviceSchema) Schema(r huma.Registry) *huma.Schema {
	type fields order.Service
	return &huma.Schema{OneOf: []*huma.Schema{{Type: huma.TypeString}, huma.SchemaFromType(r, reflect.TypeFor[fields]())}}
}

func (namesSchema) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{{Type: huma.TypeString}, texts()}}
}

func (statusSchema) Schema(huma.Registry) *huma.Schema {
	s := &huma.Schema{Type: huma.TypeString}
	for _, status := range run.Statuses {
		s.Enum = append(s.Enum, string(status))
	}
	return s
}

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
