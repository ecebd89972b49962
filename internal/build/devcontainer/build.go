package devcontainer

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/drydock/drydock/internal/base/dockerfile"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/pkg/order"
)

type build struct {
	Dockerfile, Context, Target string
	Args                        map[string]*value
	Options                     []string
}

var (
	// buildKitFlag matches the flags that the engine's classic builder lacks.
	buildKitFlag = lazyregexp.New(`^(RUN --\w+|(COPY|ADD) (--\S+\s+)*--(chmod|link|parents|exclude|checksum|keep-git-dir|unpack)\b)`)
	// declaration is one NAME or NAME=default of an ARG.
	declaration = lazyregexp.New(`([^\s=]+)(=("(\\.|[^"\\])*"|'[^']*'|\\.|\S)*)?`)
)

// gather returns the Dockerfile up to its target, with the arguments as its defaults, and the files that it
// copies. The context is often the whole repository, and an image that held all of it would be built anew for each commit.
func (b build) gather(checkout fs.FS, dir string) (c order.Container, err error) {
	name, _ := expand(b.Dockerfile, nil)
	text, err := readText(checkout, locate(dir, name))
	if err != nil {
		return c, fmt.Errorf("build.dockerfile: %w", err)
	} else if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return c, Unusable("its Dockerfile is not UTF-8")
	}
	var sources []string
	if c.Dockerfile, sources, err = b.rewrite(text); err != nil {
		return c, err
	}
	name, _ = expand(b.Context, nil)
	context, err := fs.Sub(checkout, locate(dir, name))
	if err != nil {
		return c, Unusable(fmt.Sprintf("its build.context, %s, is outside the repository", input.Clip(b.Context)))
	}
	c.Context, err = contextFiles(context, sources, maxBytes-len(c.Dockerfile))
	return c, err
}

// locate returns the checkout's name for a path that starts at dir, or at ${localWorkspaceFolder}.
func locate(dir, name string) string {
	if rest, ok := strings.CutPrefix(name+"/", "/workspace/"); ok {
		return path.Clean("./" + rest)
	}
	return path.Join(dir, name)
}

// rewrite puts each instruction on one line, and also returns the patterns that they take from the context.
func (b build) rewrite(text string) (rewritten string, sources []string, err error) {
	file, err := dockerfile.Parse(text)
	switch {
	case errors.Is(err, dockerfile.ErrEmpty):
		return "", nil, fmt.Errorf("build.dockerfile: %s has no instruction", input.Clip(b.Dockerfile))
	case err != nil:
		return "", nil, Unusable("its Dockerfile cannot be read: " + input.Clip(err.Error()))
	case file.Escape != '\\':
		return "", nil, Unusable("its Dockerfile has another escape character than the backslash")
	}
	var out strings.Builder
	reached := false
	for _, in := range file.Instructions {
		if in.Verb == "FROM" && reached {
			break
		}
		feature := buildKitFlag().FindString(in.Verb + " " + in.Text)
		if in.HasHeredocs() {
			feature = in.Verb + " " + in.Text
		}
		if feature != "" {
			return "", nil, Unusable("its Dockerfile needs BuildKit for " + input.Clip(feature))
		}
		if in.Verb == "ARG" {
			if in.Text, err = b.withArguments(in.Text); err != nil {
				return "", nil, err
			}
		}
		reached = reached || b.Target != "" && strings.EqualFold(in.Stage(), b.Target)
		sources = append(sources, in.Sources()...)
		out.WriteString(in.Verb + " " + in.Text + "\n")
		if out.Len() > maxBytes {
			return "", nil, Unusable(fmt.Sprintf("with build.args, its Dockerfile is larger than %d KiB", maxBytes>>10))
		}
	}
	if b.Target != "" && !reached {
		return "", nil, fmt.Errorf("build.target: the Dockerfile has no stage %q", input.Clip(b.Target))
	}
	return out.String(), sources, nil
}

// withArguments gives an ARG's names their values. One whose value is the host's keeps the Dockerfile's default.
func (b build) withArguments(declarations string) (_ string, err error) {
	quote, room := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`), maxBytes
	return declaration().ReplaceAllStringFunc(declarations, func(whole string) string {
		name, _, _ := strings.Cut(whole, "=")
		if b.Args[name] == nil || room < 0 {
			return whole
		}
		text, known := expand(string(*b.Args[name]), nil)
		if room -= len(*b.Args[name]); room < 0 {
			err = Unusable(fmt.Sprintf("its build.args are larger than %d KiB", maxBytes>>10))
		} else if strings.ContainsAny(text, "\r\n") {
			err = Unusable(fmt.Sprintf("its build.args.%s has a line break", input.Clip(name)))
		} else if known {
			return name + `="` + quote.Replace(text) + `"`
		}
		return whole
	}), err
}
