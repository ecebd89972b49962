package order

import (
	"strings"

	"github.com/drydock/drydock/internal/base/input"
)

// PullRequest asks for the change to be pushed to the source's repository, and proposed there.
type PullRequest struct {
	Base   string   `json:"base,omitempty" doc:"The branch to merge into. The default is the source's."`
	Draft  bool     `json:"draft,omitempty" doc:"Open it as a draft. A run that needs review always does."`
	Title  string   `json:"title,omitempty" doc:"The default is the start of the task's prompt."`
	Labels []string `json:"labels,omitempty" doc:"The forge's labels to put on it."`
}

// Complete normalises the request and records what is wrong, given the source that it is for.
func (p *PullRequest) Complete(ps *input.Problems, field string, from Source) {
	if from.Type == SourceURL || from.Type == SourceTemplate {
		ps.Add(field, "a source of type %s has no repository to push to; use a git source, or remove pullRequest", from.Type)
	}
	p.Base, p.Title = strings.TrimPrefix(strings.TrimSpace(p.Base), "refs/heads/"), strings.TrimSpace(p.Title)
	if strings.HasPrefix(p.Base, "-") || strings.ContainsAny(p.Base, ` ~^:?*[\`) || strings.Contains(p.Base, "..") {
		ps.Add(field+".base", "%q cannot be the name of a branch", input.Clip(p.Base))
	}
	checkLine(ps, field+".base", p.Base, 1024)
	checkLine(ps, field+".title", p.Title, 1024)
	if len(p.Labels) > 20 {
		ps.Add(field+".labels", "there are more than 20")
	}
	for i, label := range p.Labels {
		if strings.TrimSpace(label) == "" || strings.Contains(label, ",") {
			ps.Add(input.Index(field+".labels", i), "write one label's name, without a comma")
		}
		checkLine(ps, input.Index(field+".labels", i), label, 255)
	}
}
