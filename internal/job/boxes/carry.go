package boxes

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// packScript writes the directory or the file $1 as a tar.
const packScript = `from=$1
if [ -d "$from" ]; then cd "$from" && exec tar -cf - .
elif [ -f "$from" ]; then cd "$(dirname "$from")" && exec tar -chf - "./$(basename "$from")"; fi`

// unpackScript reads a tar into the directory $1, which it first empties if there is a $2.
const unpackScript = `mkdir -p "$1" && cd "$1" && { [ -z "$2" ] || rm -rf ./* ./.[!.]* ./..?*; } && exec tar -xf -`

// Carry copies a file or a directory, from anywhere in the box, to the same path in another. One that is missing is left out.
// The box's tar may be the agent's own, so nothing that it writes can land outside that path.
func (b *Box) Carry(ctx context.Context, to *Box, what order.Carried) error {
	packed, err := b.job.Temp()
	if err != nil {
		return err
	}
	argv := []string{"sh", "-c", packScript, "sh", what.Path}
	spool := &spool{file: packed, room: int64(b.job.Order.Limits.Disk)}
	code, err := b.Exec(ctx, "packing "+what.Path, sandbox.Command{Argv: argv, Dir: "/", Stdout: spool, Stderr: b.job.Log})
	if spool.room < 0 {
		return run.Fail(run.ReasonDisk, "%s is larger than limits.disk, so it cannot be given to the checks", what.Path)
	} else if err != nil {
		return err
	}
	first, err := tar.NewReader(io.NewSectionReader(packed, 0, spool.size)).Next()
	if err != nil && code != 0 {
		return run.Abort(run.ReasonSetup, "%s cannot be given to the checks: tar exited with %d; the sandbox's image needs one", what.Path, code)
	} else if err != nil {
		b.job.Log.Printf("there is no %s to give to the checks", what.Path)
		return nil //nolint:nilerr // The checks say what they make of that.
	}
	dir, only, empty := what.Path, "", "yes"
	if first.Typeflag != tar.TypeDir {
		dir, only, empty = path.Dir(what.Path), path.Base(what.Path), ""
	}
	safe, err := b.job.Temp()
	if err != nil {
		return err
	}
	if err := confine(safe, io.NewSectionReader(packed, 0, spool.size), only, what.Exclude, int64(b.job.Order.Limits.Disk)); err != nil {
		return run.Fail(run.ReasonChecks, "%s cannot be given to the checks: %v", what.Path, err)
	}
	if _, err := safe.Seek(0, io.SeekStart); err != nil {
		return err
	}
	unpack := sandbox.Command{Argv: []string{"sh", "-c", unpackScript, "sh", dir, empty}, Dir: "/", Stdin: safe, Stdout: b.job.Log, Stderr: b.job.Log}
	if code, err = to.Exec(ctx, "unpacking "+what.Path, unpack); err == nil && code != 0 {
		return run.Abort(run.ReasonSetup, "%s could not be put in the checks' sandbox: tar exited with %d", what.Path, code)
	}
	return err
}

// spool writes to a file until there is no room.
type spool struct {
	file       *os.File
	size, room int64
}

func (s *spool) Write(p []byte) (int, error) {
	if s.room -= int64(len(p)); s.room < 0 {
		return 0, io.ErrShortWrite
	}
	s.size += int64(len(p))
	return s.file.Write(p)
}

// confine copies a tar without what could reach outside the directory where it is unpacked, and without devices, owners
// and set-id bits. If only is set, it keeps just the plain file of that name.
func confine(w io.Writer, r io.Reader, only string, exclude []string, room int64) error {
	in, out := tar.NewReader(r), tar.NewWriter(w)
	kinds := map[string]byte{".": tar.TypeDir}
	for {
		h, err := in.Next()
		if errors.Is(err, io.EOF) {
			return out.Close()
		} else if err != nil {
			return err
		}
		name, target := path.Clean(h.Name), h.Linkname
		if h.Typeflag == tar.TypeGNUSparse {
			h.Typeflag = tar.TypeReg
		}
		keep := filepath.IsLocal(name) && kinds[name] == 0 && kinds[path.Dir(name)] == tar.TypeDir && (only == "" || name == only && h.Typeflag == tar.TypeReg)
		kept := &tar.Header{Typeflag: h.Typeflag, Name: "./" + name, Mode: h.Mode & 0o777, ModTime: h.ModTime}
		switch h.Typeflag {
		case tar.TypeReg:
			kept.Size = h.Size
		case tar.TypeDir:
			kept.Mode |= 0o700
		case tar.TypeLink:
			kept.Linkname, keep = "./"+path.Clean(target), keep && kinds[path.Clean(target)] == tar.TypeReg
		case tar.TypeSymlink: // Once it is clean, it goes up only at its start, and so only through real directories.
			kept.Linkname, keep = path.Clean(target), keep && !strings.HasPrefix(target, "/") && filepath.IsLocal(path.Join(path.Dir(name), target))
		default:
			keep = false
		}
		if !keep || isExcluded(name, exclude) {
			continue
		}
		if room -= kept.Size; room < 0 {
			return errors.New("it is larger than limits.disk")
		}
		kinds[name] = h.Typeflag
		if err := out.WriteHeader(kept); err != nil {
			return err
		}
		if _, err := io.CopyN(out, in, kept.Size); err != nil {
			return err
		}
	}
}

// isExcluded matches as tar does: a pattern may start at any directory, or with ./ at the top.
func isExcluded(name string, patterns []string) bool {
	for rest, more := "./"+name, true; more; _, rest, more = strings.Cut(rest, "/") {
		for _, pattern := range patterns {
			if matched, _ := path.Match(strings.TrimSuffix(pattern, "/"), rest); matched { // A malformed one matches nothing.
				return true
			}
		}
	}
	return false
}
