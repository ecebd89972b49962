package order

import (
	"strings"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// Revision names another state of a source. The zero Revision is the newest one of the source's own branch.
type Revision struct {
	Ref    string  `json:"ref,omitempty" maxLength:"1024" doc:"A branch, a tag or a commit of the source's repository."`
	Upload *Source `json:"upload,omitempty" doc:"Set by the CLI, in place of ref: a commit or a directory that it has uploaded."`
}

// likelyCommit has a longer minimum than a source's commit, since a ref could also be a branch called feed or 1234.
var likelyCommit = lazyregexp.New(`^[0-9a-f]{7,64}$`)

// At returns the source at another revision. field names that revision in a refusal.
func (s Source) At(to Revision, field string) (Source, error) {
	ref := strings.TrimSpace(to.Ref)
	switch {
	case to.Upload != nil && (to.Upload.Upload == "" || ref != ""):
		return s, input.Refuse(field+".upload", "only the CLI sets this; remove it")
	case to.Upload != nil:
		return *to.Upload, nil
	case s.Upload != "":
		return s, input.Refuse(field, "the source was uploaded from %s, so its other commits must be too; use the drydock command there", s)
	case s.Type == SourceURL && ref == "":
		return s, nil
	case s.Type != SourceGit:
		return s, input.Refuse(field, "the source is of type %s, which has no other commits", s.Type)
	}
	s.Commit = ""
	switch {
	case likelyCommit().MatchString(ref):
		s.Commit = ref
	case ref != "" && ref != "HEAD":
		s.Branch = ref
	}
	return s, nil
}
