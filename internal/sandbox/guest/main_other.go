//go:build !linux

package guest

// Main returns at once: the runtime runs only on Linux.
func Main() {}

// Enabled reports that this program cannot be a runtime.
func Enabled() bool { return false }
