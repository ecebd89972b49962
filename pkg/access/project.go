package access

import (
	"cmp"
	"regexp"
	"time"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/order"
)

// How many of a project's runs may wait, and how many workspaces it may have, unless its quota says otherwise.
const (
	DefaultQueue      = 250_000
	DefaultWorkspaces = 1000
)

// The ceilings of a server's project whose quota gives none.
var defaultCeilings = order.Limits{CPU: 16, Memory: 32 << 30, Disk: 100 << 30, Processes: 32768, Duration: order.Duration(12 * time.Hour)}

// A project's name goes into paths and subjects.
var projectName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`)

// Project is a tenant. Nothing of one project is visible to another.
type Project struct {
	Name  string `json:"name"`
	Quota Quota  `json:"quota"`
}

// Quota is what a project may use on a server. Zero means the default.
type Quota struct {
	Concurrency int            `json:"concurrency,omitempty" doc:"Runs at once. The default is all that the server has."`
	Queue       int            `json:"queue,omitempty" doc:"Runs that may wait. The default is 250,000."`
	Workspaces  int            `json:"workspaces,omitempty" doc:"Persistent workspaces. The default is 1,000."`
	Limits      order.Limits   `json:"limits,omitzero" doc:"Ceilings on an order's limits."`
	Retention   order.Duration `json:"retention,omitempty" doc:"How long a finished run is kept. The default is for ever."`
}

// CheckProject records a problem unless name can name a project.
func CheckProject(ps *input.Problems, field, name string) {
	if !projectName.MatchString(name) {
		ps.Add(field, "%q cannot name a project; use up to 63 lower-case letters, digits, _ and -", input.Clip(name))
	}
}

// Check records what is wrong with a quota.
func (q Quota) Check(ps *input.Problems) {
	if q.Concurrency < 0 || q.Queue < 0 || q.Workspaces < 0 {
		ps.Add("", "concurrency, queue and workspaces cannot be negative; leave one out for its default")
	}
	q.Limits.Complete(ps, "limits")
}

// Ceilings returns the highest limits that the project's orders may have.
func (q Quota) Ceilings() order.Limits {
	c := q.Limits
	c.CPU, c.Memory, c.Disk = cmp.Or(c.CPU, defaultCeilings.CPU), cmp.Or(c.Memory, defaultCeilings.Memory), cmp.Or(c.Disk, defaultCeilings.Disk)
	c.Processes, c.Duration = cmp.Or(c.Processes, defaultCeilings.Processes), cmp.Or(c.Duration, defaultCeilings.Duration)
	return c
}

// Hold lowers the limits that an order left at their defaults to the project's ceilings, and records
// a problem for each that it set above them.
func (q Quota) Hold(ps *input.Problems, l *order.Limits) {
	var d order.Limits
	d.Complete(ps, "")
	c := q.Ceilings()
	hold(ps, "cpu", &l.CPU, d.CPU, c.CPU)
	hold(ps, "memory", &l.Memory, d.Memory, c.Memory)
	hold(ps, "disk", &l.Disk, d.Disk, c.Disk)
	hold(ps, "processes", &l.Processes, d.Processes, c.Processes)
	hold(ps, "duration", &l.Duration, d.Duration, c.Duration)
	hold(ps, "tokens", &l.Tokens, 0, c.Tokens)
	hold(ps, "steps", &l.Steps, 0, c.Steps)
	hold(ps, "cost", &l.Cost, 0, c.Cost)
}

func hold[T ~int | ~int64 | ~float64](ps *input.Problems, field string, limit *T, byDefault, ceiling T) {
	switch {
	case ceiling == 0, *limit != 0 && *limit <= ceiling:
	case *limit == byDefault:
		*limit = ceiling
	default:
		ps.Add("limits."+field, "%v is above this project's ceiling; write %v or less", *limit, ceiling)
	}
}
