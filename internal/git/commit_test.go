package git

import (
	"os"
	"path/filepath"
	"testing"
)

func TestACheckoutsSettingsCountForItsOwnRemote(t *testing.T) {
	checkout, global := t.TempDir(), filepath.Join(t.TempDir(), "config")
	t.Setenv("GIT_CONFIG_GLOBAL", global)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	if err := (Repo{WorkTree: checkout}).Run(t.Context(), nil, nil, "init", "--quiet"); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		global:                                 "[user]\nemail = home@example.com\n[gpg]\nprogram = mine\n",
		filepath.Join(checkout, ".git/config"): "[user]\nemail = work@example.com\n[gpg]\nprogram = theirs\n[remote \"origin\"]\nurl = https://example.com/work.git\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for remote, want := range map[string]string{"https://example.com/work.git": "work@example.com", "https://example.com/other.git": "home@example.com"} {
		address, _ := ParseAddress(remote)
		user, err := UserCommitter(t.Context(), checkout, address)
		if err != nil || user.Email != want || user.settings.Get("gpg.program") != "mine" {
			t.Errorf("%s: got %+v, %v", remote, user, err)
		}
	}
}
