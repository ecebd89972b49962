package change

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/git"
)

// pointerSection matches the part of a patch that moves or removes a submodule.
var pointerSection = regexp.MustCompile(`\Adiff --git .*\n(?:deleted file mode 160000\nindex \S+|index \S+ 160000)\n` +
	`--- (.+?)\t?\n\+\+\+ .*\n@@ .*\n-Subproject commit ([0-9a-f]{40}|[0-9a-f]{64})\n(?:\+Subproject commit ([0-9a-f]{40}|[0-9a-f]{64})\n)?`)

// SplitPointers returns the submodules that a patch moves or removes, and writes the rest of it. Git
// applies the two differently, and the rest is made against the submodules' new commits.
func SplitPointers(patch io.Reader, rest io.Writer) (pointers []File, err error) {
	// A section names its path four times, and each byte may be escaped as four.
	const maxSection = 16*maxPath + 1024
	in, out := bufio.NewReaderSize(patch, 2*maxSection), bufio.NewWriter(rest)
	atLineStart := true
	for {
		if start, _ := in.Peek(len("diff --git ")); atLineStart && string(start) == "diff --git " {
			ahead, _ := in.Peek(maxSection)
			if pointer, length := parsePointer(ahead); length > 0 {
				pointers = append(pointers, pointer)
				_, _ = in.Discard(length) // They were peeked at.
				continue
			}
		}
		line, err := in.ReadSlice('\n')
		_, _ = out.Write(line) // Flush reports it.
		atLineStart = err == nil
		if errors.Is(err, io.EOF) {
			return pointers, out.Flush()
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
	}
}

// parsePointer reads the section at the start of a patch, and returns its length if it is a submodule's.
func parsePointer(patch []byte) (File, int) {
	match := pointerSection.FindSubmatch(patch)
	if match == nil {
		return File{}, 0
	}
	name := string(match[1])
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = unquoted
	}
	name, ok := strings.CutPrefix(name, "a/")
	removes := bytes.Contains(match[0], []byte("\ndeleted file mode "))
	if !ok || !Trackable(name) || removes != (match[3] == nil) {
		return File{}, 0
	}
	f := File{Path: name, Old: Entry{git.ModeGitlink, string(match[2])}}
	if !removes {
		f.New = Entry{git.ModeGitlink, string(match[3])}
	}
	return f, len(match[0])
}
