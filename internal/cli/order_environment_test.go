package cli

import (
	"reflect"
	"testing"

	"github.com/drydock/drydock/pkg/order"
)

func TestFlagsWinOverAnOrdersEnvironment(t *testing.T) {
	var got, want order.Order
	got.Setup, got.Sandbox.Dockerfile = []order.Command{order.Shell("make")}, "FROM old"
	got.Overrides.Env, got.Secrets = map[string]string{"A": "old", "B": "kept"}, []order.Secret{{Name: "KEY"}, {Name: "KEPT"}}
	flags := environmentFlags{env: []string{"A="}, setup: []string{""}, secrets: []string{"KEY@a.example", "KEY@b.example"}, image: "new"}

	want.Setup, want.Sandbox.Image, want.Overrides.Env = []order.Command{}, "new", map[string]string{"A": "", "B": "kept"}
	want.Secrets = []order.Secret{{Name: "KEPT"}, {Name: "KEY", Host: "a.example"}, {Name: "KEY", Host: "b.example"}}
	if err := new(app).applyEnvironment(t.Context(), flags, "", &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %s: %v", got.JSON(), err)
	}
}
