package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/node"
	"github.com/drydock/drydock/internal/sandbox/local"
)

func TestOnlyAYesRunsSudo(t *testing.T) {
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "sudo"), []byte("#!/bin/sh\nexec \"$@\""), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	out, err := os.Create(filepath.Join(bin, "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	for answer, want := range map[string]bool{"y\n": true, "Yes\r\n": true, "": false, "\n": false, "no\n": false, "yesterday\n": false} {
		remedy := &local.Remedy{File: filepath.Join(t.TempDir(), "profile"), Content: "allowed\n", Load: []string{"true"}}
		changed, err := (&app{out: newPrinter(out)}).offerRemedies(t.Context(), []node.Finding{{OK: true}, {Remedy: remedy}}, strings.NewReader(answer))
		if written, _ := os.ReadFile(remedy.File); err != nil || changed != want || want != (string(written) == remedy.Content) {
			t.Errorf("%q: changed is %v, and the file has %q: %v", answer, changed, written, err)
		}
	}
}
