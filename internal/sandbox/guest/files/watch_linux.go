package files

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// Watch records, through inotify, what is opened in the directories that an area had when it began.
// It does not see a stat, a readlink or a look-up that fails.
type Watch struct {
	events  *os.File
	dirs    map[int32]string // By watch descriptor.
	reading sync.WaitGroup

	only   map[string]bool // Empty for every file.
	opened map[string]wire.Kind
	missed error // Why opened is not whole.
}

// Watch starts a watch, of only some files, or with none of the whole area but the directories in skip. The caller closes it.
func (a *Area) Watch(only, skip []string) (*Watch, error) {
	dirs, err := a.dirsToWatch(only, set.Of(skip))
	if err != nil {
		return nil, err
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("start inotify: %w", err)
	}
	w := &Watch{events: os.NewFile(uintptr(fd), "inotify"), dirs: map[int32]string{}, only: set.Of(only), opened: map[string]wire.Kind{}}
	for _, dir := range dirs {
		descriptor, err := unix.InotifyAddWatch(fd, filepath.Join(a.root.Name(), dir), unix.IN_OPEN|unix.IN_MOVE_SELF|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("have inotify watch %d directories: %w", len(dirs), err), w.Close())
		}
		w.dirs[int32(descriptor)] = dir
	}
	w.reading.Go(w.read)
	return w, nil
}

// dirsToWatch opens every directory as it walks, and so is done before the first is watched.
func (a *Area) dirsToWatch(only []string, skipped map[string]bool) ([]string, error) {
	dirs := map[string]bool{".": true}
	err := a.WithReopened(func(now *Area) error {
		for _, file := range only {
			if info, err := now.root.Lstat(path.Dir(file)); err == nil && info.IsDir() {
				dirs[path.Dir(file)] = true
			}
		}
		if len(only) > 0 {
			return nil
		}
		return now.survey(func(_ *os.Root, name string, info fs.FileInfo) error {
			if skipped[name] {
				return fs.SkipDir
			}
			if info.IsDir() {
				dirs[name] = true
			}
			return nil
		})
	})
	return slices.Sorted(maps.Keys(dirs)), err
}

// read keeps the kernel's queue short, until Finish or Close.
func (w *Watch) read() {
	buffer := make([]byte, wire.Chunk)
	for {
		n, err := w.events.Read(buffer)
		if err != nil {
			return // Finish reads on, and so meets any error that lasts.
		}
		w.record(buffer[:n])
	}
}

// Finish emits each file that was opened as a File, and each directory, which may then have been
// listed, as a Directory. It fails if it may have missed one.
func (w *Watch) Finish(emit Emit) error {
	if err := w.events.SetReadDeadline(time.Now()); err != nil {
		return err
	}
	w.reading.Wait()
	if err := w.drain(); err != nil {
		return fmt.Errorf("read inotify's events: %w", err)
	}
	if w.missed != nil {
		return w.missed
	}
	for name, kind := range w.opened {
		if err := emit(wire.Entry{Path: wire.Raw(name), Kind: kind}); err != nil {
			return err
		}
	}
	return nil
}

// drain records the events that are queued, without waiting for more.
func (w *Watch) drain() error {
	raw, err := w.events.SyscallConn()
	if err != nil {
		return err
	}
	var readErr error
	buffer := make([]byte, wire.Chunk)
	err = raw.Control(func(fd uintptr) {
		for readErr == nil {
			var n int
			n, readErr = unix.Read(int(fd), buffer)
			w.record(buffer[:max(n, 0)])
		}
	})
	if errors.Is(readErr, unix.EAGAIN) {
		return err
	}
	return errors.Join(err, readErr)
}

func (w *Watch) record(events []byte) {
	for len(events) > 0 {
		var e unix.InotifyEvent
		size, _ := binary.Decode(events, binary.NativeEndian, &e) // The kernel gives only whole events.
		name := bytes.TrimRight(events[size:size+int(e.Len)], "\x00")
		events = events[size+int(e.Len):]
		file := path.Join(w.dirs[e.Wd], string(name))
		switch {
		case e.Mask&unix.IN_Q_OVERFLOW != 0:
			w.missed = errors.New("inotify's queue overflowed")
		case e.Mask&unix.IN_MOVE_SELF != 0:
			w.missed = fmt.Errorf("the directory %.200q was moved", file)
		case e.Mask&unix.IN_OPEN == 0, len(w.only) > 0 && !w.only[file]:
		case len(w.opened) >= wire.MaxEntries:
			w.missed = errors.New("too many files were opened")
		case e.Mask&unix.IN_ISDIR != 0:
			w.opened[file] = wire.Directory
		default:
			w.opened[file] = wire.File
		}
	}
}

// Close ends the watch.
func (w *Watch) Close() error {
	err := w.events.Close()
	w.reading.Wait()
	return err
}
