//go:build !linux

package runtime

// Main returns at once: the runtime runs only on Linux.
func Main() {}
