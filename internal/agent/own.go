package agent

import (
	"path/filepath"

	"github.com/drydock/drydock/internal/agent/personal"
	"github.com/drydock/drydock/pkg/order"
)

// servesItsUser reports whether an order is one person's own work, done on their machine. A suite must measure the same for
// everyone, and a workspace's files last, and are shared and backed up.
func (c Catalog) servesItsUser(o order.Order) bool {
	return c.Personal && o.Execution == nil && c.Session == ""
}

// OwnFiles returns the user's instructions and skills for the agent, if the order is to have them. They take the place of
// none of the run's files: those in the directory snapshot, and those that are changed.
func (c Catalog) OwnFiles(p *Plan, o order.Order, snapshot string, changed []string) personal.Files {
	if !c.servesItsUser(o) || o.Agent.NoPersonal {
		return personal.Files{}
	}
	project := personal.Project{Dir: checkoutOf(o), StartIn: o.StartIn, Exclude: o.WorkspaceSource.Exclude, Snapshot: snapshot}
	return p.agent.Personal.Gather(project, append(givenPaths(o), changed...))
}

// checkoutOf returns the user's directory that an order's source was taken from, or "".
func checkoutOf(o order.Order) string {
	for _, dir := range []string{o.WorkspaceSource.Path, o.WorkspaceSource.Repository} {
		if filepath.IsAbs(dir) {
			return dir
		}
	}
	return ""
}

func givenPaths(o order.Order) (paths []string) {
	for _, f := range o.Overrides.Files {
		paths = append(paths, f.Path)
	}
	return paths
}
