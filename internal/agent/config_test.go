package agent

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestConfigProblems(t *testing.T) {
	for fields, want := range map[string]string{
		"name: acp, command: [x]":   `agents[0].name: "acp" is taken`,
		"name: a":                   "agents[0].command: write a program",
		"name: a, command: [bin/x]": "agents[0].command: write a program",

		"name: a, command: [x], format: claude":                         `did you mean "claude-code"?`,
		"name: a, command: [x], model: [-m]":                            "agents[0].model: write where the value goes",
		"name: a, command: [x], resume: ['{session}']":                  "names no session",
		"name: a, command: [x], format: acp, resume: [-c]":              "acp carries",
		"name: a, command: [x], hosts: ['https://a.example']":           "write only its host",
		"name: a, command: [x], files: {../x: y}":                       "not a path below the home directory",
		"name: a, command: [x], sessions: [~/.x/**]":                    "agents[0].sessions[0]",
		"name: a, command: [x], env: {A=B: c}":                          "not a variable's name",
		"name: a, command: [x], credentials: [{name: K}]":               "agents[0].credentials[0].url",
		"name: a, command: [x], inherit: [K], credentials: [{name: K}]": "K is a credential",
	} {
		if _, err := ParseConfig(ConfigFile, []byte("agents:\n  - {"+fields+"}")); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "agents.yaml:2:") {
			t.Errorf("%s: got %v, want %q", fields, err, want)
		}
	}
}

func TestBuiltInsCouldBeAUsersOwn(t *testing.T) {
	data, _ := json.Marshal(Config{Agents: builtins})
	if _, err := ParseConfig(ConfigFile, data); err != nil {
		t.Error(err)
	}
}

func TestTheManualsExample(t *testing.T) {
	manual, err := os.ReadFile("../../docs/reference/agents.md")
	_, example, found := strings.Cut(string(manual), "```yaml\nagents:")
	example, _, _ = strings.Cut(example, "```")
	if err != nil || !found {
		t.Fatal("no example", err)
	}
	if _, err := ParseConfig(ConfigFile, []byte("agents:"+example)); err != nil {
		t.Error(err)
	}
}
