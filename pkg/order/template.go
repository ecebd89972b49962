package order

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
)

var placeholder = regexp.MustCompile(`\{\{ ?([A-Za-z_]\w*) ?\}\}`)

// Rendered returns a template source's files, with its variables filled in. A placeholder that names no
// variable stays as it is, and a value is never read for placeholders itself. In JSON and TOML, where a
// placeholder stands between quotes, the value is escaped so that it stays one string.
func (s Source) Rendered() []File {
	fill := func(text string, escape bool) string {
		return placeholder.ReplaceAllStringFunc(text, func(found string) string {
			value, known := s.Variables[strings.Trim(found, "{} ")]
			if !known {
				return found
			}
			if escape {
				quoted, _ := input.FormatJSON(value) // Any string can be encoded.
				return string(quoted[1 : len(quoted)-2])
			}
			return value
		})
	}
	files := slices.Clone(s.Files)
	for i := range files {
		f := &files[i]
		f.Path = fill(f.Path, false)
		f.Source.Content = fill(f.Source.Content, slices.Contains([]string{".json", ".toml"}, path.Ext(f.Path)))
	}
	return files
}

// Sample returns the source with the variables that don't affect setup at their sample values.
func (s Source) Sample() Source {
	s.Variables = maps.Clone(s.Variables)
	for name, value := range s.Cosmetic {
		if _, used := s.Variables[name]; used {
			s.Variables[name] = value
		}
	}
	return s
}

func (s *Source) completeTemplate(ps *input.Problems, field string) {
	CheckName(ps, field+".templateId", s.TemplateID)
	completeFiles(ps, field+".files", s.Files)
	longest, size := 0, 0
	for _, value := range slices.Concat(slices.Collect(maps.Values(s.Variables)), slices.Collect(maps.Values(s.Cosmetic))) {
		longest = max(longest, len(value))
	}
	for _, f := range s.Files {
		size += (strings.Count(f.Source.Content, "{{") + strings.Count(f.Path, "{{")) * longest
	}
	if size > 64<<20 {
		ps.Add(field+".variables", "filled in, they could make the files larger than 64 MiB; use shorter values")
		return
	}
	for _, variant := range []Source{*s, s.Sample()} {
		taken := map[string]bool{}
		for _, f := range variant.Rendered() {
			clean := cleanPath(ps, field+".variables", f.Path)
			if f.Source.Kind == FileSecret || taken[clean] || slices.Contains(strings.Split(strings.ToLower(clean), "/"), ".git") {
				ps.Add(field, "%q cannot be one of the project's files: it is a secret, is in .git, or is there twice", input.Clip(f.Path))
			}
			taken[clean] = true
		}
		if len(*ps) > 0 {
			return
		}
	}
}

// Files yields every file entry of the order, by its field.
func (o *Order) Files(yield func(string, *File) bool) {
	lists := map[string][]File{"overrides.files": o.Overrides.Files, "workspaceSource.files": o.WorkspaceSource.Files, "sandbox.context": o.Sandbox.Context}
	if o.Bootstrap != nil {
		lists["bootstrap.files"] = o.Bootstrap.Files
	}
	if o.InPlace != nil && o.InPlace.Apart != nil {
		lists["inPlace.apart.sandbox.context"] = o.InPlace.Apart.Sandbox.Context
	}
	if o.Execution != nil {
		lists["execution.files"] = o.Execution.Files
	}
	for i, c := range o.Checks {
		lists[input.Index("checks", i)+".files"] = c.Files
	}
	for _, field := range slices.Sorted(maps.Keys(lists)) {
		for i := range lists[field] {
			if !yield(input.Index(field, i), &lists[field][i]) {
				return
			}
		}
	}
}

// Documents lists the digests of the documents that the order was admitted with.
func (o Order) Documents() (digests []string) {
	for _, f := range o.Files {
		if f.Source.SHA256 != "" {
			digests = append(digests, f.Source.SHA256)
		}
	}
	return digests
}
