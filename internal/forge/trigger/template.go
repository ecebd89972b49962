package trigger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/pkg/order"
)

const opening, closing = "${{", "}}"

var (
	// fillable are the fields that are only ever text. Any other, and any that an order gains, is not.
	fillable = lazyregexp.New(`^(taskPrompt|idempotencyKey|workspaceSource\.(repository|branch|commit)|pullRequest\.(base|title|labels\[\d+\])|labels\..*|overrides\.env\..*)$`)
	// steering are variables that programs take for a command, a path or a host.
	steering = lazyregexp.New(`(?i)^overrides\.env\.((LD|DYLD|GIT|BASH|SSH|NODE|NPM|YARN|PIP|UV|CARGO|CGO|DRYDOCK)_.*|(PYTHON|PERL|RUBY|RUST).*|GO(ENV|ROOT|SUMDB|TOOLCHAIN)|` +
		`.*(PATH|HOME|PROXY|FLAGS|OPTS|OPTIONS|COMMAND|CMD|SHELL|EDITOR|PAGER|BASE_URL|_DIR)|ENV|IFS|PS\d|CC|CXX|TMPDIR)$`)
)

// expand replaces each placeholder in text. What replaces one is not read again.
func expand(text string, value func(expression string) (string, error)) (string, error) {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, opening)
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		expression, after, closed := strings.Cut(rest, closing)
		if !closed {
			return "", errors.New("a placeholder is not closed; write it like ${{ event.title }}")
		}
		filled, err := value(strings.TrimSpace(expression))
		if err != nil {
			return "", fmt.Errorf("%s: %w", input.Clip(strings.TrimSpace(expression)), err)
		}
		out.WriteString(filled)
		text = after
	}
}

// fill returns a copy of o with its placeholders replaced. It works on the parsed order, one text at a
// time, so no value can add a field.
func fill(ps *input.Problems, o order.Order, value func(field, expression string) (string, error)) (filled order.Order) {
	room := input.MaxBytes // Far more than an order can hold, so that one a little too large is told so.
	fillIn := func(field, expression string) (string, error) {
		text, err := value(field, expression)
		room -= len(text)
		if room < 0 {
			return "", fmt.Errorf("the placeholders give more than %d MiB of text; name smaller parts of the payload", input.MaxBytes>>20)
		}
		return text, err
	}
	var walk func(field string, v any) any
	walk = func(field string, v any) any {
		switch v := v.(type) {
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(v)) {
				if strings.Contains(name, opening) {
					ps.Add("order."+field, "a name cannot have a placeholder; put it in the value")
				}
				v[name] = walk(strings.TrimPrefix(field+"."+name, "."), v[name])
			}
		case []any:
			for i := range v {
				v[i] = walk(input.Index(field, i), v[i])
			}
		case string:
			if strings.Contains(v, opening) && (!fillable().MatchString(field) || steering().MatchString(field)) {
				ps.Add("order."+field, "cannot have a placeholder, since a payload could then choose what is run or reached; use taskPrompt, or a variable of your own in overrides.env")
				return v
			}
			text, err := expand(v, func(expression string) (string, error) { return fillIn(field, expression) })
			if err != nil {
				ps.Add("order."+field, "%v", err)
			}
			return text
		}
		return v
	}
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(o.JSON()))
	decoder.UseNumber()
	err := decoder.Decode(&tree)
	var data []byte
	if err == nil {
		data, err = json.Marshal(walk("", tree))
	}
	if err == nil {
		err = json.Unmarshal(data, &filled)
	}
	if err != nil {
		ps.Add("order", "%v", err)
	}
	return filled
}

// checkOrder records what would be wrong with the order whatever an event said.
func (t *Trigger) checkOrder(ps *input.Problems) {
	before := len(*ps)
	sample := fill(ps, t.Order, func(_, expression string) (string, error) {
		_, err := compile(expression, false)
		return "abcdef", err
	})
	if t.fillsRepository() {
		sample.WorkspaceSource.Repository = "https://example.com/org/repo"
		if t.Integration == "" {
			ps.Add("integration", "required when the repository has a placeholder, since it says which repositories are allowed")
		}
	}
	if t.FollowUp {
		if !bytes.Equal(t.Order.JSON(), order.Order{TaskPrompt: t.Order.TaskPrompt}.JSON()) {
			ps.Add("order", "a follow-up keeps the order of the run that it follows; give only taskPrompt")
		}
		sample.Agent.Type, sample.WorkspaceSource = "any", order.Source{Type: order.SourceGit, Repository: "https://example.com/org/repo"}
	}
	if len(*ps) > before {
		return
	}
	for _, p := range sample.Complete() {
		ps.Add(strings.TrimSuffix("order."+p.Field, "."), "%s", p.Message)
	}
	if sample.WorkspaceSource.NamesPath() {
		ps.Add("order.workspaceSource", "a server does not read its own disk for an order; give a URL")
	}
}

func (t Trigger) fillsRepository() bool {
	return strings.Contains(t.Order.WorkspaceSource.Repository, opening)
}

func (t Trigger) order(ctx context.Context, s scope) (order.Order, error) {
	var ps input.Problems
	o := fill(&ps, t.Order, func(_, expression string) (string, error) {
		text, err := s.text(ctx, expression)
		return strings.ReplaceAll(text, "\x00", ""), err
	})
	return o, ps.Err()
}
