package redact_test

import (
	"bytes"
	"encoding/base64"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/drydock/drydock/internal/change/redact"
	_ "github.com/drydock/drydock/internal/testkit/seeded"
)

func TestMaskingDoesNotDependOnHowTheStreamIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Two letters make secrets that overlap each other and themselves.
		a, b := rapid.StringMatching(`[xy]{6,9}`).Draw(t, "a"), rapid.StringMatching(`[xy]{6,9}`).Draw(t, "b")
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{a, b, a[:4], "x", "y", " "})).Draw(t, "text"), "")
		want := []byte(text)
		for i := range text {
			for _, value := range []string{a, b} {
				if strings.HasPrefix(text[i:], value) {
					copy(want[i:], strings.Repeat("*", len(value)))
				}
			}
		}
		var got bytes.Buffer
		m := redact.NewSet(map[string][]byte{"A": []byte(a), "B": []byte(b)}).Masking(&got)
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "cut")
			_, _ = io.WriteString(m, rest[:n])
			rest = rest[n:]
		}
		if _ = m.Close(); got.String() != string(want) || (m.Found != "") != (string(want) != text) {
			t.Fatalf("got %q, found %q, want %q", &got, m.Found, want)
		}
	})
}

func TestCommonEncodingsAreFound(t *testing.T) {
	const value = "p@ss \"word\"/0123456789"
	set := redact.NewSet(map[string][]byte{"KEY": []byte(value + "\n")})
	texts := []string{value, `p@ss \"word\"/0123456789`, "p%40ss+%22word%22%2F0123456789"}
	for _, prefix := range []string{"", "u", "u:"} {
		texts = append(texts, base64.StdEncoding.EncodeToString([]byte(prefix+value+"tail")))
	}
	for _, text := range texts {
		if found, _ := set.Copy(io.Discard, strings.NewReader("<"+text+">")); found != "KEY" {
			t.Errorf("%q was not found", text)
		}
	}
}

func TestOneLineOfAKeyIsMaskedButIsNoLeak(t *testing.T) {
	set := redact.NewSet(map[string][]byte{"KEY": []byte("-----BEGIN PRIVATE KEY-----\nAAAAC3NzaC1lZDI1NTE5\n")})
	var got bytes.Buffer
	if found, _ := set.Copy(&got, strings.NewReader("-----BEGIN PRIVATE KEY-----")); found != "" || strings.Trim(got.String(), "*") != "" {
		t.Errorf("found %q, and wrote %q", found, &got)
	}
}
