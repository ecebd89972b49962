package service

import (
	"strings"
	"sync"

	"github.com/drydock/drydock/internal/base/clip"
)

const (
	maxLog = 1 << 20
	// quotedLines is how many of a service's last lines a message has, within quotedBytes.
	quotedLines, quotedBytes = 12, 2 << 10
)

// LogName names the artifact that holds a service's output.
func LogName(service string) string { return "service-" + service + ".log" }

// log keeps the end of a service's output. It is safe for concurrent use.
type log struct {
	mu   sync.Mutex
	tail clip.Tail
}

func newLog() *log { return &log{tail: clip.Tail{Max: maxLog}} }

func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tail.Write(p)
}

// all returns whole lines, since a secret that was cut could not be masked.
func (l *log) all() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := l.tail.String()
	if len(text) == maxLog {
		_, text, _ = strings.Cut(text, "\n")
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text
}

func (l *log) end() string {
	lines := strings.Split(strings.TrimSpace(l.all()), "\n")
	first, size := len(lines), 0
	for first > 0 && len(lines)-first < quotedLines && size+len(lines[first-1]) <= quotedBytes {
		first--
		size += len(lines[first])
	}
	return strings.ToValidUTF8(strings.Join(lines[first:], "\n"), "\ufffd")
}
