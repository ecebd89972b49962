package verifier

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/internal/verdict/testreport"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// maxShelved bounds the copy of an earlier check's report, which counts towards the box's disk.
const maxShelved = 128 << 20

// reportNames are the files that are kept wherever a check writes them.
var reportNames = []string{
	"junit.xml", "coverage.out", "cover.out", "coverage.txt", "coverage.xml", "coverage.json", "coverage.lcov", "lcov.info",
	"coverage-final.json", "coverage-summary.json", "cobertura.xml", "cobertura-coverage.xml", "clover.xml", "jacoco.xml", "jacocoTestReport.xml",
}

// eachMatch visits the files that a check's junit glob matches.
func (t *trial) eachMatch(ctx context.Context, c order.Check, visit func(file string, content io.Reader)) error {
	if c.JUnit == "" {
		return nil
	}
	entries, err := t.box.Glob(ctx, sandbox.Workspace, []string{c.JUnit})
	if err != nil || len(entries) == 0 {
		return err
	}
	paths := sandbox.Paths(entries)
	return t.box.Each(ctx, sandbox.Workspace, paths, func(h *tar.Header, content io.Reader) error {
		if _, asked := slices.BinarySearch(paths, h.Name); asked {
			visit(h.Name, content)
		}
		return nil
	})
}

// clearReports removes the reports that are there before a check has run. A wide glob can match
// other XML too, which stays.
func (t *trial) clearReports(ctx context.Context, c order.Check) error {
	var stale []string
	err := t.eachMatch(ctx, c, func(file string, content io.Reader) {
		if testreport.IsJUnit(content) {
			stale = append(stale, file)
		}
	})
	if err != nil {
		return err
	}
	return t.remove(ctx, stale)
}

// readReports puts the tests of a check's JUnit files in place of those in its output.
func (t *trial) readReports(ctx context.Context, c order.Check, result *check.Result) error {
	if c.JUnit == "" {
		return nil
	}
	var junit testreport.Report
	var others []string
	err := t.eachMatch(ctx, c, func(file string, content io.Reader) {
		err := junit.ReadJUnit(content)
		if errors.Is(err, testreport.ErrNotJUnit) || errors.Is(err, testreport.ErrNotXML) && !t.isMeantAsReport(file) {
			others = append(others, file)
			return
		}
		t.reports = append(t.reports, file)
		if err != nil {
			result.BadReport = clip.After(fmt.Sprintf("its JUnit report %q cannot be read: %v", file, err), 300)
		}
	})
	if len(others) > 0 {
		t.Log.Printf("not read, since they match %s but are not JUnit reports: %s", c.JUnit, clip.Some(others))
	}
	if err != nil {
		return err
	}
	links, err := t.linkedReports(ctx, c)
	if len(links) > 0 {
		result.BadReport = "its JUnit report is a symbolic link, which is not followed: " + check.Some(links)
	}
	if !junit.Seen {
		result.BadReport = cmp.Or(result.BadReport, "it wrote no JUnit report that matches "+c.JUnit)
		return err
	}
	result.Contradicted, result.Report = result.Report.HasFailures() && !junit.HasFailures(), junit
	return err
}

// linkedReports returns the symbolic links that a check has left where its reports should be.
func (t *trial) linkedReports(ctx context.Context, c order.Check) (links []string, err error) {
	entries, err := t.box.Changed(ctx, sandbox.Workspace)
	for _, e := range entries {
		if e.Kind == sandbox.Symlink && order.Matches([]string{c.JUnit}, e.Path) && t.isMeantAsReport(e.Path) {
			links = append(links, e.Path)
		}
	}
	return links, err
}

// isMeantAsReport tells a report that a runner left empty or garbled from what else a wide glob can
// match: files of other kinds, and the project's own.
func (t *trial) isMeantAsReport(file string) bool {
	inChange := slices.ContainsFunc(t.files, func(f change.File) bool { return f.Path == file })
	return path.Ext(file) == ".xml" && !inChange && !t.written[file] && !t.inSnapshot(file)
}

// remove deletes files but not their directories, which a command may expect to write in. An earlier
// check's report is first copied to the artifacts.
func (t *trial) remove(ctx context.Context, files []string) error {
	if len(files) == 0 {
		return nil
	}
	if earlier := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !slices.Contains(t.reports, file) }); t.keep && len(earlier) > 0 {
		if err := t.setAside(ctx, earlier); err != nil {
			return err
		}
	}
	if err := t.box.Remove(ctx, sandbox.Workspace, files); err != nil {
		return err
	}
	return t.box.Put(ctx, sandbox.Workspace, func(w *tar.Writer) error {
		made := map[string]bool{".": true}
		for _, file := range files {
			if dir := path.Dir(file); !made[dir] {
				made[dir] = true
				if err := w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir, Mode: 0o755}); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (t *trial) setAside(ctx context.Context, files []string) error {
	t.shelves++
	return t.box.Put(ctx, sandbox.Artifacts, func(w *tar.Writer) error {
		return t.box.Each(ctx, sandbox.Workspace, files, func(h *tar.Header, content io.Reader) error {
			if h.Typeflag != tar.TypeReg || !slices.Contains(files, h.Name) {
				return nil
			}
			if h.Size > maxShelved {
				t.Log.Printf("%s was read, but is too large to keep while the next check runs", h.Name)
				return nil
			}
			name := fmt.Sprintf("earlier-%d/%s", t.shelves, h.Name)
			return archive.WriteMember(w, &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: h.Size, Mode: 0o644}, content)
		})
	})
}

// keepArtifacts saves what the checks wrote, however they ended. It lists the box's own writes, so
// its cost does not grow with the repository.
func (t *trial) keepArtifacts(ctx context.Context) error {
	saving, cancel := job.Saving(ctx)
	defer cancel()
	err := t.box.KillAll(saving)
	var entries []sandbox.Entry
	if err == nil {
		entries, err = t.box.Changed(saving, sandbox.Workspace)
	}
	var globs, declared []string
	for _, c := range t.checks {
		if c.JUnit != "" {
			declared = append(declared, c.JUnit)
		}
	}
	for _, e := range entries {
		usual := slices.Contains(reportNames, path.Base(e.Path)) && !strings.Contains(e.Path, "node_modules/")
		if e.Kind != sandbox.File || t.written[e.Path] || !usual && !order.Matches(declared, e.Path) {
			continue
		}
		if slices.Contains(t.reports, e.Path) || !slices.ContainsFunc(t.files, func(f change.File) bool { return f.Path == e.Path }) {
			globs = append(globs, order.Literal(e.Path))
		}
	}
	err = errors.Join(t.box.KeepArtifacts(saving, globs...), err)
	if fault, ok := errors.AsType[*run.Fault](err); ok {
		return fault
	} else if err != nil { // The verdict does not depend on them.
		t.Log.Printf("some artifacts could not be kept: %v", err)
	}
	return nil
}
