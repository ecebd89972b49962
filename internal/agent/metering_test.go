package agent

import (
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/pkg/order"
)

func planOf(t *testing.T, c Catalog, fields string) (*Plan, error) {
	t.Helper()
	o, err := order.Parse("order", []byte("{taskPrompt: x, workspaceSource: {type: local, path: /project}, "+fields+"}"))
	if err != nil {
		t.Fatal(err)
	}
	return c.Plan(t.Context(), o, stored(nil))
}

func TestALimitThatCouldNotHoldIsRefused(t *testing.T) {
	c := machine(t, map[string]string{"ANTHROPIC_API_KEY": "KEY"}, nil)
	const claude, gateway = "agent: {type: claude-code}, ", `overrides: {env: {OPENAI_BASE_URL: "https://llm.example:8443/v1"}}, `
	for fields, want := range map[string]string{
		`agent: {type: claude-code, model: new}, limits: {cost: 1}`:                          `"new" has no price`,
		`agent: {type: claude-code, model: new}, limits: {tokens: 1}`:                        "",
		`agent: {type: claude-code, model: "opus[1m]"}, limits: {cost: 1}`:                   "",
		claude + `limits: {tokens: 1}, network: {passthrough: ["*.openai.com"]}`:             "network.passthrough[0]",
		claude + gateway + `limits: {cost: 1}, network: {passthrough: ["llm.example:8443"]}`: "cannot be counted",
		claude + `limits: {tokens: 1}, network: {passthrough: [pinned.example]}`:             "",
		claude + `network: {passthrough: [api.openai.com]}`:                                  "",
	} {
		if _, err := planOf(t, c, fields); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", fields, err)
		}
	}
	if p, err := planOf(t, c, gateway+"agent: {type: command, command: ./fix}, limits: {tokens: 1}"); err != nil || !slices.Contains(p.Models, "llm.example:8443") {
		t.Errorf("the order's gateway is not counted: %v", err)
	}
	if p, err := planOf(t, c, gateway+"agent: {type: command, command: ./fix}"); err != nil || len(p.Models) > 0 {
		t.Errorf("with no limit, an allowed host is not tunnelled: %v", err)
	}
}
