// Package versions gives a project the version of its language that it asks for.
//
// Wanted reads the project's files. Probe is a script for a sandbox, which lists what is installed there, and
// Choose sets the one against the other. A pin, like .nvmrc, is one developer's choice, so another version may
// stand in for it. A range, like engines, is what the project supports.
package versions

import (
	"bytes"
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/bounded/manifests"
	"github.com/drydock/drydock/internal/base/lazyregexp"
)

const maxFile, maxText = 1 << 20, 200

// Wish is what a project asks of one language.
type Wish struct {
	Program   string `json:"program"`
	Pin       string `json:"pin,omitempty"`
	PinFile   string `json:"pinFile,omitempty"`
	Range     string `json:"range,omitempty"`
	RangeFile string `json:"rangeFile,omitempty"`
}

// Wanted reads the files at the top of a workspace.
func Wanted(workspace fs.FS) (wishes []Wish) {
	read := func(name string) []byte {
		return bytes.TrimPrefix(bounded.ReadFile(workspace, name, maxFile), []byte("\uFEFF"))
	}
	for _, l := range languages {
		w := Wish{Program: l.program}
		w.Pin, w.PinFile = l.pin(read)
		if files, _ := fs.Glob(workspace, l.manifest); len(files) > 0 && l.supported != nil {
			w.Range, w.RangeFile = strings.Join(strings.Fields(l.supported(read(files[0]))), " "), files[0]
		}
		if firstIn(w.Range) == nil || len(w.Range) > maxText {
			w.Range, w.RangeFile = "", ""
		}
		if w.Pin != "" || w.Range != "" {
			wishes = append(wishes, w)
		}
	}
	return wishes
}

// anyVersion matches a pin that names no version in particular.
var anyVersion = lazyregexp.New(`^(|system|node|stable|latest|current|lts.*)$`)

func (l language) pin(read func(string) []byte) (pin, file string) {
	for _, file := range slices.Concat(l.files, []string{".tool-versions", "mise.toml", ".mise.toml"}) {
		pin := l.pinIn(file, read(file))
		pin = cmp.Or(nodeLines[strings.ToLower(pin)], pin)
		if !anyVersion().MatchString(pin) && len(pin) <= maxText {
			return pin, file
		}
	}
	return "", ""
}

func (l language) pinIn(file string, content []byte) string {
	if strings.HasSuffix(file, ".toml") {
		var mise struct{ Tools map[string]any }
		_ = manifests.TOML(content, &mise) // mise itself reports a malformed one.
		for _, plugin := range l.plugins {
			if pin, ok := mise.Tools[plugin].(string); ok {
				return pin
			}
		}
		return ""
	}
	for line := range strings.Lines(string(content)) {
		line, _, _ = strings.Cut(line, "#")
		switch words := strings.Fields(line); {
		case file != ".tool-versions" && len(words) > 0:
			return words[0]
		case len(words) > 1 && slices.Contains(l.plugins, words[0]):
			return words[1]
		}
	}
	return ""
}

func nodeEngines(content []byte) string {
	var manifest struct{ Engines struct{ Node string } }
	_ = bounded.JSON(content, &manifest)
	return manifest.Engines.Node
}

func composerPHP(content []byte) string {
	var manifest struct{ Require struct{ PHP string } }
	_ = bounded.JSON(content, &manifest)
	return manifest.Require.PHP
}

func firstGroup(pattern string) func([]byte) string {
	compiled := lazyregexp.New(pattern)
	return func(content []byte) string {
		if m := compiled().FindSubmatch(content); m != nil {
			return strings.NewReplacer(`"`, "", "'", "", ")", "", "]", "", ".freeze", "").Replace(string(m[1]))
		}
		return ""
	}
}

func (w Wish) language() language {
	return languages[slices.IndexFunc(languages, func(l language) bool { return l.program == w.Program })]
}
