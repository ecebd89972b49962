package vault

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/drydock/drydock/internal/base/atomicfile"
)

const minKeyLength = 26

// Key is an installation's root key: random text.
type Key string

// ParseKey accepts a key that an operator gave.
func ParseKey(text string) (Key, error) {
	if text = strings.TrimSpace(text); len(text) < minKeyLength {
		return "", fmt.Errorf("the key is shorter than %d characters; make one with: openssl rand -hex 32", minKeyLength)
	}
	return Key(text), nil
}

// LoadKey reads the key in a file, and first makes one if there is none.
func LoadKey(path string) (Key, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		fresh := rand.Text() + rand.Text() + "\n"
		if err = atomicfile.Create(path, 0o600, atomicfile.Bytes([]byte(fresh))); err == nil || errors.Is(err, fs.ErrExist) {
			text, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return "", fmt.Errorf("load the installation's key: %w", err)
	}
	return ParseKey(string(text))
}

// Signer returns the key that signs receipts.
func (k Key) Signer() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(k.derive("receipts")) }

// Fingerprint tells keys apart, and gives nothing of one away.
func (k Key) Fingerprint() string { return hex.EncodeToString(k.derive("fingerprint")[:8]) }

func (k Key) derive(purpose string) []byte {
	derived, err := hkdf.Key(sha256.New, []byte(k), nil, "drydock "+purpose, 32)
	if err != nil {
		panic(err) // Only a length above 8,160 bytes fails.
	}
	return derived
}
