package guest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox/guest/files"
	"github.com/drydock/drydock/internal/sandbox/guest/jail"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// container is what the runtime keeps when its box is one.
type container struct {
	// What was written outside the areas, where the image's modes allow it. The disk meter's lock guards these.
	started, nextLook time.Time
	outside           int64
}

func newContainerServer(boot *Boot) (*server, error) {
	if boot.Sealed {
		if err := awaitNetworkPolicy(); err != nil {
			return nil, err
		}
	}
	j, err := jail.EnterContainer()
	if err != nil {
		return nil, err
	}
	if err := j.TakeOver(boot.Dropped.Memory, boot.Dropped.CPU); err != nil {
		return nil, err
	}
	now := time.Now()
	s := &server{areas: map[string]*files.Area{}, activity: newActivity(), container: &container{started: now, nextLook: now.Add(minLookInterval)}}
	s.image.env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "KUBERNETES_") })
	s.image.entrypoint = boot.Entrypoint
	for root := range Areas {
		if s.areas[root], err = files.Open(root); err != nil {
			return nil, err
		}
	}
	if j.MemoryEvents == nil { // The runtime's own memory is within the container's limit.
		boot.Memory -= min(boot.Memory/8, 128<<20)
	}
	spareThreads(24)
	s.watchdog = startWatchdog(boot, j, s.written)
	return s, s.confine(j)
}

// spareThreads starts threads, which Go then keeps. It would crash if it needed one while a fork
// bomb had used up the container's processes.
func spareThreads(n int) {
	var locked sync.WaitGroup
	locked.Add(n)
	for range n {
		go func() {
			goruntime.LockOSThread()
			defer goruntime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		}()
	}
}

// awaitNetworkPolicy returns once the Pod cannot reach the one address that every Pod is given. A network
// plugin may take a moment to apply a policy to a new Pod, and some apply none.
func awaitNetworkPolicy() error {
	address := net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	if address == ":" {
		return errors.New("the Pod was given no API server address to test its NetworkPolicy on")
	}
	for range 25 {
		conn, err := net.DialTimeout("tcp", address, 400*time.Millisecond)
		if err != nil {
			return nil //nolint:nilerr // The policy holds.
		}
		_ = conn.Close()
		time.Sleep(200 * time.Millisecond)
	}
	return fmt.Errorf("the cluster does not enforce the sandbox's NetworkPolicy: its Pod could connect to %s. "+
		"Install a network plugin that does, or accept open Pods with the provider's allowOpenNetwork or DRYDOCK_ALLOW_OPEN_NETWORK=true", address)
}

// hideViews keeps the copies of views out of what counts as written.
func (s *server) hideViews(views []string) {
	for _, view := range views {
		for _, area := range s.areas {
			if name, ok := area.Name(view); ok {
				area.Hide(name)
			}
		}
	}
}

func (s *server) mark(area *files.Area, req *wire.Request, in io.Reader, out io.Writer) (err error) {
	started := time.Now()
	if req.Stdin {
		err = area.MarkAs(in)
	} else {
		err = area.Mark()
	}
	if !req.Stdin && s.watchdog.disk != nil {
		s.watchdog.disk.surveyed(time.Since(started))
	}
	if err != nil || !req.Keep {
		return err
	}
	return area.WriteBaseline(out)
}

// minLookInterval is how often, at most, the rest of a container is searched for what commands wrote there.
const minLookInterval = 2 * time.Second

// written is a container's measure.
func (s *server) written(atRest bool) (total int64, err error) {
	for _, area := range s.areas {
		err = errors.Join(err, tree.IgnoreMissing(area.WithReopened(func(area *files.Area) error {
			size, err := area.Written(atRest)
			total += size
			return err
		})))
	}
	if c, start := s.container, time.Now(); !atRest && start.After(c.nextLook) {
		c.outside = writtenOutside(c.started)
		c.nextLook = time.Now().Add(max(minLookInterval, walkDuty*time.Since(start)))
	}
	return total + s.container.outside, err
}

// writtenOutside adds up the files of the container's own file system that changed since a time.
func writtenOutside(since time.Time) (total int64) {
	var top unix.Stat_t
	if unix.Stat("/", &top) != nil || errors.Is(unix.Access("/", unix.W_OK), unix.EROFS) {
		return 0
	}
	_ = filepath.WalkDir("/", func(path string, _ fs.DirEntry, _ error) error {
		var st unix.Stat_t
		if unix.Lstat(path, &st) != nil {
			return nil //nolint:nilerr // It has gone.
		}
		if st.Mode&unix.S_IFMT == unix.S_IFDIR && (st.Dev != top.Dev || Areas[path] != "") {
			return fs.SkipDir
		}
		if st.Ctim.Nano() > since.UnixNano() {
			total += st.Blocks * 512
		}
		return nil
	})
	return total
}
