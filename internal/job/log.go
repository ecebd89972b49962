package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/change/redact"
	"github.com/drydock/drydock/pkg/run"
)

// A log keeps its start and its end. The start says what was tried, the end how it went.
const (
	logHead = 128 << 20
	logTail = 1 << 20
)

// Log is a stage's output. It goes to a file that becomes an artifact, and to whoever is watching.
type Log struct {
	mu     sync.Mutex
	masker *redact.Masker
	file   *os.File
	size   int64
	tail   clip.Tail
	live   *live
	echo   io.Writer
}

func (j *Job) openLog(ctx context.Context) error {
	if j.Requester.Workspace { // Only an echo reads it.
		j.openUnkeptLog()
		return nil
	}
	f, err := os.OpenFile(filepath.Join(j.Scratch, "log"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	label := run.Output{Stage: j.Stage, Iteration: j.Iteration}
	if j.Order.Attempts > 1 && j.Iteration > 0 {
		label.Attempt = j.Attempt + 1
	}
	l := &Log{file: f, tail: clip.Tail{Max: logTail}, live: goLive(context.WithoutCancel(ctx), j.Bus, j.Run, label)}
	l.masker, j.Log = j.Secrets.Masking(writerFunc(l.store)), l
	j.Defer(func() error {
		defer f.Close()
		saving, cancel := Saving(ctx)
		defer cancel()
		if err := l.close(); err != nil {
			return fmt.Errorf("write the log: %w", err)
		}
		if l.size == 0 && j.Stage != run.Execute {
			return nil
		}
		return j.AddLog(saving, j.Stage.LogFile(), f)
	})
	return nil
}

func (j *Job) openUnkeptLog() {
	j.Log = &Log{}
	j.Log.masker = j.Secrets.Masking(writerFunc(j.Log.copyToEcho))
	j.Defer(j.Log.flush)
}

// IsKept reports whether the log becomes an artifact.
func (l *Log) IsKept() bool { return l.file != nil }

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.masker.Write(p)
}

// Echo copies what is logged from now on to w, for a person who waits for the job.
func (l *Log) Echo(w io.Writer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.echo = w
}

// Printf adds a line of Drydock's own. A write error shows when the log is closed.
func (l *Log) Printf(format string, args ...any) { fmt.Fprintf(l, format+"\n", args...) }

// copyToEcho never fails, since a job goes on when its watcher has gone.
func (l *Log) copyToEcho(p []byte) (int, error) {
	if l.echo != nil {
		_, _ = l.echo.Write(p)
	}
	return len(p), nil
}

func (l *Log) store(p []byte) (int, error) {
	l.live.add(p)
	_, _ = l.copyToEcho(p)
	room := int(min(max(logHead-l.size, 0), int64(len(p))))
	l.size += int64(len(p))
	_, _ = l.tail.Write(p[room:])
	if room > 0 {
		if _, err := l.file.Write(p[:room]); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (l *Log) flush() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.masker.Close()
}

func (l *Log) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.masker.Close()
	l.live.close()
	tail := l.tail.String()
	if dropped := l.size - logHead - int64(len(tail)); dropped > 0 {
		tail = fmt.Sprintf("\n[%s of output left out]\n%s", humanize.IBytes(uint64(dropped)), tail)
	}
	_, writeErr := io.WriteString(l.file, tail)
	return errors.Join(err, writeErr)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
