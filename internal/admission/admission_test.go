package admission

import (
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/template"
)

const remote = "workspaceSource: {type: git, repository: 'https://example.com/a.git'}\n"

func newRules(t *testing.T) Rules {
	state := statetest.New(t)
	project := access.Project{Name: access.DefaultProject, Quota: access.Quota{Limits: order.Limits{Memory: 1 << 30}}}
	statetest.Must(t, state.Vault.Set(t.Context(), project.Name, "KEY", []byte("value")))
	return Rules{Queries: state.Store.Queries, Vault: state.Vault, Project: project}
}

func admit(t *testing.T, r Rules, fields string, complete Complete) (o order.Order, err error) {
	_, err = input.Decode("", []byte(fields), &o)
	statetest.Must(t, err)
	if _, err := r.Settle(t.Context(), &o, complete); err != nil {
		return o, err
	}
	return o, r.Check(t.Context(), o, false)
}

func TestRunsAndWorkspacesMeetTheSameRules(t *testing.T) {
	rules := newRules(t)
	for _, c := range []struct {
		fields   string
		personal bool
		refusal  string
	}{
		{remote + "secrets: [{name: KEY}]", false, ""},
		{remote + "secrets: [{name: OTHER}]", true, `secrets[0].name: there is no secret "OTHER"`},
		{remote + "limits: {memory: 2Gi}", false, "limits.memory: 2Gi is above this project's ceiling"},
		{remote + "limits: {memory: 2Gi}", true, ""},
		{remote + "limits: {memory: 2Gi}\nsetup: ['']", false, "limits.memory: 2Gi is above"},
		{remote + "checks: [{command: 'true', reward: true}]", true, "checks[0].reward: applies only with inPlace"},
		{remote + "template: missing", false, `there is no template "missing"`},
		{"workspaceSource: {type: local, path: /srv}", false, "does not read its own disk"},
		{"workspaceSource: {type: local, path: /srv}", true, ""},
	} {
		rules.Personal = c.personal
		_, ofRun := admit(t, rules, c.fields+"\ntaskPrompt: Fix it.\nagent: {type: codex}", (*order.Order).Complete)
		_, ofWorkspace := admit(t, rules, c.fields, (*order.Order).CompleteEnvironment)
		for _, err := range []error{ofRun, ofWorkspace} {
			if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("%s: got %v, want %q", c.fields, err, c.refusal)
			}
		}
	}
}

func TestAnOrderGetsItsOwnCopyOfItsTemplateWithinTheQuota(t *testing.T) {
	rules := newRules(t)
	stored, err := template.Parse("", "base", []byte("env: {A: template, B: template}"))
	statetest.Must(t, err)
	statetest.Must(t, catalog.Templates.Put(t.Context(), rules.Queries, rules.Project.Name, stored.ID, stored))

	o, err := admit(t, rules, remote+"template: base\noverrides: {env: {B: order}}", (*order.Order).CompleteEnvironment)
	statetest.Must(t, err)
	if env := o.Overrides.Env; env["A"] != "template" || env["B"] != "order" || o.Limits.Memory != 1<<30 {
		t.Errorf("env %v, memory %v", env, o.Limits.Memory)
	}
}
