package guest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	goruntime "runtime"
	"sync"

	"github.com/libp2p/go-yamux/v5"
	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox/guest/files"
	"github.com/drydock/drydock/internal/sandbox/guest/jail"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// server answers the worker's calls. Its goroutines end with the process.
type server struct {
	areas      map[string]*files.Area
	spawner    *spawner
	watchdog   *watchdog
	supervises bool
	gateway    *gateway
	commands   sync.Map // by Request.ID, a *command
	activity   *activity
	starting   sync.RWMutex  // A pause holds it, and a command shares it while it starts.
	released   chan struct{} // Closed when the last pause has let every thread go. It is guarded by starting.

	image     image
	container *container // nil in a box of namespaces
}

func newServer(boot *Boot) (*server, error) {
	j, err := jail.Enter(&boot.Plan)
	if err != nil {
		return nil, err
	}
	s := &server{areas: map[string]*files.Area{}, activity: newActivity()}
	s.image.env, s.image.entrypoint = boot.Env, boot.Entrypoint
	for _, root := range []string{wire.Workspace, wire.Home, wire.Tmp, wire.Artifacts, wire.Control} {
		if s.areas[root], err = files.Open(root); err != nil {
			return nil, err
		}
	}
	upper, err := os.OpenRoot(jail.FDPath(j.State) + "/" + jail.UpperDir)
	if err != nil {
		return nil, err
	}
	lower, err := os.OpenRoot(jail.FDPath(j.Snapshot))
	if err != nil {
		return nil, err
	}
	s.areas[wire.Workspace].SetLayers(upper, lower, jail.WorkspaceDir)
	s.areas[wire.Home].SetLayers(upper, lower, jail.HomeDir)

	s.watchdog = startWatchdog(boot, j, func(bool) (int64, error) { return tree.SizeAt(j.State) })
	return s, s.confine(j)
}

// confine readies the thread that starts commands.
func (s *server) confine(j *jail.Jail) (err error) {
	var listener int
	if s.spawner, listener, err = startSpawner(j); err != nil || listener == jail.NoListener {
		return err
	}
	s.supervises = true
	go func() {
		fatal(jail.Supervise(listener, jail.Hooks{RenameDir: s.beforeRename, Allocate: s.watchdog.mayAllocate}))
	}()
	return nil
}

// beforeRename makes a directory of the snapshot movable. If that fails, the
// command's own call reports EXDEV.
func (s *server) beforeRename(path string) {
	dir, err := os.OpenFile(path, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return
	}
	path, err = os.Readlink(jail.FDPath(dir))
	_ = dir.Close()
	if err != nil {
		return
	}
	for _, area := range s.areas {
		if name, ok := area.Name(path); ok {
			_ = area.CopyUp(name)
		}
	}
}

// serve returns when the worker is gone.
func (s *server) serve(session *yamux.Session) {
	s.gateway = newGateway(session)
	for {
		stream, err := session.AcceptStream()
		if err != nil {
			return
		}
		go s.answer(wire.Conn{Stream: stream})
	}
}

func (s *server) answer(conn wire.Conn) {
	defer conn.Close()
	var (
		req    wire.Request
		result wire.Result
		out    = wire.NewWriter(conn)
	)
	err := wire.NewReader(conn, wire.MaxRequest).JSON(wire.TypeRequest, &req)
	if err == nil {
		result, err = s.dispatch(&req, conn, out)
	}
	if err != nil {
		message := err.Error()
		result.Error, result.NotExist = message[:min(len(message), 8<<10)], errors.Is(err, fs.ErrNotExist)
	}
	_ = out.JSON(wire.TypeResult, result) // Fails only if the worker gave up.
}

func (s *server) dispatch(req *wire.Request, in io.Reader, out *wire.Writer) (result wire.Result, err error) {
	switch req.Op {
	case wire.OpHello:
		result.Proxy = proxyAddress
		result.Env = wire.Strings[wire.Raw](s.image.env)
		if s.container != nil {
			s.hideViews(wire.Strings[string](req.Paths))
		}
		return result, s.gateway.open(req.Ports)
	case wire.OpFind:
		path, err := s.image.find(string(req.Argv[0]))
		return wire.Result{Path: wire.Raw(path)}, err
	case wire.OpPlatform:
		return wire.Result{Arch: goruntime.GOARCH, Libc: findLibc()}, nil
	case wire.OpKit:
		return result, receiveKit(in)
	case wire.OpExec:
		return s.exec(req, in, out)
	case wire.OpStop, wire.OpResize:
		if c, ok := s.commands.Load(req.ID); ok {
			err = c.(*command).stopOrResize(req)
		}
		return result, err
	case wire.OpForward:
		return result, forwardPort(uint16(req.Ports[0]), in, out)
	case wire.OpProbe:
		return result, probePort(uint16(req.Ports[0]))
	case wire.OpListen:
		return result, s.gateway.listenOnLoopback(req.Ports, wire.Strings[string](req.Paths))
	case wire.OpActivity:
		result.Ran, result.Alive = s.activity.report()
		return result, nil
	case wire.OpPause:
		return result, s.pause(req.Owners, in, out)
	case wire.OpKillAll:
		killAll()
		s.image.entered.Store(false)
		return result, freeSharedMemory()
	}

	area, ok := s.areas[req.Root]
	if !ok {
		return result, fmt.Errorf("%q is not one of the sandbox's roots", req.Root)
	}
	if req.Op == wire.OpWatch {
		return result, watch(area, req, in, out)
	}
	if s.container != nil {
		return result, area.WithReopened(func(area *files.Area) error { return s.serveFiles(area, req, in, out) })
	}
	return result, s.serveFiles(area, req, in, out)
}

func (s *server) serveFiles(area *files.Area, req *wire.Request, in io.Reader, out *wire.Writer) error {
	paths := wire.Strings[string](req.Paths)
	if req.Narrow {
		area = area.Narrowed()
	}
	switch {
	case req.Op == wire.OpPassOver:
		area.PassOver(paths, req.Keep)
		return nil
	case req.Op == wire.OpReplace:
		return area.Replace(string(req.Dir), paths, in)
	case req.Op == wire.OpResume:
		return area.Resume(string(req.Dir))
	case req.Op == wire.OpSync:
		return area.Sync(paths)
	case req.Op == wire.OpChanged:
		return sendListing(out, func(emit files.Emit) error { return area.Changed(paths, req.All, emit) })
	case req.Op == wire.OpGlob:
		return sendListing(out, func(emit files.Emit) error { return area.Glob(paths, emit) })
	case req.Op == wire.OpExport:
		return area.Export(paths, out)
	case req.Op == wire.OpExportExactly:
		return area.ExportExactly(paths, out)
	case req.Op == wire.OpImport:
		return area.Import(in)
	case req.Op == wire.OpMark:
		return s.mark(area, req, in, out)
	case req.Op == wire.OpPack:
		return area.Pack(out, req.Limit)
	case req.Op == wire.OpUnpack:
		return area.Unpack(in)
	case req.Op == wire.OpRemove:
		return area.Remove(paths)
	case req.Op == wire.OpRead && len(paths) == 1:
		return area.Read(paths[0], req.Offset, req.Limit, out)
	case req.Op == wire.OpResolve && len(paths) == 1:
		return sendListing(out, func(emit files.Emit) error { return area.Resolve(paths[0], req.Follow, emit) })
	case req.Op == wire.OpList && len(paths) == 1:
		return sendListing(out, func(emit files.Emit) error { return area.List(paths[0], emit) })
	case req.Op == wire.OpMove && len(paths) == 2:
		return area.Move(paths[0], paths[1])
	case req.Op == wire.OpDelete && len(paths) == 1:
		return area.Delete(paths[0])
	}
	return fmt.Errorf("unknown call %q", req.Op)
}

// sendListing sends what list emits, in batches that fit a frame.
func sendListing(out *wire.Writer, list func(files.Emit) error) error {
	const entryOverhead = 64
	var (
		batch       []wire.Entry
		size, count int
	)
	err := list(func(e wire.Entry) error {
		if count++; count > wire.MaxEntries {
			return errors.New("too many files: the most is 1,000,000")
		}
		batch = append(batch, e)
		if size += len(e.Path) + entryOverhead; size < wire.Chunk {
			return nil
		}
		err := out.JSON(wire.TypeEntries, batch)
		batch, size = batch[:0], 0
		return err
	})
	if err != nil || len(batch) == 0 {
		return err
	}
	return out.JSON(wire.TypeEntries, batch)
}
