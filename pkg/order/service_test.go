package order_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/drydock/drydock/pkg/order"
)

func parseServices(services string) (order.Order, error) {
	return order.Parse("order.yaml", []byte("taskPrompt: t\nworkspaceSource: {type: local, path: .}\nagent: {type: codex}\nservices: "+services))
}

func TestServicesAsPeopleWriteThem(t *testing.T) {
	for written, want := range map[string]string{
		`[]`:                            `[]`,
		`[Postgres]`:                    `[{"name":"postgres","type":"postgres","port":5432}]`,
		`["postgresql:17", valkey]`:     `[{"name":"postgresql","type":"postgres","version":"17","port":5432},{"name":"valkey","type":"redis","port":6379}]`,
		`["postgres:17-alpine"]`:        `[{"name":"postgres","type":"postgres","image":"postgres:17-alpine","port":5432}]`,
		`["localhost:5000/x/search:2"]`: `[{"name":"search","image":"localhost:5000/x/search:2"}]`,
		`[{name: db, type: MySQL, version: 8.40, port: 3307}]`: `[{"name":"db","type":"mysql","version":"8.40","port":3307}]`,
		`[{name: redis, command: ./fake, ready: "true"}]`:      `[{"name":"redis","command":"./fake","ready":"true"}]`,
	} {
		o, err := parseServices(written)
		got, _ := json.Marshal(o.Services)
		if err != nil || string(got) != want {
			t.Errorf("%s:\n got %s, %v\nwant %s", written, got, err, want)
		}
		again, err := order.Parse("stored", o.JSON())
		if err != nil || !reflect.DeepEqual(again.Services, o.Services) {
			t.Errorf("%s is read back as %+v, %v", written, again.Services, err)
		}
	}
}

func TestServicesThatAreRefused(t *testing.T) {
	for written, want := range map[string]string{
		`[postgress]`:                              `services[0]: "postgress" is not a service that Drydock knows; did you mean "postgres"?`,
		`[redis, redis]`:                           `services[1].name: "redis" names another service too`,
		`[mysql, mariadb]`:                         `services[1].port: mysql has the port 3306 already`,
		`[{image: x}]`:                             `services[0].name: "" cannot name a service`,
		`[{name: a, image: x, port: 70000}]`:       `services[0].port: 70000 is not a port`,
		`[{name: a, image: x, version: 2}]`:        `services[0].version: applies only to a type`,
		`[{name: a, type: redis, command: x}]`:     `services[0].type: Drydock starts such a service itself`,
		`[{name: a, command: x, memory: 1Gi}]`:     `services[0].memory: a command shares`,
		`[{name: a, command: x, env: {"a b": c}}]`: `services[0].env.a b: "a b" is not a variable's name`,
	} {
		if _, err := parseServices(written); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\n got %v\nwant %s", written, err, want)
		}
	}
}
