package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/stall"
	"github.com/drydock/drydock/internal/sandbox/egress"
)

// Origin is the name by which a Remote's commands refer to it: fetch origin, push origin.
const Origin = "origin"

// Access says with whose rights a remote is reached.
type Access struct {
	// Guard holds the address rules. It is required.
	Guard *egress.Guard
	// Personal applies the user's own credential helpers, insteadOf rules, HTTP and TLS settings, ssh
	// configuration and agent. A server leaves it false, and so lends an order none of its own.
	Personal bool
	// Typed says that the user wrote this very address, so that its host may be private. It counts
	// only together with Personal.
	Typed bool
	// Push applies pushInsteadOf rules too.
	Push bool
	// Credential, if set, is asked about an address that carries no password. For ssh the password
	// is a private key. Empty results mean that it knows none.
	Credential func(ctx context.Context, url string) (user, password string, err error)
	// Patience is how long the remote may be silent before a command fails with a *stall.Error. Zero is stall.ServerLimit.
	Patience time.Duration
}

// Remote is one repository on the network, ready for commands.
type Remote struct {
	address Address // after rewriting; zero where the user's rules lead to a path
	guard   *egress.Guard
	config  Config
	http    Config // the http.* settings that apply to this address
	env     []string
	ssh     string // a shell command
	relay   *egress.Relay
	keyFile string

	patience time.Duration
}

// Connect prepares the way to a remote, without contacting it. The caller closes it.
func Connect(ctx context.Context, address Address, access Access) (_ *Remote, err error) {
	r := &Remote{address: address, guard: access.Guard, patience: cmp.Or(access.Patience, stall.ServerLimit)}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	trusted := access.Personal && access.Typed
	if access.Personal {
		config, err := Repo{}.UserConfig(ctx)
		if err != nil {
			return nil, err
		}
		r.config, r.env = config.forRemotes(), userEnv()
		target, rewritten := "", false
		if access.Push {
			target, rewritten = config.rewrite(address.String(), "pushinsteadof")
		}
		if !rewritten {
			target, rewritten = config.rewrite(address.String(), "insteadof")
		}
		if rewritten && IsPath(target) && !slices.Contains(strings.Split(address.Path, "/"), "..") {
			r.address = Address{}
			r.finish("file", target)
			return r, nil
		}
		if rewritten {
			to, err := ParseAddress(target)
			if err != nil {
				return nil, &RemoteError{Unusable, fmt.Errorf("your insteadOf setting rewrites %s: %w", address, err)}
			}
			r.address = to.Sharing(address)
			// A rule that spells the host out is the user's own choice. One that only swaps the scheme is not.
			trusted = trusted || config.rewritesTo(to)
		}
	}
	if trusted {
		r.guard = r.guard.With(r.address.HostPort())
	}
	if r.address.password == "" && access.Credential != nil {
		user, password, err := access.Credential(ctx, r.address.String())
		if err != nil {
			return nil, fmt.Errorf("look up the credential for %s: %w", r.address, err)
		}
		if password != "" {
			r.address.User, r.address.password = cmp.Or(user, r.address.User, "git"), password
		}
	}

	target := r.address.String()
	switch r.address.Scheme {
	case "ssh":
		err = r.prepareSSH(ctx, access.Personal, trusted)
	case "git":
		target, err = r.pinned(ctx)
	default:
		target, err = r.prepareHTTP(ctx)
	}
	if err != nil {
		return nil, Classify(err)
	}
	r.finish(r.address.Scheme, target)
	return r, nil
}

func (c Config) rewritesTo(a Address) bool {
	return slices.ContainsFunc(c, func(s Setting) bool {
		base, ok := strings.CutPrefix(s.Key[:max(0, strings.LastIndex(s.Key, "."))], "url.")
		named, err := ParseAddress(base + "x")
		if err != nil || named.Host != a.Host {
			named, err = ParseAddress(base + "/x")
		}
		return ok && err == nil && named.HostPort() == a.HostPort()
	})
}

func (r *Remote) finish(protocol, target string) {
	if protocol == "http" {
		protocol = "http:https" // a redirect may go up to TLS, never down from it
	}
	r.config = append(r.config, Setting{"remote." + Origin + ".url", target})
	r.env = slices.Concat(r.env, r.config.Env(), []string{"GIT_ALLOW_PROTOCOL=" + protocol, "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never"})
}

// pinned returns the address with a checked IP address for its host, as the git protocol has no proxy.
func (r *Remote) pinned(ctx context.Context) (string, error) {
	addr, err := r.guard.Resolve(ctx, r.address.HostPort())
	a := r.address
	a.Host, a.Port = addr.Addr().String(), strconv.Itoa(int(addr.Port()))
	return a.String(), err
}

// answer is a credential helper that reads from the environment, which keeps the password out of
// files and of the list of processes.
const answer = `!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$DRYDOCK_GIT_USER" "$DRYDOCK_GIT_PASSWORD"; }; f`

func (r *Remote) prepareHTTP(ctx context.Context) (target string, err error) {
	a := r.address
	if r.http, err = r.httpSettings(ctx, a.String()); err != nil {
		return "", err
	}
	if proxy, ok := r.http.Lookup("http.proxy"); ok {
		r.guard = r.guard.Via(proxy)
	}
	if r.relay, err = r.guard.Relay(); err != nil {
		return "", err
	}
	if !canWatch() { // curl takes a server that is counting objects for silent, so its limit must be long.
		r.config = slices.Concat(Config{{"http.lowSpeedLimit", "1"}, {"http.lowSpeedTime", "300"}}, r.config)
	}
	r.config = append(r.config, Setting{"remote." + Origin + ".proxy", r.relay.URL})
	if file := r.caFile(); file != "" {
		r.env = append(r.env, "GIT_SSL_CAINFO="+file)
	}
	u := url.URL{Scheme: a.Scheme, Host: a.authority(), Path: a.Path}
	switch {
	case a.password != "":
		// The empty entry drops the user's helpers, which would otherwise be told to store this password.
		r.config = append(r.config, Setting{"credential.helper", ""}, Setting{"credential." + a.Scheme + "://" + a.authority() + ".helper", answer})
		r.env = append(r.env, "DRYDOCK_GIT_USER="+a.User, "DRYDOCK_GIT_PASSWORD="+a.password)
	case a.User != "":
		u.User = url.User(a.User) // an account for the helpers or a token by itself: git tries both
	}
	return u.String(), nil
}

// httpSettings leaves it to git to say which http.<url>.* settings apply to an address.
func (r *Remote) httpSettings(ctx context.Context, address string) (Config, error) {
	if !slices.ContainsFunc(r.config, func(s Setting) bool { return strings.HasPrefix(s.Key, "http.") }) {
		return nil, nil
	}
	out, err := Repo{Env: r.config.Env()}.Output(ctx, nil, "config", "-z", "--get-urlmatch", "http", address)
	if ExitCode(err) == 1 {
		err = nil
	}
	return ParseConfig(out), err
}

func (r *Remote) caFile() string {
	return expandHome(cmp.Or(os.Getenv("GIT_SSL_CAINFO"), r.http.Get("http.sslcainfo"), os.Getenv("SSL_CERT_FILE")))
}

func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return os.Getenv("HOME") + "/" + rest
	}
	return path
}

// Guard returns the rules that this remote is reached under, which open its host if the user named it.
func (r *Remote) Guard() *egress.Guard { return r.guard }

// Run runs a command in repo that names the remote as Origin; repo must not define that remote
// itself. A failure that trying again would not cure is a *RemoteError.
func (r *Remote) Run(ctx context.Context, repo Repo, stdin io.Reader, stdout io.Writer, args ...string) error {
	err := repo.With(r.env...).run(ctx, stdin, stdout, r.watch, args)
	var cause error
	if r.relay != nil {
		cause = r.relay.Failure()
	}
	e, failed := errors.AsType[*Error](err)
	if !failed || ctx.Err() != nil {
		return err
	}
	if r.address.password != "" {
		e.Stderr = strings.ReplaceAll(e.Stderr, r.address.password, "***")
	}
	if _, stalled := errors.AsType[*stall.Error](err); cause != nil && !stalled {
		err = fmt.Errorf("git %s: %w", e.Command, cause)
	}
	return Classify(err)
}

// Close releases the remote.
func (r *Remote) Close() {
	if r.relay != nil {
		r.relay.Close()
	}
	if r.keyFile != "" {
		os.Remove(r.keyFile)
	}
}
