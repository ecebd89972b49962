package etag

import (
	"net/http"
	"strings"
	"testing"

	"github.com/drydock/drydock/pkg/problem"
)

func TestConditions(t *testing.T) {
	for _, c := range []struct{ header, value, tag, refusal string }{
		{"Accept", "*", `"a"`, ""},
		{"If-Match", `"a"`, `"a"`, ""},
		{"If-Match", `"b" , W/"a"`, `"a"`, ""},
		{"If-Match", `a`, `"a"`, ""},
		{"If-Match", `*`, `"a"`, ""},
		{"If-Match", `"b"`, `"a"`, "changed"},
		{"If-Match", `"a"`, "", "deleted"},
		{"If-Match", `*`, "", "deleted"},
		{"If-None-Match", `*`, "", ""},
		{"If-None-Match", `"b"`, `"a"`, ""},
		{"If-None-Match", `"a"`, `"a"`, "exists"},
		{"If-None-Match", `*`, `"a"`, "exists"},
	} {
		err := ConditionsOf(http.Header{c.header: {c.value}}).Check("file", "f", c.tag)
		refused := problem.Is(err, http.StatusPreconditionFailed) && strings.Contains(err.Error(), c.refusal)
		if c.refusal == "" && err != nil || c.refusal != "" && !refused {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
