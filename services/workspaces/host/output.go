package host

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/change/redact"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/workspace"
)

// maxOutput bounds the file that holds the whole of a tool's output.
const maxOutput = 256 << 20

// output is what a tool printed, masked. Past workspace.OutputLimit it spills into a file.
type output struct {
	*redact.Masker
	space *space
	head  []byte
	tail  clip.Tail
	size  int64
	spill *os.File
	err   error
}

func (s *space) newOutput() *output {
	o := &output{space: s, tail: clip.Tail{Max: workspace.OutputLimit / 2}}
	o.Masker = s.job.Secrets.Masking(writerFunc(o.keep))
	return o
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// keep never fails, so that a command is not stopped for what happens to its output.
func (o *output) keep(p []byte) (int, error) {
	_, _ = o.tail.Write(p)
	rest := p
	if room := workspace.OutputLimit - len(o.head); room > 0 {
		o.head, rest = append(o.head, p[:min(room, len(p))]...), p[min(room, len(p)):]
	}
	if len(rest) > 0 && o.spill == nil && o.err == nil {
		if o.spill, o.err = o.space.scratchFile(); o.err == nil {
			_, o.err = o.spill.Write(o.head)
		}
	}
	if len(rest) > 0 && o.err == nil && o.size < maxOutput {
		_, o.err = o.spill.Write(rest)
	}
	o.size += int64(len(p))
	return len(p), nil
}

// finish returns the output, or its head and tail with the name of the workspace's file that has it all.
func (o *output) finish(ctx context.Context, session, extension string) (text, file string, err error) {
	if err := cmp.Or(o.Close(), o.err); err != nil || o.spill == nil {
		return string(o.head), "", err
	}
	file = o.space.outputFile(session, extension)
	kept, _ := o.spill.Seek(0, io.SeekCurrent)
	if err := o.space.hasRoom(kept); err == nil {
		content := oneFile(sandbox.Entry{Path: file}, io.NewSectionReader(o.spill, 0, kept))
		if err := o.space.box.Put(context.WithoutCancel(ctx), sandbox.Workspace, content); err != nil {
			return "", "", err
		}
	} else {
		file = ""
	}
	// Whole lines, where there are lines.
	head, tail := string(o.head[:workspace.OutputLimit/2]), o.tail.String()
	head = head[:cmp.Or(strings.LastIndexByte(head, '\n')+1, len(head))]
	tail = tail[strings.IndexByte(tail[:len(tail)-1], '\n')+1:]
	return fmt.Sprintf("%s\n[%d bytes left out; all of it is in %s]\n%s", strings.TrimSuffix(head, "\n"), o.size-int64(len(head)+len(tail)), cmp.Or(file, "no file, since the disk limit is reached"), tail), file, nil
}

func (o *output) discard() {
	if o.spill != nil {
		_ = o.spill.Close()
	}
}

func (s *space) outputFile(session, extension string) string {
	return s.TmpPath + "/" + session + "/" + workspace.NewID("out") + "." + extension
}
