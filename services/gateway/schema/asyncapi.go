package schema

import (
	"reflect"
	"slices"

	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

// AsyncAPI describes the NATS subjects that are for users.
func AsyncAPI() map[string]any {
	type object = map[string]any
	r := NewRegistry("#/components/schemas/")
	message := func(contentType string, payload reflect.Type) object {
		return object{"contentType": contentType, "payload": r.Schema(payload, true, "")}
	}
	channel := func(name string) object { return object{"$ref": "#/channels/" + name} }
	events := []string{run.Retrying}
	for _, status := range run.Statuses {
		if name := status.EventName(); !slices.Contains(events, name) {
			events = append(events, name)
		}
	}
	channels := object{
		"orders": object{
			"address": "drydock.orders.submit", "description": "An order in JSON or YAML, plain or as the data of a CloudEvent.",
			"messages": object{"order": message("application/json", reflect.TypeFor[order.Order]())},
		},
		"replies": object{"address": nil, "messages": object{
			"run":     message("application/json", reflect.TypeFor[run.Run]()),
			"problem": message("application/problem+json", reflect.TypeFor[problem.Details]()),
		}},
		"events": object{
			"address":    "drydock.runs.{id}.{event}",
			"parameters": object{"id": object{"description": "The run's id."}, "event": object{"enum": events}},
			"messages":   object{"event": message("application/cloudevents+json", reflect.TypeFor[run.Announcement]())},
		},
	}
	return object{
		"asyncapi": "3.0.0", "info": object{"title": "Drydock", "version": "1"},
		"servers":  object{"embedded": object{"host": "127.0.0.1:4222", "protocol": "nats"}},
		"channels": channels,
		"operations": object{
			"admit":    object{"action": "receive", "channel": channel("orders"), "reply": object{"channel": channel("replies")}},
			"announce": object{"action": "send", "channel": channel("events")},
		},
		"components": object{"schemas": r.Map()},
	}
}
