package personal

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/base/input"
)

// write makes a directory of files. A text that starts with -> is a link's target.
func write(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, isLink := strings.CutPrefix(text, "->"); isLink {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, os.WriteFile(path, []byte(text), 0o644))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func wantPaths(t *testing.T, got Files, want ...string) {
	t.Helper()
	var paths []string
	for _, f := range got.Files {
		paths = append(paths, f.Path)
	}
	if !slices.Equal(paths, want) {
		t.Errorf("got %q, want %q", paths, want)
	}
}

func TestGathersFromTheHome(t *testing.T) {
	t.Setenv("HOME", write(t, map[string]string{
		".a/RULES.md": "See @style.md, @~/notes/git.md and @../../outside.md, but not @~/.ssh/id or me@mail.md", ".a/style.md": "@RULES.md", "notes/git.md": "",
		".ssh/id": "", ".a/mail.md": "", ".a/given.md": "",
		".a/skills/tidy": "->../../dotfiles/tidy", "dotfiles/tidy/SKILL.md": "@~/.a/mail.md", "dotfiles/tidy/run.sh": "", "dotfiles/tidy/.env": "", "dotfiles/tidy/loop": "->.",
		"dotfiles/tidy/node_modules/x": "", "dotfiles/tidy/huge": strings.Repeat("x", input.MaxBytes+1), ".a/skills/broken": "->nowhere",
	}))
	t.Setenv("B_HOME", write(t, map[string]string{"RULES.md": ""}))
	if err := os.Chmod(Places{}.onHost("dotfiles/tidy/run.sh"), 0o700); err != nil {
		t.Fatal(err)
	}
	places := Places{Home: []string{".a/RULES.md", ".a/given.md", ".a/absent", ".a/skills", ".b/RULES.md"}, Project: []string{"RULES.md"}, Moved: map[string]string{".b": "$B_HOME"}}
	got := places.Gather(Project{}, []string{"~/.a/given.md"})
	wantPaths(t, got, "~/.a/RULES.md", "~/.a/skills/tidy/SKILL.md", "~/.a/skills/tidy/run.sh", "~/.b/RULES.md", "~/.a/style.md", "~/notes/git.md")
	if got.Names[1] != "~/.a/skills (2 files)" || got.Files[1].Executable || !got.Files[2].Executable || len(got.Skipped) != 1 || !strings.Contains(got.Skipped[0], "huge") {
		t.Errorf("named %q, and skipped %q", got.Names, got.Skipped)
	}
}

func TestGathersOnlyWhatGitIgnoresInACheckout(t *testing.T) {
	elsewhere := write(t, map[string]string{"id": "", "mine.md": ""})
	project := Project{
		StartIn: "web", Exclude: []string{"GLOBAL.md"},
		Snapshot: write(t, map[string]string{"FORCED.md": "", ".theirs": "->" + elsewhere}),
		Dir: write(t, map[string]string{
			".gitignore": "# mine\r\n*.local.md\r\nFORCED.md\n.a/\n.theirs\n", "web/.gitignore": "!KEPT.local.md",
			"A.local.md": "->" + elsewhere + "/mine.md", "web/A.local.md": "", "web/KEPT.local.md": "", "api/A.local.md": "",
			"GLOBAL.md": "", "FORCED.md": "", "NEW.md": "", ".a/skills/SKILL.md": "", ".theirs": "->" + elsewhere,
		}),
	}
	places := Places{Project: []string{"A.local.md", "KEPT.local.md", "GLOBAL.md", "FORCED.md", "NEW.md", ".a/skills", ".theirs", ".theirs/id"}}
	wantPaths(t, places.Gather(project, nil), "A.local.md", "GLOBAL.md", ".a/skills/SKILL.md", "web/A.local.md")
}

func TestOthersCannotPointAtTheUsersFiles(t *testing.T) {
	home := write(t, map[string]string{
		"keys/id": "", "diary.md": "", ".a/skills/keys": "->../../keys", "dotfiles/stowed/SKILL.md": "", "dotfiles/stowed/run.sh": "",
		".a/skills/theirs/SKILL.md": "", ".a/skills/theirs/id": "->../../../keys/id", ".a/skills/theirs/diary.md": "->../../../diary.md",
		".a/skills/stowed/SKILL.md": "->../../../dotfiles/stowed/SKILL.md", ".a/skills/stowed/run.sh": "->../../../dotfiles/stowed/run.sh",
	})
	t.Setenv("HOME", home)
	diary := "->" + home + "/diary.md"
	theirs := map[string]string{"AGENTS.md": "@~/diary.md", "NOTES.md": diary, "skills/x/SKILL.md": "", "skills/diary.md": diary}
	files := map[string]string{
		".gitignore": "*.local.md\n.a/\n", "IMPORTS.local.md": "->AGENTS.md", "HOPS.local.md": "->NOTES.md", ".a/skills": "->../skills",
		"APPLIED.local.md": "->" + home + "/keys/id", "SWITCHED.local.md": diary,
	}
	maps.Copy(files, theirs)
	project := Project{Dir: write(t, files), Snapshot: write(t, theirs)}
	for _, args := range [][]string{{"init"}, {"add", "-f", "SWITCHED.local.md"}} {
		if output, err := exec.Command("git", append([]string{"-C", project.Dir}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	places := Places{Home: []string{".a/skills"}, Project: []string{"IMPORTS.local.md", "HOPS.local.md", "APPLIED.local.md", "SWITCHED.local.md", ".a/skills"}}
	wantPaths(t, places.Gather(project, nil),
		"~/.a/skills/stowed/SKILL.md", "~/.a/skills/stowed/run.sh", "~/.a/skills/theirs/SKILL.md", "IMPORTS.local.md", ".a/skills/x/SKILL.md")
}

// FuzzImports checks that an import names only Markdown, and stays inside the home or the project.
func FuzzImports(f *testing.F) {
	f.Add("@a.md @~/b/../c.md\n@../../d.md @/etc/e.md @./~/f.md")
	f.Fuzz(func(t *testing.T, text string) {
		for _, from := range []string{"~/.a/RULES.md", "RULES.md"} {
			for _, name := range importsOf(File{Path: from, Content: []byte(text)}) {
				if !strings.HasSuffix(name, ".md") || !fs.ValidPath(name) {
					t.Errorf("%s imports %q", from, name)
				}
			}
		}
	})
}
