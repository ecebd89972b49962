package node

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/sandbox/egress/meter"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/template"
)

// catalog returns this machine's agents. Only a node that carries out a user's own command may give
// them that user's credentials.
func (c Config) catalog(personal bool) agent.Catalog {
	return agent.Catalog{File: filepath.Join(c.Home, agent.ConfigFile), PricesFile: filepath.Join(c.Home, meter.PricesFile), Guard: c.Guard, Personal: personal}
}

func (n *Node) storedSecrets(ctx context.Context, names ...string) (map[string][]byte, error) {
	return n.vault.Reveal(ctx, access.DefaultProject, names...)
}

// Agents says of each agent whether this node could run it.
func (n *Node) Agents(ctx context.Context) ([]agent.Status, error) {
	return n.catalogFor(ctx, order.Order{}).Survey(ctx, n.storedSecrets)
}

// DefaultAgent names the agent for an order that names none.
func (n *Node) DefaultAgent(ctx context.Context, o order.Order) (string, error) {
	return n.catalogFor(ctx, o).Default(ctx, n.storedSecrets)
}

// CheckAgent refuses an order whose agent this node could not start.
func (n *Node) CheckAgent(ctx context.Context, o order.Order) error {
	_, err := n.catalogFor(ctx, o).Plan(ctx, o, n.storedSecrets)
	return err
}

func (n *Node) catalogFor(ctx context.Context, o order.Order) agent.Catalog {
	agents := n.worker.Agents
	// A template or a stored provider may bring an image, so then it is for the worker to find the program.
	placed, _ := n.providers.Place(ctx, o.Sandbox)
	agents.InImage = placed.Type() != order.Local || o.Sandbox.Image != "" || o.Sandbox.Provider != "" || n.bringsImage(ctx, o)
	return agents
}

func (n *Node) bringsImage(ctx context.Context, o order.Order) bool {
	id := cmp.Or(o.Template, o.WorkspaceSource.TemplateID)
	if id == "" {
		return false
	}
	t, _ := catalog.Library{Queries: n.store.Queries, Project: access.DefaultProject}.Template(ctx, id) // Admission reports one that is missing.
	return t.ProviderID != template.Local || t.Backend.Image != "" || t.Backend.Dockerfile != ""
}

// CheckAgentOf is CheckAgent for the order of an earlier run.
func (n *Node) CheckAgentOf(ctx context.Context, id string) error {
	o, err := n.store.Order(ctx, id)
	if err != nil {
		return err
	}
	return n.CheckAgent(ctx, o)
}

// agentFindings has a line for each installed agent. One that isn't ready is no fault of the machine's:
// it may never be used.
func (n *Node) agentFindings(ctx context.Context) (findings []Finding) {
	statuses, err := n.Agents(ctx)
	if err != nil {
		return []Finding{finding("agents", "", err)}
	}
	for _, s := range statuses {
		switch {
		case s.Ready && s.Brings != "":
			findings = append(findings, finding(s.Name, "the image's own, or else version "+s.Brings+", with "+s.Credential, nil))
		case s.Program == "":
		case !s.Ready:
			findings = append(findings, Finding{Name: s.Name, OK: true, Detail: s.Program + " is installed, but can't run yet", Fix: s.Problem})
		case s.Credential != "":
			findings = append(findings, finding(s.Name, s.Program+", with "+s.Credential, nil))
		default:
			findings = append(findings, finding(s.Name, s.Program, nil))
		}
	}
	if findings == nil && slices.ContainsFunc(statuses, func(s agent.Status) bool { return s.Brings != "" }) {
		return []Finding{finding("agents", "none has a credential, so only commands can run; see: drydock agents", nil)}
	} else if findings == nil {
		return []Finding{finding("agents", "none is installed, so only commands can run; see: drydock agents", nil)}
	}
	return findings
}
