package api

import (
	"encoding/json"
	"time"

	"github.com/drydock/drydock/pkg/order"
)

// Integration is a credential for some of the repositories on one host.
type Integration struct {
	Name         string   `json:"name,omitempty"`
	Type         string   `json:"type"`
	URL          string   `json:"url,omitempty" doc:"The forge's web address. The default is where its makers host it."`
	API          string   `json:"api,omitempty" doc:"The API's address, if it is not where that type has it."`
	Repositories []string `json:"repositories" doc:"Patterns such as org/repo, org/* or group/**."`
	Username     string   `json:"username,omitempty" doc:"The account that goes with the token, where one is needed."`
	Email        string   `json:"email,omitempty" doc:"The address on its commits."`
	AppID        string   `json:"appId,omitempty" doc:"github: an App's id or client id, in place of a token."`

	Token  string `json:"token,omitempty" writeOnly:"true"`
	AppKey string `json:"appKey,omitempty" writeOnly:"true" doc:"The App's private key, as PEM."`
	SSHKey string `json:"sshKey,omitempty" writeOnly:"true" doc:"A private key for ssh addresses."`
}

// Trigger starts runs.
type Trigger struct {
	Name        string `json:"name,omitempty"`
	Kind        string `json:"kind,omitempty" doc:"The default is the integration's type."`
	Integration string `json:"integration,omitempty" doc:"Whose repositories it is for. A forge's trigger needs one."`
	Preset      string `json:"preset,omitempty" enum:"issue-labeled,command,review,failed-ci" doc:"Fills in the events, a filter and most of the order."`

	Schedule string   `json:"schedule,omitempty" doc:"cron: five fields, or a word like @daily."`
	TimeZone string   `json:"timeZone,omitempty" doc:"cron: such as Europe/Berlin. The default is UTC."`
	Events   []string `json:"events,omitempty" doc:"The types of event that it is for. The default is all."`
	Filter   string   `json:"filter,omitempty" doc:"A CEL condition on event and payload."`

	Order    order.Order `json:"order,omitzero" doc:"Some of its text fields can have placeholders, like ${{ event.title }}."`
	FollowUp bool        `json:"followUp,omitempty" doc:"It only adds to Drydock's own pull requests, so its order is only a taskPrompt."`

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
	Account    string `json:"account,omitempty" doc:"Whose it is, if the forge says."`
	Repository string `json:"repository,omitempty" doc:"The repository that was tried, if any."`
}

// What becomes of a delivery. The first three are not final.
const (
	DeliveryScheduled = "scheduled"
	DeliveryPending   = "pending"
	DeliveryWaiting   = "waiting"
	DeliveryStarted   = "started"
	DeliveryIgnored   = "ignored"
	DeliveryFailed    = "failed"
)

// Delivery is a webhook or a scheduled time, and what became of it.
type Delivery struct {
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Outcome string    `json:"outcome" enum:"scheduled,pending,waiting,started,ignored,failed"`
	Reason  string    `json:"reason,omitempty"`
	Run     string    `json:"run,omitempty"`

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
