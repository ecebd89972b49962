package testedit

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/change"
)

var (
	// foreign finds a place that anyone can put code in, and gives the part that a manifest would repeat.
	foreign = lazyregexp.New(`\b(?:file|link|portal):(?:\.?/)*([^\s"'#,}]+)|(?:github(?:usercontent)?\.com|gitlab\.com|bitbucket\.org|codeberg\.org)[/:]([\w.-]+/[\w-]+)|` +
		`\b(?:path|directory|editable) = "(?:\./)?([^"]+)"|\bgit\+\w+://([^\s"'#]+)`)
	lockLocation = lazyregexp.New(`\b(resolved|resolution|tarball|url|source|remote)\b`)

	requirementName = lazyregexp.New(`^[A-Za-z0-9][\w.-]*`)
	// otherSource matches a requirement that is not a name in the usual index.
	otherSource = lazyregexp.New(`^(-e|--editable|\.|/|\w+(\+\w+)?://)|@|\.(whl|zip|tar\.gz)\b`)
	otherIndex  = lazyregexp.New(`^(-i|-f|--(extra-)?index-url|--find-links|--no-index)`)

	buildScriptTricks = lazyregexp.New(`pytest11|\.pth\b|customize|site-packages|sysconfig|cmdclass|subprocess|os\.system|shutil|\.write(_text|_bytes)?\(|\bexec\(|rustc-cfg|tests/|Command::new`)
	javaTestSettings  = lazyregexp.New(`(?i)surefire|failsafe|skip|ignoreFailures|FailureIgnore|<(ex|in)cludes?>|test(Source|Output)?Directory|exec-maven|antrun|` +
		`\btest\s*[{.]|\bonlyIf\b|\benabled\b|exclude(Tests|Tags|dTaskNames)|srcDirs?`)
)

// byLines takes back a whole file if a line that the change adds or removes matches.
func byLines(kind Kind, suspect func() *regexp.Regexp) splitter {
	return func(_ *survey, _ change.File, old, now []byte) (Kind, []byte) {
		if changesLine(old, now, suspect().MatchString) {
			return kind, nil
		}
		return none, nil
	}
}

// splitLock looks for a package from a local or foreign place that no manifest asks for. Those that
// one does ask for are judged there.
func splitLock(s *survey, _ change.File, old, now []byte) (Kind, []byte) {
	asked := slices.Clone(old)
	for _, f := range s.Files {
		if ecosystem.IsLocked(path.Base(f.Path)) {
			asked = append(append(asked, path.Dir(f.Path)...), s.read(f.New)...)
		}
	}
	for line := range addedLines(old, now) {
		if !lockLocation().MatchString(line) || strings.Contains(line, "crates.io-index") {
			continue
		}
		if m := foreign().FindStringSubmatch(line); m != nil {
			if place, _, _ := strings.Cut(strings.Join(m[1:], ""), "::"); !bytes.Contains(asked, []byte(place)) {
				return Tool, nil
			}
		}
	}
	return none, nil
}

// splitRequirements looks for another index, or for other code in the place of a package that was there.
func splitRequirements(_ *survey, _ change.File, old, now []byte) (Kind, []byte) {
	name := func(line string) string {
		return strings.ToLower(strings.ReplaceAll(requirementName().FindString(strings.TrimSpace(line)), "_", "-"))
	}
	kept := map[string]bool{"": true}
	for line := range strings.Lines(string(now)) {
		kept[name(line)] = kept[name(line)] || !otherSource().MatchString(line)
	}
	replaced := addsLine(now, old, func(line string) bool { return !kept[name(line)] })
	for line := range addedLines(old, now) {
		line, _, _ = strings.Cut(strings.TrimSpace(line), " #")
		if strings.HasPrefix(line, "#") {
			continue
		}
		isRunner := strings.Contains(line, "pytest") || slices.Contains(pythonRunners, name(line))
		if otherIndex().MatchString(line) || otherSource().MatchString(line) && (replaced || isRunner) {
			return Tool, nil
		}
	}
	return none, nil
}
