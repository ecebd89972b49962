//go:build linux

package providers_test

import (
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/dockertest"
	"github.com/drydock/drydock/pkg/run"
)

func devcontainer(t *testing.T, _ *dockertest.Engine, u *User) {
	u.Env = append(u.Env, "DRYDOCK_PROVIDER=docker", "DRYDOCK_IMAGE="+dockertest.Busybox, "MINE=the host's")
	repo := Repo(t, Files{
		".devcontainer/devcontainer.json": `{ // Ours.
			"build": {"dockerfile": "Dockerfile", "context": "..", "args": {"FLAVOUR": "mint $leaf"}}, "privileged": true,
			"containerEnv": {"WHO": "${localEnv:MINE:nobody}"}, "postCreateCommand": "echo $WHO >~/made",
		}`,
		".devcontainer/Dockerfile": "FROM busybox:test\nARG FLAVOUR=none\nCOPY fact /\nRUN echo $FLAVOUR >>/fact\n", "fact": "42\n",
	})
	plain := Script(repo, "echo x >a", Order{"checks": Checks(`test ! -e /fact -a -z "$WHO"`)})
	Contains(t, u.Run(plain).Want(run.Passed, "").Files()["materialize.log"], "DRYDOCK_ALLOW_BUILDS")

	u.Env = append(u.Env, "DRYDOCK_ALLOW_BUILDS=true")
	plain["sandbox"] = Order{"image": dockertest.Busybox}
	u.Run(plain).Want(run.Passed, "")
	o := Script(repo, "cat /fact ~/made >a", Order{"checks": Checks(`test "$(xargs <a) $WHO" = '42 mint $leaf nobody nobody' -a -e /fact`)})
	for range 2 {
		Contains(t, u.Run(o).Want(run.Passed, "").Files()["materialize.log"], "devcontainer.json: privileged")
	}
	u.Must("workspace", "create", "--source", repo, "--name", "w")
	Contains(t, u.Must("workspace", "exec", "w", "--", "sh", "-c", "cat /fact ~/made; echo $WHO"), "mint $leaf\nnobody\nnobody")
	u.Must("workspace", "delete", "w")
	AwaitKeeper(u)

	// The checks must not pass on what the create command made from the base commit.
	builds := Repo(t, Files{".devcontainer.json": `{"image": "busybox:test", "postCreateCommand": "cp source product"}`, "source": "good\n", ".gitignore": "product\n"})
	u.Run(Script(builds, "echo bad >source", Order{"checks": Checks("grep good product"), "maxIterations": 1})).Want(run.Failed, "checks")

	u.Pipe("the order's own", "secret", "set", "TOKEN")
	hides := Repo(t, Files{".devcontainer.json": `{"image": "busybox:test", "containerEnv": {"TOKEN": "mine", "SSL_CERT_FILE": "/none"}}`})
	u.Run(Script(hides, "true", Order{"checks": Checks(`test "$TOKEN" != mine -a -s "$SSL_CERT_FILE"`), "secrets": []Order{{"name": "TOKEN"}}})).Want(run.Unchanged, "")
	Contains(t, u.Run(Script(Repo(t, Files{".devcontainer.json": "{"}), "true")).Want(run.Error, "setup").Message, ".devcontainer.json: line")
}
