package service

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// server says how to run one type of service. Its scripts start in an empty home directory, find the program in
// $SERVER, and listen on the type's usual port. What the order gives reaches them only through variables.
type server struct {
	programs []string // The names to look for. The official image has the first.
	dirs     []string // Globs of where else than on PATH distributions put them.

	image, defaultTag string
	create            string // Makes an empty database, once. It may be empty.
	run               string
	ready             string // Asked once the port is open. It may be empty.

	scriptEnv func(order.Service) []string
	imageEnv  func(order.Service) []string // What an image's own entrypoint needs, to start with no password.
	exports   func(order.Service) []string
}

var known = map[string]server{order.Postgres: postgres, order.MySQL: mysql, order.MariaDB: mariadb, order.Redis: redis}

func (s server) readyCommand() []string {
	if s.ready == "" {
		return nil
	}
	return order.Shell(s.ready).Argv()
}

// program is an installed server.
type program struct{ path, version string }

// listPrograms prints each of its arguments that can be run, with what it says of its version.
const listPrograms = `for name do
	for path in $name; do
		path=$(command -v "$path") && printf '%s\t%s\n' "$path" "$("$path" --version 2>/dev/null)"
	done
done; true`

// versionLine matches what listPrograms prints for "postgres (PostgreSQL) 17.2", "mysqld  Ver 8.4.3" and "Redis server v=7.0.15".
var versionLine = lazyregexp.New(`(?m)^(/[^\t\n]+)\t.*?(?:\) | Ver | v=)(\d+(?:\.\d+){0,2})`)

// find returns the newest of a box's programs that has a version, which may be empty or partial. It is zero if there is none.
func (s server) find(ctx context.Context, box *sandbox.Box, version string) (program, error) {
	candidates := slices.Clone(s.programs)
	for _, dir := range s.dirs {
		for _, name := range s.programs {
			candidates = append(candidates, dir+"/"+name)
		}
	}
	listing := &clip.Tail{Max: 64 << 10}
	argv := slices.Concat([]string{"/bin/sh", "-c", listPrograms, "sh"}, candidates)
	if _, err := box.Exec(ctx, sandbox.Command{Argv: argv, Dir: "/", Stdout: listing, Owner: owner}); err != nil {
		return program{}, fmt.Errorf("look for %s: %w", s.programs[0], err)
	}
	return newest(listing.String(), version), nil
}

func newest(listing, version string) (best program) {
	for _, line := range versionLine().FindAllStringSubmatch(listing, -1) {
		found := program{path: line[1], version: line[2]}
		fits := version == "" || strings.HasPrefix(found.version+".", version+".")
		if fits && (best.path == "" || semver.Compare("v"+found.version, "v"+best.version) > 0) {
			best = found
		}
	}
	return best
}

// address returns the URL of a service on the loopback.
func address(scheme string, s order.Service, user, password, database string) string {
	u := url.URL{Scheme: scheme, Host: "127.0.0.1:" + strconv.Itoa(s.Port)}
	if database != "" {
		u.Path = "/" + database
	}
	if password != "" {
		u.User = url.UserPassword(user, password)
	} else if user != "" {
		u.User = url.User(user)
	}
	return u.String()
}
