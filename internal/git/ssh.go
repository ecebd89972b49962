package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
)

// prepareSSH chooses the ssh command. ssh dials by itself, so for a host that the user did not name
// it is given an address that was checked, and told to expect the name's key there.
func (r *Remote) prepareSSH(ctx context.Context, user, trusted bool) error {
	r.ssh = "ssh -F /dev/null -o BatchMode=yes -o ConnectTimeout=30 -o ServerAliveInterval=15 -o StrictHostKeyChecking=yes -o IdentityAgent=none -o IdentitiesOnly=yes"
	if user {
		r.ssh = cmp.Or(os.Getenv("GIT_SSH_COMMAND"), r.config.Get("core.sshcommand"), shellQuote(cmp.Or(os.Getenv("GIT_SSH"), "ssh")))
	}
	if !trusted {
		if err := r.pinSSH(ctx, user); err != nil {
			return err
		}
	}
	switch key := r.address.password; {
	case strings.Contains(key, "PRIVATE KEY"):
		f, err := os.CreateTemp("", "drydock-key-*")
		if err != nil {
			return fmt.Errorf("hand the key to ssh: %w", err)
		}
		r.keyFile = f.Name()
		_, err = f.WriteString(strings.TrimSpace(key) + "\n")
		if err := errors.Join(err, f.Close()); err != nil {
			return fmt.Errorf("hand the key to ssh: %w", err)
		}
		r.ssh += " -i " + shellQuote(r.keyFile)
	case !user:
		return &RemoteError{Denied, fmt.Errorf("no private key is stored for %s", r.address)}
	}
	r.env = append(r.env, "GIT_SSH_COMMAND="+r.ssh)
	return nil
}

func (r *Remote) pinSSH(ctx context.Context, user bool) error {
	host, port, alias := r.address.Host, cmp.Or(r.address.Port, "22"), ""
	if user {
		out, err := r.runSSH(ctx, []string{"-G"})
		if err != nil {
			return fmt.Errorf("read your ssh configuration for %s: %w", host, err)
		}
		settings := map[string]string{}
		for line := range strings.Lines(string(out)) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
			settings[key] = value
		}
		if settings["proxyjump"] != "" || settings["proxycommand"] != "" {
			// The user's own route does the dialling. All that can be refused is a name that is private here.
			if _, err := r.guard.Resolve(ctx, r.address.HostPort()); isRefusal(err) {
				return err
			}
			return nil
		}
		host, port, alias = cmp.Or(settings["hostname"], host), cmp.Or(settings["port"], port), settings["hostkeyalias"]
	}
	guard := r.guard
	if guard.Opens(r.address.HostPort()) { // opened under the name that the configuration maps
		guard = guard.With(net.JoinHostPort(host, port))
	}
	addr, err := guard.Resolve(ctx, net.JoinHostPort(host, port))
	if err != nil {
		return err
	}
	if alias == "" {
		alias = host
		if port != "22" {
			alias = "[" + host + "]:" + port
		}
	}
	r.ssh += " -o HostName=" + addr.Addr().String() + " -o HostKeyAlias=" + shellQuote(alias)
	return nil
}

// runSSH runs the ssh command against the remote's host. It goes through a git alias, and so is
// started, killed and reported on like every other command.
func (r *Remote) runSSH(ctx context.Context, options []string, command ...string) ([]byte, error) {
	if r.address.Port != "" {
		options = append(options, "-p", r.address.Port)
	}
	args := append([]string{"-c", "alias.ssh=!" + r.ssh, "ssh"}, options...)
	args = append(args, strings.TrimPrefix(r.address.User+"@", "@")+r.address.Host)
	var out bytes.Buffer
	err := r.Run(ctx, Repo{}, nil, &out, append(args, command...)...)
	return out.Bytes(), err
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
