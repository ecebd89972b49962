package setup

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/pkg/order"
)

// maxSearched bounds the bytes of a step's inputs that are searched for names.
const maxSearched = 16 << 20

// Touch is a path that a change touches.
type Touch struct {
	Path string `json:"path"`
	// Reshaped says that more changed than a regular file's content: it is new or gone, is a link, or has
	// another mode. A command can notice that without opening the file.
	Reshaped bool `json:"reshaped,omitempty"`
	// Added is set for a new file: to its path, or to the highest of its directories that is new too.
	Added string `json:"added,omitempty"`
}

// NewTouch describes a change to a path of a workspace, which is given as it was before.
func NewTouch(before fs.FS, file string, reshaped bool) Touch {
	return Touch{Path: file, Reshaped: reshaped, Added: firstMissing(before, file)}
}

// settingsFile matches what a tool may look for by a name that is written nowhere in the project. Its
// group is the directory that the tool looks in.
var settingsFile = lazyregexp.New(`(?i)^(.*?/)??(\.[^/]+(/[^/]+)?|[^/]*(config|makefile)[^/]*|[^/]+\.(json[5c]?|toml|ya?ml|ini|cfg|conf|properties))$`)

// WhyRunAgain is Stale for setup, to which any manifest matters, as a whole sentence.
func (s Step) WhyRunAgain(touches []Touch, commands []order.Command, workspace fs.FS) string {
	if why := ManifestChange(touches); why != "" {
		return why
	}
	if why := s.Stale(touches, commands, workspace); why != "" {
		return "setup " + why
	}
	return ""
}

// ManifestChange says which manifest is touched, if any. A package manager looks for many that are not there.
func ManifestChange(touches []Touch) string {
	if i := slices.IndexFunc(touches, func(t Touch) bool { return ecosystem.IsManifest(t.Path) }); i >= 0 {
		return touches[i].Path + " changed"
	}
	return ""
}

// Stale says why a change may matter to the step, as the end of a sentence about it. It is empty if the
// record shows that it cannot. snapshot is the workspace as the step left it.
func (s Step) Stale(touches []Touch, commands []order.Command, snapshot fs.FS) string {
	if len(touches) == 0 || len(commands) == 0 {
		return ""
	}
	if !s.Inputs.Whole {
		return cmp.Or(s.Inputs.Doubt, "was not watched")
	}
	for _, t := range touches {
		if why := s.saw(t, snapshot); why != "" {
			return why
		}
	}
	known, whole := s.names(commands, snapshot)
	if !whole {
		return "read too much to tell what else it looked for"
	}
	for _, t := range touches {
		if known.mayHaveProbed(t, snapshot) {
			return "may have looked for " + t.Path
		}
	}
	return ""
}

// saw goes by what was observed.
func (s Step) saw(t Touch, snapshot fs.FS) string {
	switch {
	case has(s.Inputs.Opened, t.Path):
		return "read " + t.Path
	case s.Wrote(t.Path):
		return "wrote " + t.Path
	case !t.Reshaped && !isEmpty(snapshot, t.Path): // tar and the like do not open an empty file.
		return ""
	}
	// A new file shows in the nearest directory that was there. One that goes may take its directories along.
	entry := firstMissing(snapshot, t.Path)
	for dir := path.Dir(cmp.Or(entry, t.Path)); ; dir = path.Dir(dir) {
		if has(s.Inputs.Listed, dir) {
			return "listed the directory that holds " + t.Path
		}
		if entry != "" || dir == "." {
			return ""
		}
	}
}

func isEmpty(snapshot fs.FS, file string) bool {
	info, err := fs.Lstat(snapshot, file)
	return err == nil && info.Size() == 0
}

// firstMissing returns the path, or its highest directory, that the snapshot lacks. It is empty if none does.
func firstMissing(snapshot fs.FS, file string) (missing string) {
	for ; file != "."; file = path.Dir(file) {
		if _, err := fs.Lstat(snapshot, file); err == nil {
			break
		}
		missing = file
	}
	return missing
}

// names is what a step could have asked about unseen, with a stat or a look-up that failed.
type names struct {
	scripted map[string]bool // Words of its commands, and of the files other than manifests that it read.
	declared map[string]bool // Words of the manifests that it read.
	stems    map[string]bool // Of what it read and made, which a rule of make's relates to other extensions.
	dirs     map[string]bool // Those that it read a file in or below.
}

func (s Step) names(commands []order.Command, snapshot fs.FS) (known names, whole bool) {
	known = names{scripted: map[string]bool{}, declared: map[string]bool{}, stems: map[string]bool{}, dirs: map[string]bool{}}
	for _, c := range commands {
		addWords(known.scripted, c.String())
	}
	for _, file := range slices.Concat(s.Inputs.Opened, s.Products) {
		known.stems[Stem(file)] = true
	}
	room := int64(maxSearched)
	for _, file := range s.Inputs.Opened {
		if s.Made(file) {
			continue
		}
		for dir := path.Dir(file); !known.dirs[dir]; dir = path.Dir(dir) {
			known.dirs[dir] = true
		}
		info, err := fs.Stat(snapshot, file)
		if err != nil || !info.Mode().IsRegular() {
			continue // It removed the file, or had made it for a moment.
		}
		if room -= info.Size(); room < 0 {
			return known, false
		}
		content, err := fs.ReadFile(snapshot, file)
		if err != nil {
			return known, false
		}
		if ecosystem.IsManifest(file) {
			addWords(known.declared, string(content))
		} else {
			addWords(known.scripted, string(content))
		}
	}
	return known, true
}

func (n names) mayHaveProbed(t Touch, snapshot fs.FS) bool {
	name := path.Base(t.Path)
	if n.stems[Stem(t.Path)] || mentions(n.scripted, name) {
		return true
	}
	if !t.Reshaped {
		return false
	}
	if m := settingsFile().FindStringSubmatch(t.Path); m != nil && n.dirs[path.Clean(m[1])] {
		return true
	}
	entry := path.Base(cmp.Or(firstMissing(snapshot, t.Path), t.Path))
	return mentions(n.declared, name) || mentions(n.scripted, entry) || mentions(n.scripted, Stem(name))
}

// Stem returns a path without its extension.
func Stem(file string) string {
	if extension := path.Ext(file); extension != path.Base(file) {
		return strings.TrimSuffix(file, extension)
	}
	return file
}

func separatesWords(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
}

func addWords(words map[string]bool, text string) {
	for word := range strings.FieldsFuncSeq(text, separatesWords) {
		words[word] = true
	}
}

// mentions reports whether every word of a file's name is among the words.
func mentions(words map[string]bool, name string) bool {
	return !slices.ContainsFunc(strings.FieldsFunc(name, separatesWords), func(word string) bool { return !words[word] })
}
