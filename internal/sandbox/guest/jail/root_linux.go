package jail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// Mount attributes.
const (
	writable = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnly = writable | unix.MOUNT_ATTR_RDONLY
	device   = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_RDONLY
)

// builder assembles the new root. Every mount point is reached through root,
// because on a resumed box some lie in directories that commands have written.
type builder struct {
	root  *os.Root
	top   *os.File // The same directory.
	stage string   // a scratch tmpfs outside root
	seal  []string // what to make read-only once it is filled
	files int
}

func buildRoot(plan *Plan) error {
	if err := unix.Mount("tmpfs", plan.Scratch, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755"); err != nil {
		return &StepError{StepPrivileges, err}
	}
	dir := filepath.Join(plan.Scratch, "root")
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	if err := mountRoot(plan, dir); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	top, err := root.Open(".")
	if err != nil {
		return err
	}
	defer top.Close()
	b := &builder{root: root, top: top, stage: plan.Scratch}
	if plan.Image == nil || plan.Image.ReadOnly {
		b.seal = []string{"/"}
	}
	if plan.Image != nil {
		if err := b.coverImage(); err != nil {
			return err
		}
	}
	if err := b.addRoots(plan); err != nil {
		return err
	}
	if err := b.addProc(); err != nil {
		return err
	}
	if err := b.addDev(plan.Shm); err != nil {
		return fmt.Errorf("make /dev: %w", err)
	}
	for _, node := range plan.Nodes {
		if err := b.add(node); err != nil {
			return fmt.Errorf("add %s to the sandbox: %w", node.Path, err)
		}
	}
	if plan.Image != nil {
		if err := b.amendImage(plan.Image); err != nil {
			return err
		}
	}
	for _, path := range b.seal {
		if err := unix.MountSetattr(unix.AT_FDCWD, dir+path, 0, &unix.MountAttr{Attr_set: readOnly}); err != nil {
			return fmt.Errorf("make %s read-only: %w", path, err)
		}
	}
	return pivot(dir)
}

func mountRoot(plan *Plan, dir string) error {
	if plan.Image != nil {
		if err := mountImage(plan, dir); err != nil {
			return &StepError{StepOverlay, err}
		}
	} else if err := unix.Mount(dir, dir, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("mount the new root: %w", err)
	}
	return nil
}

func pivot(dir string) error {
	if err := unix.Chdir(dir); err != nil {
		return fmt.Errorf("enter the new root: %w", err)
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("switch to the new root: %w", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("detach the host's root: %w", err)
	}
	return unix.Chdir("/")
}

func (b *builder) addRoots(plan *Plan) error {
	merged := filepath.Join(b.stage, "merged")
	if err := os.Mkdir(merged, 0o755); err != nil {
		return err
	}
	upper, work := filepath.Join(plan.State, UpperDir), filepath.Join(plan.State, WorkDir)
	if err := mountOverlay(merged, plan.Lower(), upper, work, plan.Lasting); err != nil {
		return &StepError{StepOverlay, err}
	}
	for _, m := range [][2]string{
		{filepath.Join(merged, WorkspaceDir), wire.Workspace},
		{filepath.Join(merged, HomeDir), wire.Home},
		{filepath.Join(plan.State, TmpDir), wire.Tmp},
		{filepath.Join(plan.State, ArtifactsDir), wire.Artifacts},
		{filepath.Join(plan.State, ControlDir), wire.Control},
	} {
		if err := os.Mkdir(m[0], 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("make %s: %w", m[1], err)
		}
		if err := b.bind(m[0], m[1], writable); err != nil {
			return fmt.Errorf("mount %s: %w", m[1], err)
		}
	}
	if plan.Image != nil {
		return nil
	}
	return b.add(Node{Symlink, "/var/tmp", wire.Tmp})
}

func mountOverlay(target string, lower []string, upper, work string, lasting bool) error {
	var paths []string
	for _, path := range append([]string{upper, work}, lower...) {
		// By descriptor, a path can be long and hold commas and colons.
		dir, err := os.Open(path)
		if err != nil {
			return err
		}
		defer dir.Close()
		paths = append(paths, FDPath(dir))
	}
	options := "userxattr,upperdir=" + paths[0] + ",workdir=" + paths[1] + ",lowerdir=" + strings.Join(paths[2:], ":")
	if !lasting { // Unmounting would otherwise sync the host's whole file system.
		options += ",volatile"
	}
	return unix.Mount("overlay", target, "overlay", unix.MS_NOSUID|unix.MS_NODEV, options)
}

func (b *builder) addProc() error {
	if err := b.mount("proc", "/proc", unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return &StepError{StepProc, err}
	}
	// Both settings belong to the box's own namespaces. The first is what stops
	// clone3, whose flags seccomp can't read, from nesting a user namespace.
	for _, name := range []string{"user/max_user_namespaces", "net/ipv4/ip_unprivileged_port_start"} {
		if err := os.WriteFile(b.root.Name()+"/proc/sys/"+name, []byte("0"), 0); err != nil {
			return &StepError{StepProc, err}
		}
	}
	for _, name := range []string{"sys", "irq", "bus", "fs"} {
		path := "/proc/" + name
		if err := b.bind(b.root.Name()+path, path, readOnly); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("protect %s: %w", path, err)
		}
	}
	for _, name := range []string{
		"acpi", "asound", "cmdline", "kallsyms", "kcore", "key-users", "keys",
		"latency_stats", "sched_debug", "scsi", "sysrq-trigger", "timer_list",
	} {
		info, err := b.root.Lstat("proc/" + name)
		if err != nil {
			continue
		}
		mask := Node{Kind: File, Path: "/proc/" + name}
		if info.IsDir() {
			mask.Kind = Empty
		}
		if err := b.add(mask); err != nil {
			return fmt.Errorf("mask %s: %w", mask.Path, err)
		}
	}
	return nil
}

func (b *builder) addDev(shm int64) error {
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		if err := b.bind("/dev/"+name, "/dev/"+name, device); err != nil {
			return err
		}
	}
	for _, link := range [][2]string{
		{"fd", "/proc/self/fd"}, {"stdin", "fd/0"}, {"stdout", "fd/1"}, {"stderr", "fd/2"}, {"ptmx", "pts/ptmx"},
	} {
		if err := b.root.Symlink(link[1], "dev/"+link[0]); err != nil {
			return err
		}
	}
	if err := b.mount("devpts", "/dev/pts", unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620,max=256"); err != nil {
		return err
	}
	options := "mode=1777,nr_inodes=65536"
	if shm > 0 {
		options += ",size=" + strconv.FormatInt(shm, 10)
	}
	return b.mount("tmpfs", "/dev/shm", unix.MS_NODEV, options)
}

func (b *builder) add(node Node) error {
	name := strings.TrimPrefix(node.Path, "/")
	switch node.Kind {
	case Bind:
		return b.bind(node.Data, node.Path, readOnly)
	case Empty:
		b.seal = append(b.seal, node.Path)
		return b.mount("tmpfs", node.Path, unix.MS_NODEV, "mode=0755")
	case Symlink:
		if err := b.root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			return err
		}
		if err := b.root.Symlink(node.Data, name); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	case File:
		if _, err := b.root.Lstat(name); err != nil {
			if err := b.root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
				return err
			}
			return b.root.WriteFile(name, []byte(node.Data), 0o644)
		}
		b.files++
		source := filepath.Join(b.stage, strconv.Itoa(b.files))
		if err := os.WriteFile(source, []byte(node.Data), 0o644); err != nil {
			return err
		}
		return b.bind(source, node.Path, readOnly)
	}
	return fmt.Errorf("unknown kind %d", node.Kind)
}

// mount mounts a new file system at path in the new root.
func (b *builder) mount(fstype, path string, flags uintptr, options string) error {
	target, err := b.mountPoint(path, true)
	if err != nil {
		return err
	}
	defer target.Close()
	return os.NewSyscallError("mount "+fstype, unix.Mount(fstype, FDPath(target), fstype, flags|unix.MS_NOSUID, options))
}

// bind shows source at path in the new root.
func (b *builder) bind(source, path string, attributes uint64) error {
	tree, err := cloneTree(source, attributes)
	if err != nil {
		return err
	}
	defer tree.Close()
	info, err := tree.Stat()
	if err != nil {
		return err
	}
	target, err := b.mountPoint(path, info.IsDir())
	if err != nil {
		return err
	}
	defer target.Close()
	const byDescriptor = unix.MOVE_MOUNT_F_EMPTY_PATH | unix.MOVE_MOUNT_T_EMPTY_PATH
	return os.NewSyscallError("move_mount", unix.MoveMount(int(tree.Fd()), "", int(target.Fd()), "", byDescriptor))
}

// mountPoint opens a path of the new root, and makes it if it is missing. There are about a hundred, so it
// has the kernel walk each, where os.Root would take a call for every name.
func (b *builder) mountPoint(path string, dir bool) (*os.File, error) {
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_MAGICLINKS}
	fd, err := b.open(path, how)
	if errors.Is(err, unix.ENOENT) {
		var parent *os.File
		if parent, err = b.mountPoint(filepath.Dir(path), true); err != nil {
			return nil, err
		}
		defer parent.Close()
		at, name := int(parent.Fd()), filepath.Base(path)
		if !dir {
			fd, err = unix.Openat(at, name, unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o644)
		} else if err = unix.Mkdirat(at, name, 0o755); err == nil {
			fd, err = unix.Openat(at, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		}
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

func (b *builder) open(path string, how *unix.OpenHow) (int, error) {
	for {
		fd, err := unix.Openat2(int(b.top.Fd()), "."+path, how)
		if !errors.Is(err, unix.EAGAIN) { // With that, a mount or a rename somewhere made the kernel unsure of a "..".
			return fd, err
		}
	}
}

// cloneTree returns a copy of the mounts at path that is attached nowhere.
func cloneTree(path string, attributes uint64) (*os.File, error) {
	fd, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return nil, &fs.PathError{Op: "open_tree", Path: path, Err: err}
	}
	tree := os.NewFile(uintptr(fd), path)
	if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes}); err != nil {
		_ = tree.Close()
		return nil, &fs.PathError{Op: "mount_setattr (Linux 5.12 or later)", Path: path, Err: err}
	}
	return tree, nil
}

// detached keeps the mounts of openDetached for the life of the process.
// Dissolving one would wait for an RCU grace period.
var detached []*os.File

// openDetached opens a directory as the root of a mount of its own.
func openDetached(path string, attributes uint64) (*os.File, error) {
	tree, err := cloneTree(path, attributes)
	if err != nil {
		return nil, err
	}
	detached = append(detached, tree)
	return os.Open(FDPath(tree))
}

// FDPath returns a path that leads to the open file f.
func FDPath(f *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(f.Fd())) }
