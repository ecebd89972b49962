package ecosystems_test

import (
	"os"
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

func TestTheVersionThatAProjectAsksFor(t *testing.T) {
	node, nvm := need.Program(t, "node"), t.TempDir()
	Sh(t, nvm, `mkdir -p versions/node/v90.1.0; cd versions/node/v90.1.0; mkdir -p bin etc lib/node_modules; echo token >etc/npmrc
		printf '#!/bin/sh\nWHICH=ninety exec `+node+` "$@"\n' >bin/node; chmod +x bin/node; chmod -R a+rX `+nvm+` `+nvm+`/..`)
	u := NewUser(t)
	u.Env = append(u.Env, "NVM_DIR="+nvm)
	project := func(engines, pin string) Order {
		test := `node -p process.env.WHICH | grep ninety && ! cat ` + nvm + `/versions/node/*/etc/npmrc`
		manifest := `{"engines": {"node": "` + engines + `"}, "scripts": {"test": "` + test + `"}}`
		return Script(Repo(t, Files{"package.json": manifest, ".nvmrc": pin}), "echo paid >note", Order{"checks": nil})
	}

	Contains(t, u.Run(project("*", "90")).Want(run.Passed, "").Files()["materialize.log"], "Node v90.1.0 is used, for .nvmrc")
	Contains(t, u.Run(project("*", "80")).Want(run.Failed, run.ReasonChecks).Files()["materialize.log"], `{image: "node:80"}`)
	r := u.Run(project(">=99", "")).Want(run.Error, run.ReasonSetup)
	if Contains(t, r.Message, `{image: "node:99"}`); r.Iterations > 0 {
		t.Error("the agent ran")
	}
}

func TestAMissingProgramIsFoundBeforeTheAgent(t *testing.T) {
	for _, dir := range []string{"/usr/local/bin", "/usr/bin"} {
		if _, err := os.Stat(dir + "/just"); err == nil {
			t.Skip("every sandbox has just")
		}
	}
	u, repo := NewUser(t), Repo(t, Files{"justfile": "test:\n  true\n"})
	u.Env = append(u.Env, "PATH="+strings.TrimSuffix(need.Program(t, "git"), "/git"))
	Contains(t, u.Run(Script(repo, "touch a", Order{"checks": nil})).Want(run.Error, run.ReasonSetup).Message, "need just")
	u.Run(Script(repo, "touch a", Order{"checks": Checks("true")})).Want(run.Passed, "")
}
