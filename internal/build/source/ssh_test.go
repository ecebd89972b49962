package source

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/drydock/drydock/internal/git/gittest"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/order"
)

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	if out, err := exec.Command(need.Program(t, program), args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

// sshServer runs sshd for each connection to a loopback port, letting in dir/user with dir/bin on PATH.
func sshServer(t *testing.T, dir gittest.Repo) (port int) {
	sshd := need.Program(t, "sshd")
	for _, key := range []string{"host", "user"} {
		run(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir.Dir, key))
	}
	dir.Write("sshd_config", fmt.Sprintf("HostKey %[1]s/host\nAuthorizedKeysFile %[1]s/user.pub\nStrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nSetEnv HOME=%[1]s PATH=%[1]s/bin:%s\n", dir.Dir, os.Getenv("PATH")))
	if os.Geteuid() == 0 {
		check(os.MkdirAll("/run/sshd", 0o755)) // the service makes it, and sshd as root insists on it
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	var wg sync.WaitGroup
	t.Cleanup(func() { listener.Close(); wg.Wait() })
	wg.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			wg.Go(func() {
				defer conn.Close()
				socket := must(conn.(*net.TCPConn).File())
				defer socket.Close()
				cmd := exec.CommandContext(t.Context(), sshd, "-i", "-f", filepath.Join(dir.Dir, "sshd_config"))
				cmd.Stdin, cmd.Stdout = socket, socket
				_ = cmd.Run()
			})
		}
	})
	return listener.Addr().(*net.TCPAddr).Port
}

func sshAgent(t *testing.T, key string) {
	socket := filepath.Join(t.TempDir(), "s")
	agent := exec.CommandContext(t.Context(), need.Program(t, "ssh-agent"), "-D", "-a", socket)
	out := must(agent.StdoutPipe())
	check(agent.Start())
	t.Cleanup(func() { _ = agent.Wait() })
	must(bufio.NewReader(out).ReadString('\n')) // printed once it listens
	t.Setenv("SSH_AUTH_SOCK", socket)
	run(t, "ssh-add", key)
}

func TestSSH(t *testing.T) {
	w := newWorld(t)
	dir := gittest.Repo{T: t, Dir: t.TempDir()}
	port, me := sshServer(t, dir), must(user.Current()).Username
	dir.Write("ssh_config", fmt.Sprintf("Host forge other\nHostName 127.0.0.1\nPort %d\nHost *\nIdentityFile none\nUserKnownHostsFile %s/known\n", port, dir.Dir))
	gittest.Home(t, "[core]\nsshCommand = ssh -F "+dir.Dir+"/ssh_config\n")
	t.Setenv("SSH_AUTH_SOCK", "")

	content, storage := "large", ""
	storage = gittest.Serve(t, lfsServer(&content, &storage, nil))
	w.Guard = w.Guard.With(strings.TrimPrefix(storage, "http://"))
	dir.Write("bin/git-lfs-authenticate", "#!/bin/sh\necho '{\"href\": \""+storage+"/r.git/info/lfs\"}'\n")
	check(os.Chmod(dir.Dir+"/bin/git-lfs-authenticate", 0o755))

	lib := w.repo("lib")
	r := w.repo("r")
	addSubmodule(r, "lib", "../lib", lib.Commit("l", "1"))
	r.Commit(".gitattributes", "*.bin filter=lfs\n", "a.bin", pointerTo(content))
	s := order.Source{Type: order.SourceGit, Repository: me + "@forge:" + r.Dir}

	w.refuses(s, "repository", "known_hosts")
	dir.Write("known", fmt.Sprintf("[127.0.0.1]:%d %s", port, must(os.ReadFile(dir.Dir+"/host.pub"))))
	w.refuses(s, "repository", "ssh agent")
	sshAgent(t, dir.Dir+"/user")
	equal(t, "files", w.get(s).files(), "a.bin=large lib/l=1")

	addSubmodule(r, "lib", "other:"+lib.Dir, lib.Commit())
	r.Commit()
	w.refuses(s, "repository", "DRYDOCK_ALLOW_PRIVATE")

	// A server has no use of the agent that is running, only of a stored key.
	host := fmt.Sprintf("127.0.0.1:%d", port)
	w.Personal, w.Guard = false, w.Guard.With(host)
	s.Repository = "ssh://" + me + "@" + host + lib.Dir
	w.refuses(s, "repository", "no private key")
	dir.Write("bin/ssh", fmt.Sprintf("#!/bin/sh\nexec %s -o UserKnownHostsFile=%s/known \"$@\"\n", need.Program(t, "ssh"), dir.Dir))
	check(os.Chmod(dir.Dir+"/bin/ssh", 0o755))
	t.Setenv("PATH", dir.Dir+"/bin:"+os.Getenv("PATH"))
	key := "host"
	w.Credential = func(context.Context, string) (string, string, error) {
		return "", string(must(os.ReadFile(filepath.Join(dir.Dir, key)))), nil
	}
	w.refuses(s, "repository", "refused access")
	key = "user"
	equal(t, "files", w.get(s).files(), "l=1")
}
