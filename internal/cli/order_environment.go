package cli

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/change/worktree"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/template"
)

// maxInlineFile is how long a text can be and still go in the order itself, which has to fit in one message.
const maxInlineFile = 32 << 10

// environmentFlags say what an order's sandboxes hold.
type environmentFlags struct {
	env, setup, files, secrets []string
	image                      string
}

func (flags *environmentFlags) add(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringArrayVar(&flags.env, "env", nil, "a variable for setup, the agent and the checks: `NAME=VALUE`, or NAME for yours; repeat it for more")
	f.StringArrayVar(&flags.setup, "setup", nil, "a `command` that installs dependencies, or \"\" for none; repeat it for more (default: detected)")
	f.StringArrayVar(&flags.files, "file", nil, "a file of yours to put in the sandbox: `FILE[:PATH]`, in the workspace or after ~/; repeat it for more")
	f.StringArrayVar(&flags.secrets, "secret", nil, "a stored secret to set as a variable: `NAME[@HOST]`. With a host, its value stays in the proxy; repeat it for more")
	f.StringVar(&flags.image, "image", "", "the image to work in (default: this machine's own programs)")
}

// applyEnvironment adds the flags to an order. Each replaces what the order has of the same name or path. They were typed
// in the directory here of the source.
func (a *app) applyEnvironment(ctx context.Context, f environmentFlags, here string, o *order.Order) error {
	if err := setVariables(o, f.env); err != nil {
		return err
	}
	if f.setup != nil {
		o.Setup = []order.Command{}
	}
	for _, command := range f.setup {
		if command != "" {
			o.Setup = append(o.Setup, typedIn(here, command))
		}
	}
	for _, flag := range f.secrets {
		if err := addSecret(o, flag); err != nil {
			return err
		}
	}
	if f.image != "" {
		o.Sandbox.Image, o.Sandbox.Dockerfile, o.Sandbox.Context = f.image, "", nil
	}
	for _, flag := range f.files {
		file, err := a.fileOf(ctx, flag, o.WorkspaceSource.Path, here)
		if err != nil {
			return err
		}
		o.Overrides.Files = append(slices.DeleteFunc(o.Overrides.Files, func(given order.File) bool { return given.Path == file.Path }), file)
		mayProtect := o.InPlace == nil && o.WorkspaceSource.Path != "" && !strings.HasPrefix(file.Path, order.HomePrefix)
		if mayProtect && worktree.IsIgnored(ctx, o.WorkspaceSource.Path, file.Path) { // Like .env, it is not for git add -f to publish.
			o.Protect = append(o.Protect, order.Literal(file.Path))
		}
	}
	return nil
}

func setVariables(o *order.Order, flags []string) error {
	for _, flag := range flags {
		name, value, isSet := strings.Cut(flag, "=")
		if !isSet {
			value, isSet = os.LookupEnv(name)
		}
		if !isSet {
			return input.Refuse("--env", "%s is not set here; write %[1]s=VALUE", input.Clip(name))
		}
		if o.Overrides.Env == nil {
			o.Overrides.Env = map[string]string{}
		}
		o.Overrides.Env[name] = value
	}
	return nil
}

// addSecret lets one secret have several hosts, but never be both inside the sandbox and outside.
func addSecret(o *order.Order, flag string) error {
	if strings.Contains(flag, "=") { // The value is not quoted.
		return input.Refuse("--secret", "takes the name of a stored secret, and no value; store one with: drydock secret set NAME")
	}
	name, host, hasHost := strings.Cut(flag, "@")
	if hasHost && host == "" {
		return input.Refuse("--secret", "write a host after the @, like %s@api.example.com", input.Clip(name))
	}
	isReplaced := func(s order.Secret) bool { return s.Name == name && (s.Host == "" || host == "" || s.Host == host) }
	o.Secrets = append(slices.DeleteFunc(o.Secrets, isReplaced), order.Secret{Name: name, Host: host})
	return nil
}

// fileOf reads the file that a --file names. One that the order cannot hold is stored as a document.
func (a *app) fileOf(ctx context.Context, flag, sourceDir, here string) (order.File, error) {
	name, target := flag, ""
	if _, err := os.Stat(flag); err != nil && strings.Contains(flag, ":") {
		colon := strings.LastIndexByte(flag, ':')
		name, target = flag[:colon], flag[colon+1:]
	}
	content, isExecutable, err := readGivenFile(name)
	if err != nil {
		return order.File{}, input.Refuse("--file", "%v", err)
	}
	file := order.File{Path: placeOf(name, target, sourceDir, here), Source: order.FileSource{Kind: order.FileInline, Content: string(content)}}
	if isExecutable {
		file.Mode = 0o755
	}
	if len(content) <= maxInlineFile && utf8.Valid(content) && !bytes.Contains(content, []byte{0}) {
		return file, nil
	}
	if _, err := a.connect(ctx); err != nil {
		return file, err
	}
	file.Source = order.FileSource{Kind: order.FileDocument, ID: fmt.Sprintf("file-%.12x", sha256.Sum256(content))}
	return file, a.client.SaveDocument(ctx, file.Source.ID, content)
}

func readGivenFile(name string) (content []byte, isExecutable bool, err error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, false, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, false, err
	}
	if info.IsDir() {
		return nil, false, fmt.Errorf("%s is a directory; name each of its files", name)
	}
	if content, err = io.ReadAll(io.LimitReader(f, template.MaxDocument+1)); len(content) > template.MaxDocument {
		return nil, false, fmt.Errorf("%s is larger than %d MiB; give it by url, in an order", name, template.MaxDocument>>20)
	}
	return content, info.Mode()&0o100 != 0, err
}

// placeOf returns a file's path in an order. With no target, one that is in the source's directory keeps its place there.
func placeOf(name, target, sourceDir, here string) string {
	dir, _ := filepath.Abs(filepath.Dir(name)) // If one of these fails, the file is taken to be elsewhere.
	dir, _ = filepath.EvalSymlinks(dir)
	top, _ := filepath.EvalSymlinks(sourceDir)
	below, err := filepath.Rel(top, dir)
	if target == "" && sourceDir != "" && err == nil && filepath.IsLocal(below) {
		return filepath.ToSlash(filepath.Join(below, filepath.Base(name)))
	}
	if target == "~" {
		target = order.HomePrefix
	}
	if target == "" || strings.HasSuffix(target, "/") {
		target += filepath.Base(name)
	}
	if path.IsAbs(target) || strings.HasPrefix(target, order.HomePrefix) {
		return target
	}
	return path.Join(here, target)
}
