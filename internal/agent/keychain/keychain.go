// Package keychain reads the logins that Claude Code keeps in the Keychain of macOS. It never writes one.
package keychain

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"runtime"
	"time"
	"unicode/utf8"
)

// Program is the system's own reader, which the agent uses too, so macOS asks for no permission. It is empty on other systems.
var Program = map[string]string{"darwin": "/usr/bin/security"}[runtime.GOOS]

const (
	exitNotFound = 44
	// patience leaves a person time to answer, should macOS ask them to unlock it.
	patience = time.Minute
)

// Item names a password of the current user. The zero Item names none.
type Item struct {
	Service string
	// MovedBy is a variable that moves the agent's directory. Each directory has an item of its own.
	MovedBy string
}

// Read returns the item's text, or fs.ErrNotExist.
func (i Item) Read() ([]byte, error) {
	if Program == "" || i.Service == "" {
		return nil, fs.ErrNotExist
	}
	service := i.Service
	if dir := os.Getenv(i.MovedBy); dir != "" {
		service += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(dir)))
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	text, err := exec.CommandContext(ctx, Program, "find-generic-password", "-a", account(), "-s", service, "-w").Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == exitNotFound {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, fmt.Errorf("read %q from the Keychain: %w; if that is locked, as it is over ssh, run: security unlock-keychain", service, err)
	}
	text = bytes.TrimSpace(text)
	if plain, err := hex.DecodeString(string(text)); err == nil && utf8.Valid(plain) { // It prints so what is not all ASCII.
		return plain, nil
	}
	return text, nil
}

// ReadOrFile returns the item's text, or else the file's, as the agent does. It says which it was.
func (i Item) ReadOrFile(file string) (text []byte, where string, err error) {
	text, keychainErr := i.Read()
	if keychainErr == nil {
		return text, "the Keychain", nil
	}
	text, err = os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		err = keychainErr
	}
	return text, file, err
}

func account() string {
	if name := os.Getenv("USER"); name != "" {
		return name
	}
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return ""
}
