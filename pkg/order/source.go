package order

import (
	"cmp"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/drydock/drydock/internal/base/input"
)

// The kinds of workspace source.
const (
	SourceGit      = "git"
	SourceURL      = "url"
	SourceLocal    = "local"
	SourceTemplate = "template"
	// SourceDirectory is a suite's directory exactly as it stood. Its Files are archives, laid one over another.
	SourceDirectory = "directory"
)

// DefaultDepth is how many commits of history a workspace holds unless the order says otherwise.
const DefaultDepth = 100

// Source says where a workspace's files come from. Type decides which other fields apply.
type Source struct {
	Type string `json:"type" enum:"git,url,local,template,directory" doc:"Where the files come from. Only a suite writes directory."`

	Repository string   `json:"repository,omitempty" doc:"git: an https, ssh or scp-style URL; from the CLI, a path too."`
	Branch     string   `json:"branch,omitempty" doc:"git: a branch or tag. The default is the remote's HEAD."`
	Commit     string   `json:"commit,omitempty" doc:"git: a short or full commit, at any depth."`
	Depth      int      `json:"depth,omitempty" doc:"git, local: commits of history in the workspace. The default is 100."`
	Sparse     []string `json:"sparse,omitempty" doc:"git: check out only these directories, and the files at the top."`
	Exclude    []string `json:"exclude,omitzero" doc:"git, local: ignore patterns, as in .git/info/exclude, for new files that are no part of a change. The CLI's default is your own exclude files."`

	URL    string `json:"url,omitempty" doc:"url: the archive to download."`
	Format string `json:"format,omitempty" enum:"zip,tar.gz,tar" doc:"url: the archive's format. The default is read from its content."`
	SHA256 string `json:"sha256,omitempty" doc:"url: the archive's checksum."`

	Path string `json:"path,omitempty" doc:"local: a directory, relative to the order's file."`

	TemplateID string            `json:"templateId,omitempty" doc:"template: the template whose files to start from."`
	Variables  map[string]string `json:"variables,omitempty" doc:"template: the values of its variables."`
	Files      []File            `json:"files,omitzero" doc:"Set by Drydock: the run's own copy of the template's files."`
	Cosmetic   map[string]string `json:"cosmetic,omitempty" doc:"Set by Drydock: sample values of the variables that do not affect setup."`

	Upload string `json:"upload,omitempty" doc:"Set by the CLI: the digest of the uploaded files that stand in for a path."`
}

var (
	commitPattern = regexp.MustCompile(`^[0-9a-f]{4,64}$`)
	digestPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// Complete fills in the defaults and records what is wrong.
func (s *Source) Complete(ps *input.Problems, field string) {
	if s.Type == SourceDirectory && len(s.Files) > 0 {
		ps.Only(field, *s, "a suite's directory", "type", "path", "files")
		s.completeDirectory(ps, field)
		return
	}
	if !ps.Choose(field+".type", &s.Type, SourceGit, SourceURL, SourceLocal, SourceTemplate) {
		return
	}
	kind := "a source of type " + s.Type
	switch s.Type {
	case SourceGit:
		ps.Only(field, *s, kind, "type", "repository", "branch", "commit", "depth", "sparse", "exclude", "upload")
		s.completeGit(ps, field)
	case SourceURL:
		ps.Only(field, *s, kind, "type", "url", "format", "sha256")
		s.completeURL(ps, field)
		return
	case SourceTemplate:
		ps.Only(field, *s, kind, "type", "templateId", "variables", "files", "cosmetic")
		s.completeTemplate(ps, field)
		return
	case SourceLocal:
		ps.Only(field, *s, kind, "type", "path", "depth", "exclude", "upload")
		s.Path = cmp.Or(s.Path, ".")
	}
	completeCount(ps, field+".depth", &s.Depth, DefaultDepth, math.MaxInt32)
	for i, pattern := range s.Exclude {
		if !IsPattern(pattern) {
			ps.Add(input.Index(field+".exclude", i), "write one line of a .gitignore file, like *.swp")
		}
	}
	if s.Upload != "" && !digestPattern.MatchString(s.Upload) {
		ps.Add(field+".upload", "only the CLI sets this; remove it")
	}
}

// IsPattern reports whether a line can be one of a source's Exclude.
func IsPattern(line string) bool {
	return line != "" && len(line) <= 4096 && utf8.ValidString(line) && !strings.ContainsAny(line, "\x00\n")
}

func (s *Source) completeGit(ps *input.Problems, field string) {
	s.Repository, s.Branch = strings.TrimSpace(s.Repository), strings.TrimSpace(s.Branch)
	if s.Repository == "" || strings.HasPrefix(s.Repository, "-") {
		ps.Add(field+".repository", "write a URL like https://example.com/org/repo, or a path")
	}
	if strings.HasPrefix(s.Branch, "-") {
		ps.Add(field+".branch", "a branch's name cannot start with -")
	}
	checkLine(ps, field+".repository", s.Repository, 4096)
	checkLine(ps, field+".branch", s.Branch, 1024)
	if s.Commit = strings.ToLower(strings.TrimSpace(s.Commit)); s.Commit != "" && !commitPattern.MatchString(s.Commit) {
		ps.Add(field+".commit", "%q is not a commit; write at least 4 of its hex digits, or put a branch or tag in branch", input.Clip(s.Commit))
	}
	for i, dir := range s.Sparse {
		s.Sparse[i] = cleanPath(ps, input.Index(field+".sparse", i), dir)
	}
}

func (s *Source) completeURL(ps *input.Problems, field string) {
	s.URL = strings.TrimSpace(s.URL)
	checkHTTP(ps, field+".url", s.URL)
	if s.Format != "" {
		ps.Choose(field+".format", &s.Format, "zip", "tar.gz", "tar")
	}
	s.SHA256 = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s.SHA256)), "sha256:")
	if s.SHA256 != "" && !digestPattern.MatchString(s.SHA256) {
		ps.Add(field+".sha256", "write the 64 hex digits that sha256sum prints")
	}
}

// NamesPath reports whether the source is a directory on the machine where the order was written.
func (s Source) NamesPath() bool {
	before, _, hasColon := strings.Cut(s.Repository, ":")
	remote := hasColon && !strings.Contains(before, "/") && !strings.EqualFold(before, "file")
	return s.Type == SourceLocal || s.Type == SourceGit && !remote
}

// Anchor makes a relative path absolute, from dir.
func (s *Source) Anchor(dir string) (err error) {
	path := &s.Repository
	if s.Type == SourceLocal {
		path = &s.Path
	}
	if !s.NamesPath() || filepath.IsAbs(*path) || strings.HasPrefix(strings.ToLower(*path), "file:") {
		return nil
	}
	if rest, ok := strings.CutPrefix(*path, "~/"); ok {
		if dir, err = os.UserHomeDir(); err != nil {
			return err
		}
		*path = rest
	}
	*path, err = filepath.Abs(filepath.Join(dir, *path))
	return err
}

// Redacted returns the source without credentials in its URLs, for showing and signing.
func (s Source) Redacted() Source {
	s.Repository, s.URL = redactURL(s.Repository), redactURL(s.URL)
	return s
}

// String names the source in a list.
func (s Source) String() string {
	s = s.Redacted()
	return cmp.Or(s.Repository, s.URL, s.Path, s.TemplateID)
}

// redactURL drops the query too, where signed URLs carry their token.
func redactURL(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return address
	}
	u.User, u.RawQuery = nil, ""
	return u.String()
}
