package node

import (
	"cmp"
	"context"
	"encoding"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/base/dircache"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/sandbox/local"
	"github.com/drydock/drydock/internal/sandbox/oci"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/vault"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// Config is a node's settings, all of which come from the environment.
type Config struct {
	Home        string // The data directory, absolute and free of symbolic links.
	Guard       *egress.Guard
	CacheSize   order.Size
	Concurrency int
	Elastic     bool // Nobody chose Concurrency.
	Room        run.Size
	Sandboxes   order.Connection // The node's own provider. Without a type, it finds one.
	// NoDevcontainers leaves repositories' devcontainer.json unread.
	NoDevcontainers bool
	Witness         job.Witness // Set by a command that wants its runs' workspaces.
}

// LoadConfig reads the environment, and makes the data directory. Its error is an input.Problems.
func LoadConfig() (c Config, err error) {
	var ps input.Problems
	if c.Home, err = home(); err != nil {
		ps.Add("DRYDOCK_HOME", "%v; set it to a directory that you can write", err)
	}
	hosts := strings.FieldsFunc(os.Getenv("DRYDOCK_ALLOW_PRIVATE"), func(r rune) bool { return r == ',' || r == ' ' })
	if c.Guard, err = egress.NewGuard(hosts); err != nil {
		ps.Add("", "%v", err)
	}
	c.CacheSize = 20 << 30
	readSetting(&ps, "DRYDOCK_CACHE_SIZE", &c.CacheSize)
	text := os.Getenv("DRYDOCK_CONCURRENCY")
	c.Concurrency, c.Elastic, c.Room = max(runtime.NumCPU(), 4), text == "", loadRoom(&ps)
	if text != "" {
		if c.Concurrency, err = strconv.Atoi(strings.TrimSpace(text)); err != nil || c.Concurrency < 1 {
			ps.Add("DRYDOCK_CONCURRENCY", "%q is not a number of runs; write 1 or more", input.Clip(text))
		}
	}
	c.Sandboxes = ownProvider(&ps)
	c.NoDevcontainers = readFlag(&ps, "DRYDOCK_IGNORE_DEVCONTAINER")
	return c, ps.Err()
}

// readSetting leaves the value as it is if the variable is not set.
func readSetting(ps *input.Problems, name string, value encoding.TextUnmarshaler) {
	if text := os.Getenv(name); text != "" {
		if err := value.UnmarshalText([]byte(text)); err != nil {
			ps.Add(name, "%v", err)
		}
	}
}

func readFlag(ps *input.Problems, name string) bool {
	on, err := strconv.ParseBool(cmp.Or(strings.TrimSpace(os.Getenv(name)), "false"))
	if err != nil {
		ps.Add(name, "write true or false")
	}
	return on
}

func home() (string, error) {
	dir := os.Getenv("DRYDOCK_HOME")
	if data := os.Getenv("XDG_DATA_HOME"); dir == "" && data != "" {
		dir = filepath.Join(data, "drydock")
	}
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(user, ".local", "share", "drydock")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	// Everything private is below this one directory, so the data directory itself can be any that
	// the user already has, with any mode, even one inside a repository.
	private := filepath.Join(dir, dataDir)
	if err := os.MkdirAll(private, 0o700); err != nil {
		return "", fmt.Errorf("make the data directory: %w", err)
	}
	if _, err := os.Stat(filepath.Join(private, ".gitignore")); err != nil {
		if err := os.WriteFile(filepath.Join(private, ".gitignore"), []byte("*\n"), 0o600); err != nil {
			return "", err
		}
	}
	return filepath.EvalSymlinks(dir)
}

const dataDir = "data"

// path names something in the private part of the data directory.
func (c Config) path(parts ...string) string {
	return filepath.Join(c.Home, dataDir, filepath.Join(parts...))
}

// Provider returns the sandbox provider of this machine.
func (c Config) Provider() *local.Provider { return local.New(local.Config{Hide: []string{c.Home}}) }

// images returns the images that this machine runs itself. Agents that were fetched for images share their cache.
func (c Config) images() *oci.Store {
	layers := dircache.Cache{Dir: c.path("images", "unpacked"), MaxBytes: int64(c.CacheSize)}
	return &oci.Store{Layers: layers, Names: c.path("images", "names"), Guard: c.Guard}
}

// Blobs returns the data directory's blob store.
func (c Config) Blobs() blob.Store { return blob.Dir(c.path("blobs")) }

// Upload stores the files of a source on this machine, and returns the source that names them.
func (c Config) Upload(ctx context.Context, s order.Source, limit order.Size) (order.Source, error) {
	return source.Upload(ctx, c.path("sources"), c.Blobs(), s, int64(limit))
}

func (c Config) key() (vault.Key, error) {
	text := os.Getenv("DRYDOCK_KEY")
	if text == "" {
		return vault.LoadKey(c.path("key"))
	}
	key, err := vault.ParseKey(text)
	if err != nil {
		return "", input.Refuse("DRYDOCK_KEY", "%v", err)
	}
	return key, nil
}

// ReadSecretFiles sets each variable that holds a secret from the file that its _FILE twin names, as
// Docker's and Kubernetes' secrets are given.
func ReadSecretFiles() error {
	var ps input.Problems
	for _, name := range []string{"DRYDOCK_NATS_URL", "DRYDOCK_DATABASE_URL", "DRYDOCK_BLOB_URL", "DRYDOCK_KEY", "DRYDOCK_ADMIN_TOKEN", "DRYDOCK_TOKEN"} {
		file := os.Getenv(name + "_FILE")
		if file == "" {
			continue
		}
		data, err := os.ReadFile(file)
		switch value := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff")); {
		case os.Getenv(name) != "":
			ps.Add(name+"_FILE", "%s is set too; keep one", name)
		case err != nil:
			ps.Add(name+"_FILE", "%v", err)
		case value == "":
			ps.Add(name+"_FILE", "%s is empty", file)
		default:
			_ = os.Unsetenv(name + "_FILE") // It cannot fail on Unix.
			if err := os.Setenv(name, value); err != nil {
				ps.Add(name+"_FILE", "%s does not hold plain text", file)
			}
		}
	}
	return ps.Err()
}
