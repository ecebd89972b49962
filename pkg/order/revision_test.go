package order_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/drydock/drydock/pkg/order"
)

func TestASourceAtAnotherRevision(t *testing.T) {
	pinned := order.Source{Type: order.SourceGit, Repository: "https://example.com/a", Branch: "dev", Commit: "abcd"}
	uploaded := order.Source{Type: order.SourceLocal, Path: "/a", Upload: "digest"}
	for _, c := range []struct {
		from order.Source
		to   order.Revision
		want string
	}{
		{pinned, order.Revision{}, "https://example.com/a dev@"},
		{pinned, order.Revision{Ref: "feed"}, "https://example.com/a feed@"},
		{pinned, order.Revision{Ref: "0123abc"}, "https://example.com/a dev@0123abc"},
		{pinned, order.Revision{Upload: &uploaded}, "/a @"},
		{pinned, order.Revision{Upload: &pinned}, "onto.upload: only the CLI"},
		{uploaded, order.Revision{Ref: "main"}, "onto: the source was uploaded"},
		{order.Source{Type: order.SourceURL}, order.Revision{Ref: "main"}, "onto: the source is of type url"},
	} {
		at, err := c.from.At(c.to, "onto")
		if got := fmt.Sprintf("%s %s@%s", at, at.Branch, at.Commit); err == nil && got != c.want || err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%+v: got %s, %v", c.to, got, err)
		}
	}
}
