package archive

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/base/tree"
)

func TestATreeComesBackFromItsArchive(t *testing.T) {
	sh := func(dir, script string) string {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return string(output)
	}
	from, to := t.TempDir(), t.TempDir()
	t.Cleanup(func() { _, _ = tree.Remove(from), tree.Remove(to) })
	sh(from, `mkdir -p a/empty ro pins b/pins; echo x >ro/f; ln ro/f a/same; ln -s /etc out; echo y >"$(printf 'a/\377 \n')"; echo z >b/closed; chmod 0 b/closed; chmod 555 ro; chmod 755 a/same`)
	var archive bytes.Buffer
	if err := Pack(from, func(name string) bool { return name == "pins" }, &archive); err != nil {
		t.Fatal(err)
	}
	if err := Unpack(&archive, to); err != nil {
		t.Fatal(err)
	}
	const describe = `ls -ldi ro/f a/same | cut -d' ' -f1 | uniq | wc -l; cat ro/f; readlink out; ls -lR a b ro`
	if want, got := sh(from, describe), sh(to, describe+"; test ! -e pins"); got != want || !strings.Contains(got, "closed") {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
