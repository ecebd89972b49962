package change

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-efc", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
	return string(output)
}

// baseAfter returns a repository of its own, with one commit of what a script makes of some files.
func baseAfter(t *testing.T, script string) Base {
	dir := t.TempDir()
	ids := strings.Fields(shell(t, dir, `git init -q; seq 20 >a; printf '\0one' >bin; mkdir d; seq 30 40 >d/b; `+script+`
		git add -A; git -c user.name=a -c user.email=a@b commit -qm base; git rev-parse HEAD HEAD^{tree}`))
	return Base{GitDir: filepath.Join(dir, ".git"), Commit: ids[0], Tree: ids[1], Workspace: dir}
}

func TestMerge(t *testing.T) {
	const two = "sed -i s/^2$/two/ a"
	for name, c := range map[string]struct{ change, upstream, conflicts, unresolved, show, want string }{
		"other lines":          {two, "echo end >>a", "", "", "grep [a-z] a", "two end"},
		"there already":        {two, two, "", "", "git status --short", ""},
		"a file was renamed":   {two, "mv a z", "", "", "git status --short", "M z"},
		"a folder was renamed": {"echo c >d/c", "mv d e", "", "", "git status --short", "?? e/c"},
		"the same line":        {two, "sed -i s/^2$/zwei/ a", "a", "a", "grep [a-z] a", "<<<<<<< the new base zwei two >>>>>>> the change"},
		"renamed and the same": {two, "sed s/^2$/zwei/ a >z; rm a", "z", "z", "grep -c '^[<>]' z", "2"},
		"both add a file":      {"echo mine >'é f'", "echo theirs >'é f'", "é f", "é f", "grep -c e 'é f'", "4"},
		"edited and deleted":   {two, "rm a", "a", "", "grep [a-z] a", "two"},
		"deleted and edited":   {"rm a", two, "a", "", "git status --short", ""},
		"deleted and renamed":  {"rm a", "mv a z", "z", "", "git status --short", ""},
		"a folder and a file":  {"mkdir x; echo mine >x/y", "echo theirs >x", "x", "", "set +f; cat x/y x~*", "mine theirs"},
		"a binary file":        {`printf '\0mine' >bin`, `printf '\0theirs' >bin`, "bin", "", `tr -d '\0' <bin`, "mine"},
		"a file and a folder":  {"echo mine >x", "mkdir x; echo theirs >x/y", "x", "", "set +f; cat x/y x~*", "theirs mine"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			from, onto := baseAfter(t, ":"), baseAfter(t, c.upstream)
			patch := shell(t, baseAfter(t, ":").Workspace, c.change+"; git add -A; git diff --cached --binary --full-index -M")
			opened, err := Open(t.Context(), from, t.TempDir(), strings.NewReader(patch))
			if err != nil {
				t.Fatal(err)
			}
			defer opened.Close()
			merged, err := Merge(t.Context(), opened, from, onto, t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			defer merged.Close()
			var rebased bytes.Buffer
			if _, err := merged.Patch(t.Context(), &rebased); err != nil {
				t.Fatal(err)
			}
			unresolved, err := Unresolved(bytes.NewReader(rebased.Bytes()), int64(rebased.Len()))
			if err != nil || !strings.HasPrefix(conflictPaths(merged.Conflicts), c.conflicts) || (c.conflicts == "") != (merged.Conflicts == nil) || conflictPaths(unresolved) != c.unresolved {
				t.Errorf("conflicts %v, unresolved %v, %v", merged.Conflicts, unresolved, err)
			}
			file := filepath.Join(t.TempDir(), "patch")
			if err := os.WriteFile(file, rebased.Bytes(), 0o600); err != nil {
				t.Fatal(err)
			}
			shown := shell(t, onto.Workspace, fmt.Sprintf("test ! -s '%s' || git apply '%[1]s'; %s", file, c.show))
			if got := strings.Join(strings.Fields(shown), " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func conflictPaths(conflicts []Conflict) string {
	var paths []string
	for _, c := range conflicts {
		paths = append(paths, c.Path)
	}
	return strings.Join(paths, ",")
}
