package mirrors

import (
	"os"
	"path/filepath"
	"testing"
)

func TestALaterCondarcReplacesOnlyWhatItGives(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"CONDARC", "CONDA_CHANNELS", "CONDA_CHANNEL_ALIAS", "XDG_CONFIG_HOME"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	for name, text := range map[string]string{".condarc": "channels: [first]\ndefault_channels: [first]", ".mambarc": "channels:\ndefault_channels: [later]"} {
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	settings, err := learn(t.TempDir())
	if got := string(settings.Files[".condarc"]); err != nil || got != "channels:\n- first\ndefault_channels:\n- later\n" {
		t.Errorf("%v:\n%s", err, got)
	}
}
