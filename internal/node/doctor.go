package node

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/build/mirrors"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/sandbox/local"
)

// Finding is one line of a diagnosis.
type Finding = local.Finding

func finding(name, detail string, err error) Finding {
	if err != nil {
		detail = err.Error()
	}
	return Finding{Name: name, OK: err == nil, Detail: detail}
}

// Diagnose tries out what a run needs of this machine.
func Diagnose(ctx context.Context, c Config) []Finding {
	n, err := Open(ctx, c)
	var agents []Finding
	if err == nil {
		agents = n.agentFindings(ctx)
		storeErr := n.store.Ping(ctx)
		busErr := n.bus.Ping(ctx)
		err = errors.Join(storeErr, busErr, n.Close())
	}
	findings := []Finding{finding("data", c.Home, err)}
	version, err := git.Repo{}.Line(ctx, "version")
	findings = append(findings, finding("git", version, err))
	findings = slices.Concat(findings, c.newProviders(true).diagnose(ctx), agents)
	mirrors, err := mirrors.Learn()
	return append(findings, finding("mirrors", cmp.Or(strings.Join(mirrors.Downloads, ", "), "none; the public registries are used"), err))
}
