package files

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// A staging directory holds each new file under its number in the plan, and these two lists.
const (
	// planFile lists what goes where. Once it exists, the replacement is going to happen.
	planFile = "plan"
	// goneFile lists what to remove. It goes when that is done, since new files may then stand there.
	goneFile = "gone"
	maxList  = 512 << 20
	// roomFile holds the space for new directories and names, until the plan is carried out.
	roomFile = "room"
	maxName  = 255
)

// step is one member of the archive.
type step struct {
	Path wire.Raw `json:"path"`
	Dir  bool     `json:"dir,omitempty"`
	Mode int64    `json:"mode,omitempty"` // Of a directory.
}

// replacement is one call of Replace or Resume.
type replacement struct {
	*Area
	staging string
	gone    []wire.Raw
	plan    []step
}

// Replace is Remove and then Import, all or nothing, and lasting. Every new file is first written to the
// directory staging, so a full disk or an archive that breaks off changes no path. If the runtime is killed
// after that, or others fill the disk just then, Resume finishes the work.
func (a *Area) Replace(staging string, gone []string, members io.Reader) error {
	if err := a.Resume(staging); err != nil {
		return err
	}
	r := &replacement{Area: a, staging: path.Clean(staging), gone: wire.Strings[wire.Raw](gone)}
	if err := r.stage(members); err != nil {
		return errors.Join(err, r.discard())
	}
	return r.finish()
}

// Resume finishes a Replace that was cut short after it had begun to change paths, and drops any other.
func (a *Area) Resume(staging string) error {
	staging, err := tree.Clean(staging)
	if err != nil {
		return err
	}
	if _, err := a.lstat(staging); err != nil {
		return tree.IgnoreGone(err)
	}
	r := &replacement{Area: a, staging: staging}
	err = r.readList(planFile, &r.plan)
	if err == nil {
		err = tree.IgnoreGone(r.readList(goneFile, &r.gone))
	}
	if err != nil {
		return errors.Join(tree.IgnoreGone(err), r.discard())
	}
	return r.finish()
}

// finish carries out the plan, and keeps it only if that may work later.
func (r *replacement) finish() error {
	err := r.carryOut()
	if _, noPlan := r.lstat(path.Join(r.staging, planFile)); noPlan == nil && (errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT)) {
		return fmt.Errorf("%w; the rest is written as soon as there is room", err)
	}
	return errors.Join(err, r.discard())
}

func (r *replacement) discard() error {
	if _, err := r.lstat(path.Join(r.staging, planFile)); err == nil { // Without it, the rest means nothing.
		if err := r.remove(path.Join(r.staging, planFile)); err != nil {
			return err
		}
	}
	return tree.IgnoreGone(r.remove(r.staging))
}

func (r *replacement) stage(members io.Reader) error {
	applier := archive.NewApplier(r.root)
	defer applier.Close()
	if _, err := applier.Enter(r.staging); err != nil {
		return err
	}
	staged := []string{r.staging}
	err := archive.Each(members, func(h *tar.Header, content io.Reader) error {
		name, err := tree.Clean(h.Name)
		if err != nil {
			return err
		}
		if err := checkName(name); err != nil {
			return err
		}
		numbered := *h
		numbered.Name = path.Join(r.staging, strconv.Itoa(len(r.plan)))
		r.plan = append(r.plan, step{Path: wire.Raw(name), Dir: h.Typeflag == tar.TypeDir, Mode: h.Mode})
		if h.Typeflag == tar.TypeDir {
			return nil
		}
		staged = append(staged, numbered.Name)
		return applier.Add(&numbered, content, archive.Plain)
	})
	if err != nil {
		return err
	}
	if err := r.Sync(staged); err != nil {
		return err
	}
	if len(r.gone) == 0 && len(r.plan) <= 1 { // One rename is all or nothing by itself.
		return nil
	}
	if err := r.holdRoom(applier); err != nil {
		return err
	}
	if err := r.writeList(goneFile, r.gone); err != nil {
		return err
	}
	return r.writeList(planFile, r.plan)
}

// checkName refuses now what the file system would refuse halfway.
func checkName(name string) error {
	switch {
	case name == ".":
		return errors.New("the root can't be replaced")
	case len(name) > tree.MaxPath:
		return tree.TooLong(name)
	case slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return len(part) > maxName }):
		return fmt.Errorf("a name is longer than %d bytes", maxName)
	}
	return nil
}

// holdRoom fails unless the disk has a block for each directory that may be made or copied up, and room for each name.
func (r *replacement) holdRoom(applier *archive.Applier) error {
	const perDirectory, perName = 4096, 512
	dirs := map[string]bool{".": true}
	add := func(dir string) {
		for ; !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	for _, name := range r.gone {
		add(path.Dir(string(name)))
	}
	for _, s := range r.plan {
		if s.Dir {
			add(string(s.Path))
		} else {
			add(path.Dir(string(s.Path)))
		}
	}
	size := int64(len(dirs)*perDirectory + (len(r.gone)+len(r.plan))*perName)
	room := &tar.Header{Typeflag: tar.TypeReg, Name: path.Join(r.staging, roomFile), Mode: 0o600}
	return applier.Add(room, io.LimitReader(rand.Reader, size), archive.Plain) // Zeros would take no space on a disk that compresses.
}

func (r *replacement) writeList(name string, list any) error {
	return atomicfile.WriteIn(r.root, path.Join(r.staging, name), 0o600, func(w io.Writer) error { return json.NewEncoder(w).Encode(list) })
}

func (r *replacement) readList(name string, list any) error {
	var text bytes.Buffer
	if err := r.Read(path.Join(r.staging, name), 0, maxList, &text); err != nil {
		return err
	}
	return json.Unmarshal(text.Bytes(), list)
}

// carryOut can be run again from any point.
func (r *replacement) carryOut() error {
	if err := r.remove(path.Join(r.staging, roomFile)); err != nil {
		return err
	}
	if err := r.removeGone(); err != nil {
		return err
	}
	staging, err := tree.OpenDir(r.root, r.staging)
	if err != nil {
		return err
	}
	defer staging.Close()
	applier := archive.NewApplier(r.root)
	defer applier.Close()
	placed := []string{"."}
	for n, s := range r.plan {
		if err := s.place(applier, staging.Root, strconv.Itoa(n)); err != nil {
			return fmt.Errorf("write %q: %w", s.Path, err)
		}
		placed = append(placed, string(s.Path))
	}
	return r.Sync(placed)
}

func (r *replacement) removeGone() error {
	gone := wire.Strings[string](r.gone)
	if len(gone) == 0 {
		return nil
	}
	if err := r.Remove(gone); err != nil {
		return err
	}
	if err := r.Sync(gone); err != nil {
		return err
	}
	if err := r.remove(path.Join(r.staging, goneFile)); err != nil {
		return err
	}
	return r.Sync([]string{r.staging})
}

// place gives the staged file its name, unless it has that already.
func (s step) place(applier *archive.Applier, staging *os.Root, staged string) error {
	name, err := tree.Clean(string(s.Path))
	if err != nil {
		return err
	}
	if s.Dir {
		return applier.Add(&tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: s.Mode}, nil, archive.Plain)
	}
	if _, err := staging.Lstat(staged); err != nil {
		return tree.IgnoreGone(err)
	}
	parent, err := applier.Enter(path.Dir(name))
	if err != nil {
		return err
	}
	name = path.Base(name)
	if info, err := parent.Lstat(name); err == nil && info.IsDir() {
		if err := tree.RemoveIn(parent, name); err != nil {
			return err
		}
	}
	return tree.WithDescriptor(staging, func(from int) error {
		return tree.WithDescriptor(parent, func(to int) error { return os.NewSyscallError("rename", unix.Renameat(from, staged, to, name)) })
	})
}
