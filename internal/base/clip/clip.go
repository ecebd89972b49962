// Package clip shortens texts and lists for a message.
package clip

import (
	"fmt"
	"strings"
)

const ellipsis = "…"

// To returns at most limit bytes, of which the last are an ellipsis if text is longer.
func To(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return After(text, max(limit-len(ellipsis), 0))
}

// After puts an ellipsis in place of what follows the first n bytes. The result is valid UTF-8.
func After(text string, n int) string {
	if len(text) <= n {
		return strings.ToValidUTF8(text, "\uFFFD")
	}
	return strings.ToValidUTF8(text[:n], "") + ellipsis
}

// List joins the first n names, and counts the others.
func List(names []string, n int) string {
	if len(names) <= n {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:n], ", "), len(names)-n)
}

// Some is List with as many names as a message has room for.
func Some(names []string) string { return List(names, 5) }
