package change

import (
	"bytes"
	"io"
	"os"

	"github.com/drydock/drydock/internal/change/patch"
)

// The names of the two sides in a conflict's markers. By them a patch shows that it has one left.
const (
	baseLabel   = "the new base"
	changeLabel = "the change"
	firstMarker = "<<<<<<< " + baseLabel
	lastMarker  = ">>>>>>> " + changeLabel
)

const (
	hasMarkers  = "both changed the same lines, which are between conflict markers"
	cannotMerge = "both changed it, and it cannot be merged line by line; it is as the change had it"
)

// Conflict is a path at which a change and its new base disagree.
type Conflict struct{ Path, Reason string }

// describeConflict says what has become of a path. file is where git has written it, if it has.
func describeConflict(s sides, file string) string {
	switch info, err := os.Lstat(file); {
	case err == nil && info.Mode().IsRegular() && holdsMarker(file):
		return hasMarkers
	case s.base != "" && s.change != "":
		return cannotMerge
	case s.ancestor != "" && s.base != "":
		return "the change deleted it, and the new base edited it; it is as the new base has it"
	case s.ancestor != "" && s.change != "":
		return "the new base deleted it, and the change edited it; it is as the change had it"
	}
	return "one moved it and the other moved or deleted it, or one has a directory where the other has a file"
}

func holdsMarker(file string) bool {
	content, _ := os.ReadFile(file) // One that cannot be read fails when it is staged.
	return bytes.Contains(content, []byte(firstMarker))
}

// Unresolved returns the files to which a patch adds the markers that Merge writes.
func Unresolved(changes io.ReaderAt, size int64) (conflicts []Conflict, err error) {
	var section int64
	named := false
	err = patch.EachLine(changes, size, func(offset int64, line []byte) error {
		switch {
		case bytes.HasPrefix(line, []byte("diff --git ")):
			section, named = offset, false
		case !named && addsMarker(line):
			page, err := patch.Read(io.NewSectionReader(changes, section, offset-section), section, 1, "")
			if err != nil {
				return err
			}
			for _, f := range page.Files {
				conflicts, named = append(conflicts, Conflict{f.Path, hasMarkers}), true
			}
		}
		return nil
	})
	return conflicts, err
}

// addsMarker allows for the colon and the path that git puts after a label when the file was renamed, and for
// the longer markers that the attribute conflict-marker-size asks for.
func addsMarker(line []byte) bool {
	line, _, _ = bytes.Cut(bytes.TrimRight(line, "\r\n"), []byte(":"))
	for _, marker := range []string{firstMarker, lastMarker} {
		if before, ok := bytes.CutSuffix(line, []byte(marker)); ok && string(bytes.TrimRight(before, marker[:1])) == "+" {
			return true
		}
	}
	return false
}
