// Package portable finds a runtime that starts in any Linux image, whatever C library that has, if any.
//
// On Linux, for the machine's own processor, it is this very program. If that was linked with a C
// library, the library and its loader go with it. Anywhere else it is drydock-runtime-linux-ARCH from
// beside this program, or else is compiled from the source that this program carries.
package portable

import (
	"context"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"strings"
	"sync"

	"github.com/drydock/drydock"
	"github.com/drydock/drydock/internal/sandbox/guest"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// Runtime is the files that go in a container's wire.Tools.
type Runtime struct {
	// ID differs between builds.
	ID string
	// Files maps each one's name to its path on this machine.
	Files map[string]string
	// Command starts it, when it is given a mode.
	Command []string
}

const (
	program = wire.Tools + "/" + guest.Name
	loader  = "loader"
)

// Find returns the runtime for a processor, by Go's name for it. cache is a directory for compiled ones.
func Find(ctx context.Context, arch, cache string) (Runtime, error) {
	if arch != "amd64" && arch != "arm64" {
		return Runtime{}, fmt.Errorf("sandboxes need an amd64 or arm64 image, not %s", arch)
	}
	if goruntime.GOOS == "linux" && goruntime.GOARCH == arch {
		return own()
	}
	path, _ := os.Executable()
	path, _ = filepath.EvalSymlinks(path)
	path = filepath.Join(filepath.Dir(path), guest.Name+"-linux-"+arch)
	if _, err := os.Stat(path); err != nil {
		if path, err = Compile(ctx, arch, cache); err != nil {
			return Runtime{}, err
		}
	}
	return static(path)
}

func static(path string) (Runtime, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Runtime{}, err
	}
	return Runtime{
		ID: fmt.Sprint(info.Size(), info.ModTime().UnixNano()), Files: map[string]string{guest.Name: path}, Command: []string{program, guest.Name},
	}, nil
}

var own = sync.OnceValues(func() (Runtime, error) {
	if !guest.Enabled() {
		return Runtime{}, errors.New("this program must call runtime.Main first, in main or TestMain")
	}
	r, err := static("/proc/self/exe")
	if err != nil {
		return r, err
	}
	maps, err := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		_, path, isFile := strings.Cut(strings.TrimSuffix(strings.TrimSpace(line), " (deleted)"), " /")
		if !isFile || !strings.Contains(line, " r-xp ") {
			continue
		}
		if name := libraryName("/" + path); name != "" {
			r.Files[name] = "/" + path
		}
		if strings.HasPrefix(filepath.Base(path), "ld-") {
			r.Files[loader] = "/" + path
		}
	}
	if r.Files[loader] != "" {
		r.Command = append([]string{wire.Tools + "/" + loader, "--library-path", wire.Tools}, r.Command...)
	}
	return r, err
})

// libraryName returns the name by which programs ask for a shared library, or "" if it is none.
func libraryName(path string) string {
	library, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer library.Close()
	names, _ := library.DynString(elf.DT_SONAME)
	return strings.Join(names, "")
}

// Compile builds a static runtime with the Go toolchain, once for each version of its source, and returns its path.
func Compile(ctx context.Context, arch, cache string) (string, error) {
	sum := sha256.New()
	err := fs.WalkDir(drydock.RuntimeSource, ".", func(name string, _ fs.DirEntry, err error) error {
		content, _ := drydock.RuntimeSource.ReadFile(name) // A directory has none.
		fmt.Fprintf(sum, "%s %x\n", name, sha256.Sum256(content))
		return err
	})
	path := filepath.Join(cache, fmt.Sprintf("%s-%s-%.8x", guest.Name, arch, sum.Sum(nil)))
	if _, statErr := os.Stat(path); err != nil || statErr == nil {
		return path, err
	}
	if _, err := exec.LookPath("go"); err != nil {
		return "", fmt.Errorf("containers need Drydock's runtime for Linux; put %s-linux-%s beside drydock, or install Go, with which Drydock compiles it", guest.Name, arch)
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	site, err := os.MkdirTemp(cache, "source-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(site)
	if err := os.CopyFS(site, drydock.RuntimeSource); err != nil {
		return "", err
	}
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s", "-o", "built", "./cmd/drydock-runtime")
	build.Dir, build.Env = site, append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("compile the runtime for Linux: %w\n%s", err, output)
	}
	return path, os.Rename(filepath.Join(site, "built"), path)
}
