package api

import (
	"encoding/json"
	"time"

	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// Integration is a credential for some of the repositories on one host.
type Integration struct {
	Name         string   `json:"name,omitempty"`
	Type         string   `json:"type"`
	URL          string   `json:"url,omitempty" doc:"The forge's web address. The default is where its makers host it."`
	API          string   `json:"api,omitempty" doc:"The API's address, if it is not where that type has it."`
	Repositories []string `json:"repositories" doc:"Patterns such as org/repo, org/* or group/**."`
	Username     string   `json:"username,omitempty" doc:"The account that goes with the token, where one is needed."`
	Email        string   `json:"email,omitempty" doc:"The address on its commits. The default is its account's."`
	AppID        string   `json:"appId,omitempty" doc:"github: an App's id or client id, in place of a token."`

	Token      string `json:"token,omitempty" writeOnly:"true"`
	AppKey     string `json:"appKey,omitempty" writeOnly:"true" doc:"The App's private key, as PEM."`
	SSHKey     string `json:"sshKey,omitempty" writeOnly:"true" doc:"A private key for ssh addresses. Left out: the one that is stored. none removes that."`
	SigningKey string `json:"signingKey,omitempty" writeOnly:"true" doc:"An ssh private key that signs its commits. Left out: the one that is stored. none removes that."`
}

// NoKey stands in place of an integration's key, and removes the one that is stored.
const NoKey = "none"

// Trigger starts runs.
type Trigger struct {
	Name        string `json:"name,omitempty"`
	Kind        string `json:"kind,omitempty" doc:"The default is the integration's type."`
	Integration string `json:"integration,omitempty" doc:"Whose repositories it is for. A forge's trigger needs one."`
	Preset      string `json:"preset,omitempty" enum:"issue-labeled,command,review,failed-ci,mend-ci" doc:"Fills in the events, a filter and most of the order."`

	Schedule string   `json:"schedule,omitempty" doc:"cron: five fields, or a word like @daily."`
	TimeZone string   `json:"timeZone,omitempty" doc:"cron: such as Europe/Berlin. The default is UTC."`
	Events   []string `json:"events,omitempty" doc:"The types of event that it is for. The default is all."`
	Filter   string   `json:"filter,omitempty" doc:"A CEL condition on event and payload."`

	Order    order.Order `json:"order,omitzero" doc:"Some of its text fields can have placeholders, like ${{ event.title }}."`
	FollowUp bool        `json:"followUp,omitempty" doc:"It only adds to Drydock's own pull requests, so its order is only a taskPrompt."`
	Mend     int         `json:"mend,omitempty" minimum:"0" maximum:"10" doc:"How many times the agent may mend failed CI on one of Drydock's own pull requests."`

	Anyone      bool `json:"anyone,omitempty" doc:"Let senders without write access set it off."`
	ForkSecrets bool `json:"forkSecrets,omitempty" doc:"Give the order's secrets to code from a fork."`
	Quiet       bool `json:"quiet,omitempty" doc:"Do not comment with the outcome."`

	Secret string `json:"secret,omitempty" doc:"Signs its webhooks. Left out: made, and shown once."`
	Hook   string `json:"hook,omitempty" readOnly:"true" doc:"The path that its webhooks go to."`
}

// Decision is what a trigger would make of a webhook.
type Decision struct {
	Event     json.RawMessage `json:"event"`             // As filters and placeholders see it.
	Ignored   string          `json:"ignored,omitempty"` // Why it starts nothing.
	Order     *order.Order    `json:"order,omitempty"`
	Follows   string          `json:"follows,omitempty"`   // The branch that it adds to.
	Untrusted bool            `json:"untrusted,omitempty"` // The code is a fork's.
}

// IntegrationTest is what a credential was found to work for.
type IntegrationTest struct {
	Account      string   `json:"account,omitempty" doc:"Whose it is, if the forge says."`
	Repositories []string `json:"repositories" doc:"Those that were tried. Each takes a push, and on a forge a pull request."`
	Untried      bool     `json:"untried,omitempty" doc:"Its patterns cover more than were tried."`
}

// Webhook says how a trigger's events get to it.
type Webhook struct {
	Hook         string            `json:"hook" doc:"The path that they go to."`
	Boxes        []string          `json:"boxes,omitempty" doc:"What to tick in the forge's form for a webhook."`
	Server       string            `json:"server,omitempty" doc:"This server's address, in the webhooks that Drydock made."`
	Repositories []WiredRepository `json:"repositories,omitempty" doc:"Where Drydock made one, or has just failed to."`
	Secret       string            `json:"secret,omitempty" doc:"Only in the answer that replaces it."`
}

// WiredRepository is a repository with a trigger's webhook.
type WiredRepository struct {
	Path    string `json:"path" doc:"Such as org/repo."`
	Problem string `json:"problem,omitempty" doc:"Why its webhook is missing, or out of date."`
}

// Wiring asks for a trigger's webhook to be made on its forge.
type Wiring struct {
	Server       string   `json:"server" doc:"This server's address as the forge reaches it, such as https://drydock.example.com."`
	Repositories []string `json:"repositories,omitempty" doc:"Paths such as org/repo. The default is all that the integration covers."`
}

// What becomes of a delivery. The first three are not final. A refused one was not the trigger's, or could not be read.
const (
	DeliveryScheduled = "scheduled"
	DeliveryPending   = "pending"
	DeliveryWaiting   = "waiting"
	DeliveryStarted   = "started"
	DeliveryIgnored   = "ignored"
	DeliveryFailed    = "failed"
	DeliveryRefused   = "refused"
)

// Delivery is a webhook or a scheduled time, and what became of it.
type Delivery struct {
	ID        string     `json:"id"`
	Time      time.Time  `json:"time"`
	Outcome   string     `json:"outcome" enum:"scheduled,pending,waiting,started,ignored,failed,refused"`
	Reason    string     `json:"reason,omitempty"`
	Run       string     `json:"run,omitempty"`
	RunStatus run.Status `json:"runStatus,omitempty" doc:"That run's status, while it is stored."`

	Event      string `json:"event,omitempty"`
	Sender     string `json:"sender,omitempty"`
	Repository string `json:"repository,omitempty"`
	Number     int    `json:"number,omitempty" doc:"Of the issue or pull request."`
	IsPull     bool   `json:"isPull,omitempty"`
}

// Repositories is what a credential can reach on its forge.
type Repositories struct {
	Paths []string `json:"paths" doc:"Such as org/repo."`
	More  bool     `json:"more,omitempty" doc:"There are more than the 1,000 listed."`
}

// Coverage says which repositories an integration is for.
type Coverage struct {
	Repositories []string `json:"repositories" doc:"Patterns such as org/repo, org/* or group/**."`
}
