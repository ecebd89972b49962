// Package digest names things by their SHA-256.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

// Ref names stored content. The zero Ref names nothing.
type Ref struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

// Of returns the SHA-256, in hex, of plain data as JSON.
func Of(parts ...any) string {
	h := sha256.New()
	if err := json.NewEncoder(h).Encode(parts); err != nil {
		panic(fmt.Sprintf("digest: %v", err))
	}
	return hex.EncodeToString(h.Sum(nil))
}
