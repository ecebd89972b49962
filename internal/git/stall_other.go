//go:build !linux

package git

// effortOf needs Linux's /proc. Here, curl's and ssh's own time-outs must do.
func effortOf(int) (e effort, known bool) { return e, false }

func canWatch() bool { return false }
